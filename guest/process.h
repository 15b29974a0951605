// Starting and reaping processes. The agent is init, so every orphan ends up here.
#pragma once

#include "wire.h"

#include <sys/types.h>

struct identity {
    uid_t uid;
    gid_t gid;
    // Selects the supplementary groups in /etc/group.
    const char *name;
};

struct launch {
    struct identity identity;
    const char *group;
    const char *program;
    char **arguments;
    char **environment;
    const char *directory;
    mode_t umask;
    int stdio[3];
    // Whether its standard input becomes its controlling terminal.
    bool on_terminal;
};

// Must stay in memory until `process_exit_code` has given its code.
struct process {
    pid_t pid;
    // An eventfd of the owner's, written when the process ends.
    int wake;
    int exit_code;
    struct process *next;
};

struct failure {
    int error;
    char step[16];
};

struct identity take_identity(struct frame *frame);
// Fills in `stdio`, and gives the other ends.
bool open_pipes(struct launch *launch, int *input, int output[2]);
// For a forked child that runs no other program, since root stays its saved user id.
bool become(const struct identity *identity);
// Returns once the program is running, or has failed to start.
bool process_start(struct process *process, const struct launch *launch, struct failure *failure);
// 128 + n after signal n; -1 while it runs.
int process_exit_code(struct process *process);
// Signals the process and its process group, unless it has ended.
void process_signal(struct process *process, int signal);
_Noreturn void reap_for_ever(void);
