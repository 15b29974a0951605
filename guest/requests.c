#include "requests.h"

#include "blocks.h"
#include "commands.h"
#include "drafts.h"
#include "drives.h"
#include "files.h"
#include "groups.h"
#include "holding.h"
#include "microvm.h"
#include "ports.h"
#include "process.h"
#include "renewal.h"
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
#define KILL_PATIENCE_MILLIS 2000

static bool microvm;

// What has happened to the guest since its programs were held.
enum {
    STAYED,
    RESTORED,
    CLONED
};

static pthread_mutex_t key_lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t key[KEY_BYTES];
static bool has_key;

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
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
    pthread_mutex_lock(&key_lock);
    if (!has_key) {
        memcpy(key, hello + MAGIC_BYTES, KEY_BYTES);
        has_key = true;
    }
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < KEY_BYTES; i++) {
        difference |= key[i] ^ hello[MAGIC_BYTES + i];
    }
    pthread_mutex_unlock(&key_lock);
    return difference == 0 && setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0}, sizeof patience) == 0;
}

static void configure(int link, struct frame *request) {
    long max_processes = take_u32(request);
    struct identity user = take_identity(request);
    uint64_t millis = take_u64(request);
    const uint8_t *seed = take_bytes(request, SEED_BYTES);
    pthread_mutex_lock(&state_lock);
    if (request->malformed) {
        reply_error(link, EINVAL, "request");
    } else if (microvm && !renew_clock_and_randomness(millis, seed)) {
        reply_error(link, errno, "renew");
    } else {
        if (microvm && !configured) {
            microvm_enter_root();
        }
        require(groups_configure(max_processes), "limit processes");
        if (!microvm && !configured) {
            sudo_broker_start(user.uid, user.gid, user.name);
        }
        if (!configured) {
            drafts_sweep();
        }
        configured = true;
        reply_ok(link);
    }
    pthread_mutex_unlock(&state_lock);
}

static void hold(int link, struct frame *request) {
    bool write_files = take_u32(request) != 0;
    pthread_mutex_lock(&state_lock);
    if (!holding_start()) {
        reply_error(link, EAGAIN, "hold");
    } else {
        // gVisor writes its files out as part of saving its memory.
        if (write_files && microvm) {
            sync();
        }
        reply_ok(link);
    }
    pthread_mutex_unlock(&state_lock);
}

// Does nothing unless the programs are held, so a server that has lost track may always ask.
static void carry_on(int link, struct frame *request) {
    uint32_t past = take_u32(request);
    uint64_t millis = take_u64(request);
    const uint8_t *seed = take_bytes(request, SEED_BYTES);
    const uint8_t *next_key = take_bytes(request, KEY_BYTES);
    pthread_mutex_lock(&state_lock);
    if (request->malformed || !configured) {
        reply_error(link, EINVAL, "request");
    } else if (!holding_now()) {
        reply_ok(link);
    } else if (microvm && (!renew_clock_and_randomness(millis, seed) || (past != STAYED && !cut_connections(link)))) {
        reply_error(link, errno, "renew");
    } else {
        pthread_mutex_lock(&key_lock);
        memcpy(key, next_key, KEY_BYTES);
        pthread_mutex_unlock(&key_lock);
        if (past == CLONED) {
            commands_disown();
            drafts_sweep();
        }
        holding_end();
        reply_ok(link);
    }
    pthread_mutex_unlock(&state_lock);
}

static void report_activity(int link, struct frame *request) {
    (void)request;
    uint8_t millis[4];
    put_u32(millis, (uint32_t)programs_cpu_millis());
    frame_write(link, FRAME_OK, millis, sizeof millis);
}

static void report_whether_alone(int link, struct frame *request) {
    (void)request;
    frame_write(link, FRAME_OK, &(uint8_t){!programs_exist()}, 1);
}

static void write_out(int link, struct frame *request) {
    (void)request;
    sync();
    int error = microvm ? drives_sync() : 0;
    if (error != 0) {
        reply_error(link, error, "sync");
    } else {
        reply_ok(link);
    }
}

static void shut_down(int link, struct frame *request) {
    bool keep_files = take_u32(request) != 0;
    kill(-1, SIGKILL);
    if (keep_files) {
        if (drafts_exist()) {
            // A process that has been killed may still be in the call that makes its draft.
            for (int64_t until = now_millis() + KILL_PATIENCE_MILLIS; programs_exist() && now_millis() < until;) {
                usleep(1000);
            }
            drafts_sweep();
        }
        write_out(link, request);
    } else {
        reply_ok(link);
    }
}

static void mount_drive(int link, struct frame *request) {
    drives_mount(link, request, microvm);
}

static void open_terminal(int link, struct frame *request) {
    terminal_serve(link, request, microvm);
}

static void serve(int link) {
    static void (*const handlers[UINT8_MAX + 1])(int, struct frame *) = {
        [OP_CONFIGURE] = configure,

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
        [OP_HOLD] = hold,
        [OP_CARRY_ON] = carry_on,
        [OP_ACTIVITY] = report_activity,
        [OP_ALONE] = report_whether_alone,
    };
    struct command *started = NULL;
    struct frame request;
    setsockopt(link, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (authenticate(link) && frame_read(link, &request)) {
        if (request.type == OP_START) {
            started = commands_start(link, &request);
        } else if (handlers[request.type] != NULL) {
            handlers[request.type](link, &request);
        } else {
            reply_error(link, ENOSYS, "request");
        }
        frame_free(&request);
    }
    close(link);
    if (started != NULL) {
        commands_follow(started);
    }
}

void requests_serve(int listener, bool in_microvm) {
    microvm = in_microvm;
    serve_connections(listener, serve);
}
