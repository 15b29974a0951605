// Joins the host's connection to a port of the guest, for previews.
#pragma once

#include "wire.h"

void ports_serve(int link, struct frame *request);
