// The guest agent: init and the host's one way in, in every sandbox.
#include "memory_guard.h"
#include "microvm.h"
#include "network.h"
#include "process.h"
#include "requests.h"
#include "sudo.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

int main(int count, char **arguments) {
    if (count > 0 && strcmp(basename(arguments[0]), "sudo") == 0) {
        return sudo_client(arguments);
    }
    const char *mode = count > 1 && getpid() == 1 ? arguments[count - 1] : "";
    bool microvm = strcmp(mode, "microvm") == 0;
    if (strcmp(mode, "probe") == 0) {
        microvm_answer_probe();
    } else if (microvm) {
        microvm_boot();
    } else if (strcmp(mode, "gvisor") == 0) {
        // runsc puts an empty /tmp in memory. It belongs on the disk, which lasts and has the room.
        umount("/tmp");
    } else {
        fputs("This is the Glovebox agent. It runs only as a sandbox's first process.\n", stderr);
        return 2;
    }

    // Blocked in every thread: the reaper waits for SIGCHLD, and gVisor does not shield init from the rest.
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGPIPE, SIG_IGN);
    if (!microvm) {
        memory_guard_start();
    }
    requests_serve(microvm ? network_bind_private() : network_bind_shared(), microvm);
    if (microvm) {
        // The host may save this memory as a template, now that nothing more happens until it calls.
        dprintf(1, "glovebox agent: waiting\n");
    }
    reap_for_ever();
}
