#include "commands.h"

#include "command.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

// After this long the host is told how far a write to stdin got, and may ask again.
#define STDIN_WAIT_MILLIS 20000
#define OUTPUT_PIPE_BYTES (512 * 1024)

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct command *table;

static struct command *acquire(const char *id) {
    pthread_mutex_lock(&table_lock);
    struct command *command = table;
    while (command != NULL && strcmp(command->id, id) != 0) {
        command = command->next;
    }
    if (command != NULL) {
        command->references++;
    }
    pthread_mutex_unlock(&table_lock);
    return command;
}

static void release(struct command *command) {
    pthread_mutex_lock(&table_lock);
    bool last = --command->references == 0;
    for (struct command **link = &table; last && *link != NULL; link = &(*link)->next) {
        if (*link == command) {
            *link = command->next;
            break;
        }
    }
    pthread_mutex_unlock(&table_lock);
    if (last) {
        close_if_open(&command->input);
        close_if_open(&command->output[0]);
        close_if_open(&command->output[1]);
        close_if_open(&command->process.wake);
        backlog_close(&command->backlog);
        group_remove(command->id);
        free(command);
    }
}

static struct command *acquire_or_refuse(int link, const struct frame *request, const char *id) {
    struct command *command = request->malformed ? NULL : acquire(id);
    if (command == NULL) {
        reply_error(link, request->malformed ? EINVAL : ESRCH, "command");
    }
    return command;
}

void commands_follow(struct command *command) {
    command_follow(command);
    pthread_mutex_lock(&command->link_lock);
    command->closed = true;
    close_if_open(&command->offered_link);
    pthread_mutex_unlock(&command->link_lock);
    backlog_close(&command->backlog);
    pthread_mutex_lock(&command->input_lock);
    close_if_open(&command->input);
    pthread_mutex_unlock(&command->input_lock);
    command_discard_late_output(command);
    release(command);
}

static struct command *launch_command(const char *id, struct launch *launch, bool with_stdin, struct failure *failure) {
    struct command *command = malloc(sizeof *command);
    *failure = (struct failure){ENOMEM, "prepare"};
    if (command == NULL) {
        return NULL;
    }
    *command = (struct command){
        .process.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .output = {-1, -1},
        .limits = limit_watch_start(),
        .link_lock = PTHREAD_MUTEX_INITIALIZER,
        .offered_link = -1,
        .input_lock = PTHREAD_MUTEX_INITIALIZER,
        .input = -1,
        .references = 1,
    };
    snprintf(command->id, sizeof command->id, "%s", id);
    launch->group = command->id;
    bool prepared =
        backlog_open(&command->backlog) && command->process.wake >= 0 && group_create(command->id) &&
        open_pipes(launch, &command->input, command->output) && fcntl(command->input, F_SETFL, O_NONBLOCK) == 0 &&
        fcntl(command->output[0], F_SETFL, O_NONBLOCK) == 0 && fcntl(command->output[1], F_SETFL, O_NONBLOCK) == 0;
    failure->error = errno;
    // Fewer turns between a program that writes much and the agent. A kernel may refuse, which does no harm.
    fcntl(command->output[0], F_SETPIPE_SZ, OUTPUT_PIPE_BYTES);
    if (!with_stdin) {
        close_if_open(&command->input);
    }
    bool started = prepared && process_start(&command->process, launch, failure);
    for (int fd = 0; fd < 3; fd++) {
        close_if_open(&launch->stdio[fd]);
    }
    if (!started) {
        release(command);
        return NULL;
    }
    pthread_mutex_lock(&table_lock);
    command->next = table;
    table = command;
    pthread_mutex_unlock(&table_lock);
    return command;
}

