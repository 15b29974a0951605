#include "limit_watch.h"

#include "groups.h"
#include "memory_guard.h"
#include "system.h"

#include <sys/statfs.h>

#define FULL_DISK_BYTES (1024 * 1024)

static long memory_kills(void) {
    long by_kernel = read_number("/proc/vmstat", "\noom_kill ");
    return by_kernel >= 0 ? by_kernel : memory_guard_kills();
}

static bool disk_is_full(void) {
    struct statfs disk;
    return statfs("/", &disk) == 0 &&
           (disk.f_bavail * (uint64_t)disk.f_bsize < FULL_DISK_BYTES || (disk.f_files > 0 && disk.f_ffree == 0));
}

void limit_watch_sample(struct limit_watch *watch) {
    watch->seen |= (groups_at_process_limit() ? LIMIT_PROCESSES : 0u) | (disk_is_full() ? LIMIT_DISK : 0u);
}

struct limit_watch limit_watch_start(void) {
    struct limit_watch watch = {.memory_kills = memory_kills(), .refused_forks = groups_refused_forks()};
    limit_watch_sample(&watch);
    watch.at_start = watch.seen;
    return watch;
}

uint32_t limit_watch_finish(struct limit_watch *watch, bool failed) {
    limit_watch_sample(watch);
    if (memory_kills() > watch->memory_kills) {
        watch->seen |= LIMIT_MEMORY;
    }
    if (watch->refused_forks >= 0 && groups_refused_forks() > watch->refused_forks) {
        watch->seen |= LIMIT_PROCESSES;
    }
    return failed ? watch->seen : watch->seen & ~watch->at_start;
}
