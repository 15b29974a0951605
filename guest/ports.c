#include "ports.h"

#include "network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <unistd.h>

struct direction {
    int from;
    int to;
};

static int connect_to(const void *address, socklen_t length) {
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, address, length) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

// A server that was told to bind "localhost" may have picked either family.
static int connect_local(uint16_t port) {
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int fd = connect_to(&four, sizeof four);
    if (fd < 0) {
        fd = connect_to(&six, sizeof six);
    }
    four.sin_addr.s_addr = inet_addr(GUEST_ADDRESS);
    return fd < 0 ? connect_to(&four, sizeof four) : fd;
}

static void copy(struct direction direction) {
    uint8_t chunk[CHUNK_BYTES];
    ssize_t count;
    while ((count = read(direction.from, chunk, sizeof chunk)) > 0 && write_fully(direction.to, chunk, (size_t)count)) {
    }
}

// The host never closes one direction alone, so its end is the end of both.
static void *copy_from_host(void *argument) {
    const struct direction *direction = argument;
    copy(*direction);
    // The server may have stopped reading because it has answered, and that answer is still on its way.
    for (uint8_t chunk[4096]; read(direction->from, chunk, sizeof chunk) > 0;) {
    }
    shutdown(direction->to, SHUT_RDWR);
    return NULL;
}

void ports_serve(int link, struct frame *request) {
    uint32_t port = take_u32(request);
    if (request->malformed || port == 0 || port > UINT16_MAX || port == AGENT_PORT) {
        reply_error(link, EINVAL, "request");
        return;
    }
    struct direction inward = {link, connect_local((uint16_t)port)};
    if (inward.to < 0) {
        reply_error(link, ECONNREFUSED, "connect");
        return;
    }
    setsockopt(inward.to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    pthread_t thread;
    int error = pthread_create(&thread, NULL, copy_from_host, &inward);
    if (error != 0) {
        reply_error(link, error, "thread");
    } else {
        reply_ok(link);
        copy((struct direction){inward.to, link});
        shutdown(link, SHUT_WR);
        pthread_join(thread, NULL);
    }
    close(inward.to);
}
