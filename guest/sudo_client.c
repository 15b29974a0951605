#include "sudo.h"
#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int broker;

static void forward(int signal) {
    int error = errno;
    uint8_t number = (uint8_t)signal;
    write_fully(broker, &number, 1);
    errno = error;
}

static void put_number(FILE *to, uint32_t number) {
    uint8_t bytes[4];
    put_u32(bytes, number);
    fwrite(bytes, 1, sizeof bytes, to);
}

static void put_strings(FILE *to, char **strings) {
    uint32_t count = 0;
    while (strings[count] != NULL) {
        count++;
    }
    put_number(to, count);
    for (; *strings != NULL; strings++) {
        fwrite(*strings, 1, strlen(*strings) + 1, to);
    }
}

// The kernel refuses credentials that are not the sender's own.
static bool send_descriptors_and_credentials(void) {
    int fds[SUDO_DESCRIPTORS] = {0, 1, 2, open(".", O_PATH | O_CLOEXEC)};
    struct ucred credentials = {getpid(), getuid(), getgid()};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds) + CMSG_SPACE(sizeof credentials)] = {0};
    struct iovec byte = {"", 1};
    struct msghdr message = {
        .msg_iov = &byte, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){CMSG_LEN(sizeof fds), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), fds, sizeof fds);
    header = (struct cmsghdr *)(control + CMSG_SPACE(sizeof fds));
    *header = (struct cmsghdr){CMSG_LEN(sizeof credentials), SOL_SOCKET, SCM_CREDENTIALS};
    memcpy(CMSG_DATA(header), &credentials, sizeof credentials);
    return sendmsg(broker, &message, 0) == 1;
}

static bool send_request(char **arguments) {
    char *payload;
    size_t length;
    FILE *to = open_memstream(&payload, &length);
    if (to == NULL) {
        return false;
    }
    put_number(to, umask(0));
    put_strings(to, arguments + 1);
    put_strings(to, environ);
    return fclose(to) == 0 && frame_write(broker, OP_START, payload, length);
}

int sudo_client(char **arguments) {
    // Descriptors that the caller closed must not be taken by the socket.
    while ((broker = open("/dev/null", O_RDWR)) >= 0 && broker < 3) {
    }
    close(broker);
    broker = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = SUDO_ADDRESS;
    if (geteuid() == 0 || connect(broker, (struct sockaddr *)&address, sizeof address) != 0) {
        execv(REAL_SUDO, arguments);
        perror("sudo: " REAL_SUDO);
        return 1;
    }

    struct frame reply;
    signal(SIGPIPE, SIG_IGN);
    if (frame_read(broker, &reply) && send_descriptors_and_credentials() && send_request(arguments)) {
        const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
        for (size_t i = 0; i < sizeof forwarded / sizeof *forwarded; i++) {
            if (signal(forwarded[i], forward) == SIG_IGN) {
                signal(forwarded[i], SIG_IGN);
            }
        }
        if (frame_read(broker, &reply)) {
            int number = (int)take_u32(&reply);
            if (reply.type == FRAME_EXIT) {
                return number;
            }
            errno = number;
        }
    }
    fprintf(stderr, "sudo: %s\n", errno == EPERM ? "only the sandbox's default user may use sudo" : strerror(errno));
    return 1;
}
