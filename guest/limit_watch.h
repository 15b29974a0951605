// Notices which of the sandbox's limits were met while a command ran, so that the host can name them.
// Nothing here enforces anything.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum limit {
    LIMIT_MEMORY = 1,
    LIMIT_PROCESSES = 2,
    LIMIT_DISK = 4,
};

struct limit_watch {
    long memory_kills;
    long refused_forks;
    uint32_t at_start;
    uint32_t seen;
};

struct limit_watch limit_watch_start(void);
void limit_watch_sample(struct limit_watch *watch);
// A limit that was met already when the command began counts only if the command failed.
uint32_t limit_watch_finish(struct limit_watch *watch, bool failed);
