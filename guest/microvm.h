// What runsc does for a gVisor sandbox, the agent does for a microVM, starting from the initramfs.
#pragma once

#include <stdbool.h>

// Loads the drivers and moves into the sandbox's root: the base image (vda) under the writable disk (vdb).
void microvm_boot(void);
// Shows the host that this kernel runs here, and powers off.
_Noreturn void microvm_answer_probe(void);

// Mounts the ext4 disk that the host attached under this serial number.
bool microvm_mount_disk(const char *serial, const char *target, unsigned long flags, const char *options);
