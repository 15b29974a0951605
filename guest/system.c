#include "system.h"

#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define MAX_WAITING_THREADS 3

void require(bool succeeded, const char *step) {
    if (!succeeded) {
        fprintf(stderr, "glovebox agent: cannot %s: %s\n", step, strerror(errno));
        _exit(1);
    }
}

bool write_text(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write_fully(fd, text, strlen(text));
    int error = errno;
    close_if_open(&fd);
    errno = error;
    return written;
}

long read_number(const char *path, const char *label) {
    char text[8192];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    close_if_open(&fd);
    if (length <= 0) {
        return -1;
    }
    text[length] = 0;
    const char *found = strstr(text, label);
    return found == NULL ? -1 : strtol(found + strlen(label), NULL, 10);
}

int64_t now_millis(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void close_if_open(int *fd) {
    if (*fd >= 0) {
        close(*fd);
        *fd = -1;
    }
}

bool start_thread(void *(*body)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, 512 * 1024);
    errno = pthread_create(&thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    return errno == 0;
}

struct service {
    int listener;
    void (*handler)(int);
    atomic_int waiting;
};

// The thread that accepts a connection serves it, and then waits for another unless enough do. So in the usual case
// none is started or ended, which on gVisor takes milliseconds.
static void *accept_and_serve(void *argument) {
    struct service *service = argument;
    do {
        int fd;
        while ((fd = accept4(service->listener, NULL, NULL, SOCK_CLOEXEC)) < 0) {
            usleep(10000);
        }
        if (--service->waiting == 0) {
            service->waiting++;
            if (!start_thread(accept_and_serve, service)) {
                service->waiting--;
                close_if_open(&fd);
            }
        }
        if (fd >= 0) {
            service->handler(fd);
        }
    } while (service->waiting < MAX_WAITING_THREADS && ++service->waiting > 0);
    return NULL;
}

void serve_connections(int listener, void (*handler)(int)) {
    struct service *service = malloc(sizeof *service);
    require(service != NULL, "accept connections");
    *service = (struct service){listener, handler, 1};
    require(listen(listener, 256) == 0 && start_thread(accept_and_serve, service), "accept connections");
}