// The request's link becomes the first to be attached.
struct command *commands_start(int link, struct frame *request) {
    struct launch launch = {.umask = 022, .stdio = {-1, -1, -1}};
    struct failure failure = {EINVAL, "request"};
    struct command *command = NULL;
    const char *id = take_string(request);
    launch.identity = take_identity(request);
    launch.directory = take_string(request);
    bool with_stdin = take_u32(request) != 0;
    launch.arguments = take_strings(request);
    launch.environment = take_strings(request);
    if (!request->malformed && launch.arguments[0] != NULL) {
        launch.program = launch.arguments[0];
        command = launch_command(id, &launch, with_stdin, &failure);
    }
    free(launch.arguments);
    free(launch.environment);
    if (command == NULL) {
        reply_error(link, failure.error, failure.step);
        return NULL;
    }
    backlog_attach(&command->backlog, fcntl(link, F_DUPFD_CLOEXEC, 0), 0);
    return command;
}

void commands_attach(int link, struct frame *request) {
    const char *id = take_string(request);
    uint64_t offset = take_u64(request);
    struct command *command = acquire_or_refuse(link, request, id);
    if (command == NULL) {
        return;
    }
    pthread_mutex_lock(&command->link_lock);
    if (command->closed) {
        reply_error(link, ESRCH, "command");
    } else {
        close_if_open(&command->offered_link);
        command->offered_link = fcntl(link, F_DUPFD_CLOEXEC, 0);
        command->offered_offset = offset;
        eventfd_write(command->process.wake, 1);
    }
    pthread_mutex_unlock(&command->link_lock);
    release(command);
}

void commands_signal(int link, struct frame *request) {
    const char *id = take_string(request);
    int signal = (int)take_u32(request);
    bool ends_command = take_u32(request) != 0;
    struct command *command = acquire_or_refuse(link, request, id);
    if (command == NULL) {
        return;
    }
    if (ends_command) {
        command->asked_to_end = true;
    }
    // Guest root can move a process out of its group; the process group still finds it.
    if (group_signal(command->id, signal) == 0 || signal == SIGKILL) {
        process_signal(&command->process, signal);
    }
    reply_ok(link);
    release(command);
}

void commands_disown(void) {
    pthread_mutex_lock(&table_lock);
    for (struct command *command = table; command != NULL; command = command->next) {
        command->disowned = true;
        eventfd_write(command->process.wake, 1);
    }
    pthread_mutex_unlock(&table_lock);
}

// Skips what an earlier try already wrote. Returns 0, or why it stopped short.
static int write_input(struct command *command, uint64_t offset, const uint8_t *data, size_t length) {
    int64_t deadline = now_millis() + STDIN_WAIT_MILLIS;
    if (offset > command->input_written) {
        return ERANGE;
    }
    while (command->input_written - offset < length) {
        size_t done = command->input_written - offset;
        ssize_t count = write(command->input, data + done, length - done);
        if (count >= 0) {
            command->input_written += (uint64_t)count;
        } else if ((errno != EAGAIN && errno != EINTR) || process_exit_code(&command->process) >= 0) {
            return EPIPE;
        } else if (now_millis() > deadline) {
            return ETIMEDOUT;
        } else {
            poll(&(struct pollfd){command->input, POLLOUT, 0}, 1, 250);
        }
    }
    return 0;
}

void commands_write_stdin(int link, struct frame *request) {
    const char *id = take_string(request);
    uint64_t offset = take_u64(request);
    bool then_close = take_u32(request) != 0;
    struct command *command = acquire_or_refuse(link, request, id);
    if (command == NULL) {
        return;
    }
    uint8_t reply[12];
    pthread_mutex_lock(&command->input_lock);
    int error = write_input(command, offset == UINT64_MAX ? command->input_written : offset,
                            request->bytes + request->position, request->length - request->position);
    if (error == 0 && then_close) {
        close_if_open(&command->input);
    }
    put_u32(reply, (uint32_t)(command->input_written >> 32));
    put_u32(reply + 4, (uint32_t)command->input_written);
    put_u32(reply + 8, (uint32_t)error);
    pthread_mutex_unlock(&command->input_lock);
    frame_write(link, FRAME_OK, reply, sizeof reply);
    release(command);
}
