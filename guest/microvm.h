// What runsc does for a gVisor sandbox, the agent does for a microVM, starting from the initramfs.
//
// The disks come in this order: the base image, the kernel's modules, the writable root, and then each drive, followed
// by the image beneath it if it has one. Firecracker cannot give a disk a name.
#pragma once

#include <stdbool.h>

// Does all that is the same for every sandbox on an image. It does not even probe a writable disk, so the host can
// save the memory afterwards and start others from it, with other disks.
void microvm_boot(void);
// Moves into the sandbox's root: the base image under the writable disk.
void microvm_enter_root(void);
// Shows the host that this kernel runs here, and powers off.
_Noreturn void microvm_answer_probe(void);

// Mounts the ext4 disk of a drive, or the image that lies beneath it.
bool microvm_mount_drive(unsigned index, bool beneath, const char *target);
