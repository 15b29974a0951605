// A program on a terminal, or on plain pipes, that lasts only as long as its link.
#pragma once

#include "wire.h"

void terminal_serve(int link, struct frame *request, bool microvm);
