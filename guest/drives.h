// Puts the further disks that the host has attached where the sandbox's owner wants them.
#pragma once

#include "wire.h"

void drives_mount(int link, struct frame *request, bool microvm);
