// What runsc does for a gVisor sandbox, the agent does for a microVM, starting from the initramfs.
#pragma once

// Loads the drivers and moves into the sandbox's root: the base image (vda) under the writable disk (vdb).
void microvm_boot(void);
// Shows the host that this kernel runs here, and powers off.
_Noreturn void microvm_answer_probe(void);
