#include "groups.h"
#include "process.h"
#include "sudo.h"
#include "system.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define CALLER_VARIABLES 3

static uid_t allowed_uid;
static char caller_variables[CALLER_VARIABLES][64];

// SO_PEERCRED would be simpler, but gVisor reports root there for every caller.
static bool receive_caller(int link, int fds[SUDO_DESCRIPTORS], struct ucred *caller) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(SUDO_DESCRIPTORS * sizeof *fds) + CMSG_SPACE(sizeof *caller)];
    char byte;
    struct iovec data = {&byte, 1};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    if (setsockopt(link, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0 || !reply_ok(link) ||
        recvmsg(link, &message, MSG_CMSG_CLOEXEC) != 1) {
        return false;
    }
    size_t received = 0;
    for (struct cmsghdr *header = CMSG_FIRSTHDR(&message); header != NULL; header = CMSG_NXTHDR(&message, header)) {
        size_t length = header->cmsg_len - CMSG_LEN(0);
        if (header->cmsg_type == SCM_CREDENTIALS && length == sizeof *caller) {
            memcpy(caller, CMSG_DATA(header), length);
        }
        for (size_t i = 0; header->cmsg_type == SCM_RIGHTS && i < length / sizeof *fds; i++) {
            int fd;
            memcpy(&fd, CMSG_DATA(header) + i * sizeof fd, sizeof fd);
            if (received < SUDO_DESCRIPTORS) {
                fds[received++] = fd;
            } else {
                close(fd);
            }
        }
    }
    return received == SUDO_DESCRIPTORS;
}

// The real sudo sees root as its caller, so the true one is named in assignments. Forms that run no command
// (`sudo -v`, `sudo -n -l`) refuse assignments.
static char **sudo_arguments(char **given) {
    size_t count = 0;
    bool runs_command = false;
    for (; given[count] != NULL; count++) {
        runs_command |= given[count][0] != '-' || strcmp(given[count], "-i") == 0 || strcmp(given[count], "-s") == 0;
    }
    runs_command = runs_command && strcmp(given[0], "-l") != 0 && strcmp(given[0], "-e") != 0;
    char **arguments = calloc(count + CALLER_VARIABLES + 2, sizeof *arguments);
    if (arguments != NULL) {
        char **next = arguments;
        *next++ = "sudo";
        for (int i = 0; runs_command && i < CALLER_VARIABLES; i++) {
            *next++ = caller_variables[i];
        }
        memcpy(next, given, count * sizeof *given);
    }
    return arguments;
}

// Passes signals on until the process ends, and ends it if the caller dies.
static int supervise(int link, struct process *process) {
    struct pollfd fds[] = {{process->wake, POLLIN, 0}, {link, POLLIN, 0}};
    int exit_code;
    while ((exit_code = process_exit_code(process)) < 0) {
        if (poll(fds, 2, -1) > 0 && fds[1].revents != 0) {
            uint8_t signal = SIGKILL;
            if (!read_fully(link, &signal, 1)) {
                fds[1].fd = -1;
            }
            process_signal(process, signal);
        }
    }
    return exit_code;
}

static void run(int link, struct frame *request, int fds[SUDO_DESCRIPTORS], pid_t caller) {
    char group[GROUP_NAME_BYTES];
    char directory[32];
    group_of(caller, group);
    snprintf(directory, sizeof directory, "/proc/self/fd/%d", fds[3]);
    struct launch launch = {
        .identity = {0, 0, "root"},
        .group = group,
        .program = REAL_SUDO,
        .directory = directory,
        .umask = take_u32(request),
        .stdio = {fds[0], fds[1], fds[2]},
    };
    char **given = take_strings(request);
    launch.environment = take_strings(request);
    launch.arguments = request->malformed ? NULL : sudo_arguments(given);
    struct process process = {.wake = eventfd(0, EFD_CLOEXEC)};
    struct failure failure = {EINVAL, "request"};
    if (launch.arguments != NULL && process.wake >= 0 && process_start(&process, &launch, &failure)) {
        uint8_t exit_code[4];
        put_u32(exit_code, (uint32_t)supervise(link, &process));
        frame_write(link, FRAME_EXIT, exit_code, sizeof exit_code);
    } else {
        reply_error(link, failure.error, failure.step);
    }
    close_if_open(&process.wake);
    free(given);
    free(launch.arguments);
    free(launch.environment);
}

static void serve(int link) {
    int fds[SUDO_DESCRIPTORS] = {-1, -1, -1, -1};
    struct ucred caller = {.uid = (uid_t)-1};
    struct frame request;
    if (receive_caller(link, fds, &caller) && frame_read(link, &request)) {
        if (caller.uid == allowed_uid) {
            run(link, &request, fds, caller.pid);
        } else {
            reply_error(link, EPERM, "user");
        }
        frame_free(&request);
    }
    for (int i = 0; i < SUDO_DESCRIPTORS; i++) {
        close_if_open(&fds[i]);
    }
    close(link);
}

void sudo_broker_start(uid_t uid, gid_t gid, const char *name) {
    allowed_uid = uid;
    snprintf(caller_variables[0], sizeof *caller_variables, "SUDO_USER=%s", name);
    snprintf(caller_variables[1], sizeof *caller_variables, "SUDO_UID=%u", uid);
    snprintf(caller_variables[2], sizeof *caller_variables, "SUDO_GID=%u", gid);
    struct sockaddr_un address = SUDO_ADDRESS;
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(bind(listener, (struct sockaddr *)&address, sizeof address) == 0, "listen for sudo");
    serve_connections(listener, serve);
}
