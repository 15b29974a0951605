#include "memory_guard.h"

#include "system.h"

#include <dirent.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define EXHAUSTED_MEGABYTES 8
// How fast a guest is assumed to fill its memory. The emptier that is, the longer the guard can sleep.
#define MEGABYTES_PER_MILLI 4
#define SHORTEST_SLEEP_MILLIS 10
#define RELEASE_MILLIS 3000

static atomic_long kills;

static long free_megabytes(void) {
    struct sysinfo memory;
    require(sysinfo(&memory) == 0, "measure memory");
    long megabytes = (long)(memory.freeram * memory.mem_unit >> 20);
    if (megabytes >= EXHAUSTED_MEGABYTES) {
        return megabytes;
    }
    // That cheap figure counts mapped files too, which the host can page out. This one takes a scan.
    megabytes = (long)(memory.totalram * memory.mem_unit >> 20) - read_number("/proc/meminfo", "AnonPages:") / 1024;
    return megabytes < 0 ? 0 : megabytes;
}

static pid_t largest_process(void) {
    pid_t largest = 0;
    long most = 0;
    DIR *processes = opendir("/proc");
    if (processes == NULL) {
        return 0;
    }
    for (struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        char path[32];
        pid_t pid = atoi(entry->d_name);
        snprintf(path, sizeof path, "/proc/%d/statm", pid);
        long resident = pid > 1 ? read_number(path, " ") : 0;
        if (resident > most) {
            most = resident;
            largest = pid;
        }
    }
    closedir(processes);
    return largest;
}

static void *guard(void *unused) {
    for (int64_t spare_until = 0;;) {
        long megabytes = free_megabytes();
        if (megabytes >= EXHAUSTED_MEGABYTES) {
            spare_until = 0;
        } else if (now_millis() >= spare_until) {
            pid_t victim = largest_process();
            if (victim > 0) {
                kills++;
                kill(victim, SIGKILL);
            }
            // Its memory comes back a moment later.
            spare_until = now_millis() + RELEASE_MILLIS;
        }
        usleep((useconds_t)(SHORTEST_SLEEP_MILLIS + megabytes / MEGABYTES_PER_MILLI) * 1000);
    }
    return unused;
}

void memory_guard_start(void) {
    require(start_thread(guard, NULL), "watch memory");
}

long memory_guard_kills(void) {
    return kills;
}
