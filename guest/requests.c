#include "requests.h"

#include "blocks.h"
#include "commands.h"
#include "drives.h"
#include "files.h"
#include "groups.h"
#include "ports.h"
#include "process.h"
#include "sudo.h"
#include "system.h"
#include "terminal.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAGIC_BYTES (sizeof PROTOCOL_MAGIC - 1)

static bool microvm;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t key[KEY_BYTES];
static bool has_key;
static bool configured;

// The first caller sets the key. That is safe because nothing but the agent runs in the guest until a caller with
// the key asks for it, and only the host is on the link; and it keeps the key off command lines and disks.
static bool authenticate(int link) {
    uint8_t hello[MAGIC_BYTES + KEY_BYTES];
    struct timeval patience = {.tv_sec = 30};
    if (setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        !read_fully(link, hello, sizeof hello) || memcmp(hello, PROTOCOL_MAGIC, MAGIC_BYTES) != 0) {
        return false;
    }
    pthread_mutex_lock(&lock);
    if (!has_key) {
        memcpy(key, hello + MAGIC_BYTES, KEY_BYTES);
        has_key = true;
    }
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < KEY_BYTES; i++) {
        difference |= key[i] ^ hello[MAGIC_BYTES + i];
    }
    pthread_mutex_unlock(&lock);
    return difference == 0 && setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0}, sizeof patience) == 0;
}

static void configure(int link, struct frame *request) {
    long max_processes = take_u32(request);
    struct identity user = take_identity(request);
    uint64_t millis = take_u64(request);
    struct timespec now = {(time_t)(millis / 1000), (long)(millis % 1000) * 1000000};
    pthread_mutex_lock(&lock);
    if (request->malformed) {
        reply_error(link, EINVAL, "request");
    } else if (!groups_configure(max_processes)) {
        reply_error(link, errno, "group");
    } else if (microvm && clock_settime(CLOCK_REALTIME, &now) != 0) {
        reply_error(link, errno, "clock");
    } else {
        if (!microvm && !configured) {
            sudo_broker_start(user.uid, user.gid, user.name);
        }
        configured = true;
        reply_ok(link);
    }
    pthread_mutex_unlock(&lock);
}

static void shut_down(int link, struct frame *request) {
    bool keep_files = take_u32(request) != 0;
    kill(-1, SIGKILL);
    if (keep_files) {
        sync();
    }
    reply_ok(link);
}

static void mount_drive(int link, struct frame *request) {
    drives_mount(link, request, microvm);
}

static void open_terminal(int link, struct frame *request) {
    terminal_serve(link, request, microvm);
}

static void write_out(int link, struct frame *request) {
    (void)request;
    sync();
    reply_ok(link);
}

static void serve(int link) {
    static void (*const handlers[UINT8_MAX + 1])(int, struct frame *) = {
        [OP_CONFIGURE] = configure,
        [OP_START] = commands_start,
        [OP_ATTACH] = commands_attach,
        [OP_SIGNAL] = commands_signal,
        [OP_STDIN] = commands_write_stdin,
        [OP_FILES] = files_serve,
        [OP_SHUTDOWN] = shut_down,
        [OP_PORT] = ports_serve,
        [OP_BLOCKS] = blocks_set,
        [OP_MOUNT] = mount_drive,
        [OP_SYNC] = write_out,
        [OP_TERMINAL] = open_terminal,
    };
    struct frame request;
    setsockopt(link, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (authenticate(link) && frame_read(link, &request)) {
        if (handlers[request.type] != NULL) {
            handlers[request.type](link, &request);
        } else {
            reply_error(link, ENOSYS, "request");
        }
        frame_free(&request);
    }
    close(link);
}

void requests_serve(int listener, bool in_microvm) {
    microvm = in_microvm;
    serve_connections(listener, serve);
}
