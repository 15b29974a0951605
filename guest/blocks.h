// Keeps one marked block of the host's text in each of some files, and leaves the rest of each as it is.
#pragma once

#include "wire.h"

void blocks_set(int link, struct frame *request);
