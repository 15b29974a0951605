#include "command.h"

#include "system.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SAMPLE_MILLIS 250
#define READS_IN_A_ROW 4
// Lets `tee` behind a process substitution finish, without waiting for a daemon that keeps the pipes.
#define LATE_OUTPUT_MILLIS 50
// How long the children of a killed command get to clean up.
#define KILL_GRACE_MILLIS 2000
#define KILL_GIVE_UP_MILLIS 8000

// What is known once the command's first process has ended.
struct ending {
    int exit_code;
    int64_t at;
    // What the pipes held at that moment: this much is relayed however slow the host is.
    long unread[2];
    bool reported;
};

static void accept_offered_link(struct command *command) {
    eventfd_t ignored;
    eventfd_read(command->process.wake, &ignored);
    pthread_mutex_lock(&command->link_lock);
    if (command->offered_link >= 0) {
        backlog_attach(&command->backlog, command->offered_link, command->offered_offset);
        command->offered_link = -1;
    }
    pthread_mutex_unlock(&command->link_lock);
}

static size_t read_output(struct command *command, int stream, uint8_t chunk[CHUNK_BYTES]) {
    ssize_t count = read(command->output[stream], chunk, CHUNK_BYTES);
    if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) {
        close_if_open(&command->output[stream]);
    }
    return count < 0 ? 0 : (size_t)count;
}

static void notice_exit(struct command *command, struct ending *ending) {
    ending->exit_code = process_exit_code(&command->process);
    ending->at = now_millis();
    for (int stream = 0; stream < 2 && ending->exit_code >= 0; stream++) {
        int waiting = 0;
        ioctl(command->output[stream], FIONREAD, &waiting);
        ending->unread[stream] = waiting;
    }
}

static bool is_over(struct command *command, const struct ending *ending) {
    int64_t elapsed = now_millis() - ending->at;
    if (command->asked_to_end && elapsed < KILL_GIVE_UP_MILLIS) {
        bool force = ending->exit_code == 128 + SIGKILL || elapsed > KILL_GRACE_MILLIS;
        if (group_signal(command->id, force ? SIGKILL : 0) > 0) {
            return false;
        }
    }
    for (int stream = 0; stream < 2; stream++) {
        if (command->output[stream] >= 0 && (ending->unread[stream] > 0 || elapsed < LATE_OUTPUT_MILLIS)) {
            return false;
        }
    }
    return true;
}

static void report_exit(struct command *command, struct ending *ending) {
    uint8_t payload[8];
    put_u32(payload, (uint32_t)ending->exit_code);
    put_u32(payload + 4, limit_watch_finish(&command->limits, ending->exit_code != 0));
    backlog_append(&command->backlog, FRAME_EXIT, payload, sizeof payload);
    ending->reported = true;
}

void command_follow(struct command *command) {
    struct backlog *backlog = &command->backlog;
    struct ending ending = {.exit_code = -1};
    int64_t sampled_at = now_millis();
    uint8_t chunk[CHUNK_BYTES];

    while (!ending.reported || backlog->acknowledged < backlog->end) {
        bool reading = ending.reported || backlog_has_room(backlog);
        struct pollfd fds[] = {
            {.fd = reading ? command->output[0] : -1, .events = POLLIN},
            {.fd = reading ? command->output[1] : -1, .events = POLLIN},
            {.fd = command->process.wake, .events = POLLIN},
            backlog_interest(backlog),
        };
        poll(fds, 4, ending.reported ? -1 : ending.exit_code < 0 ? SAMPLE_MILLIS : 10);

        if (fds[2].revents != 0) {
            accept_offered_link(command);
            if (ending.exit_code < 0) {
                notice_exit(command, &ending);
            }
        }
        for (int stream = 0; stream < 2; stream++) {
            // A full chunk suggests more, and one send can take several.
            for (size_t count = CHUNK_BYTES, reads = 0;
                 fds[stream].revents != 0 && count == CHUNK_BYTES && reads < READS_IN_A_ROW &&
                 (ending.reported || backlog_has_room(backlog));
                 reads++) {
                count = read_output(command, stream, chunk);
                if (count > 0 && !ending.reported) {
                    backlog_append(backlog, stream == 0 ? FRAME_STDOUT : FRAME_STDERR, chunk, count);
                    ending.unread[stream] -= (long)count;
                }
            }
        }
        if (!ending.reported && now_millis() - sampled_at >= SAMPLE_MILLIS) {
            limit_watch_sample(&command->limits);
            sampled_at = now_millis();
        }
        if (!ending.reported && ending.exit_code >= 0 && is_over(command, &ending)) {
            report_exit(command, &ending);
        }
        if (command->disowned) {
            backlog_discard(backlog);
        }
        backlog_exchange(backlog, (fds[3].revents & ~POLLOUT) != 0);
    }
}

void command_discard_late_output(struct command *command) {
    uint8_t chunk[CHUNK_BYTES];
    while (command->output[0] >= 0 || command->output[1] >= 0) {
        struct pollfd fds[] = {{command->output[0], POLLIN, 0}, {command->output[1], POLLIN, 0}};
        poll(fds, 2, -1);
        for (int stream = 0; stream < 2; stream++) {
            if (fds[stream].revents != 0) {
                read_output(command, stream, chunk);
            }
        }
    }
}
