// gVisor ignores the setuid bit, so there the real sudo works only for root. Images therefore link `sudo` to this
// program, which hands its arguments, environment, descriptors and directory to the agent; the agent checks the
// caller and starts the real sudo as root. Where no broker listens, the real sudo runs directly.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#define REAL_SUDO "/usr/bin/sudo.distrib"
#define SUDO_ADDRESS ((struct sockaddr_un){.sun_family = AF_UNIX, .sun_path = "\0glovebox-sudo-1"})
// Standard input, output and error, and the working directory.
#define SUDO_DESCRIPTORS 4

int sudo_client(char **arguments);
void sudo_broker_start(uid_t uid, gid_t gid, const char *name);
