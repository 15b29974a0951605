// Puts the further disks that the host has attached where the sandbox's owner wants them.
#pragma once

#include "wire.h"

void drives_mount(int link, struct frame *request, bool microvm);
// Writes out a microVM's disks, its root's too. Returns 0 or an error number.
int drives_sync(void);
