// One command: its process, its pipes, and the thread that follows it to its end.
#pragma once

#include "backlog.h"
#include "groups.h"
#include "limit_watch.h"
#include "process.h"

#include <pthread.h>
#include <stdatomic.h>

struct command {
    char id[GROUP_NAME_BYTES];
    struct process process;

    // Touched only by the command's own thread.
    int output[2];
    struct backlog backlog;
    struct limit_watch limits;

    // Guards the offered link and `closed`.
    pthread_mutex_t link_lock;
    int offered_link;
    uint64_t offered_offset;
    bool closed;

    pthread_mutex_t input_lock;
    int input;
    uint64_t input_written;

    atomic_bool asked_to_end;
    // In a clone, whose host knows nothing of it.
    atomic_bool disowned;

    // Belong to the table in commands.c.
    int references;
    struct command *next;
};

// Relays output and the exit code. Returns when the host has acknowledged them.
void command_follow(struct command *command);
// Children left in the background still hold the pipes, and would die of SIGPIPE if nobody read them.
void command_discard_late_output(struct command *command);
