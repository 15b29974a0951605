#include "groups.h"

#include "system.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARENT "/commands"
#define PATH_BYTES 192

// The microVM mounts cgroups v2. gVisor has v1, with a pids controller that counts no subgroups and checks its maximum
// on only some forks; so there one flat group does the counting, and the limit is RLIMIT_NPROC.
static bool unified;
static long limit;

static const char *path_of(char path[PATH_BYTES], const char *group, const char *file) {
    snprintf(path, PATH_BYTES, "/sys/fs/cgroup%s" PARENT "/%s%s", unified ? "" : "/job", group, file);
    return path;
}

static const char *limit_path(char path[PATH_BYTES], const char *file) {
    snprintf(path, PATH_BYTES, "/sys/fs/cgroup%s" PARENT "/%s", unified ? "" : "/pids", file);
    return path;
}

static bool create(const char *path) {
    return mkdir(path, 0755) == 0 || errno == EEXIST;
}

bool groups_configure(long max_processes) {
    char path[PATH_BYTES];
    char number[24];
    unified = access("/sys/fs/cgroup/pids", F_OK) != 0;
    limit = max_processes;
    snprintf(number, sizeof number, "%ld", limit);
    return group_create("") && create(limit_path(path, "")) &&
           (unified ? write_text(limit_path(path, "pids.max"), number)
                    : setrlimit(RLIMIT_NPROC, &(struct rlimit){(rlim_t)limit, (rlim_t)limit}) == 0);
}

bool groups_at_process_limit(void) {
    char path[PATH_BYTES];
    // A little under counts too: gVisor's limit includes zombies, and its count does not.
    return !unified && read_number(limit_path(path, "pids.current"), "") >= limit - limit / 16 - 2;
}

long groups_refused_forks(void) {
    char path[PATH_BYTES];
    return unified ? read_number(limit_path(path, "pids.events"), "max ") : -1;
}

bool group_create(const char *name) {
    char path[PATH_BYTES];
    return create(path_of(path, name, ""));
}

bool group_join(const char *name) {
    char path[PATH_BYTES];
    return write_text(path_of(path, name, "/cgroup.procs"), "0") &&
           (unified || write_text(limit_path(path, "cgroup.procs"), "0"));
}

void group_of(pid_t pid, char name[GROUP_NAME_BYTES]) {
    char line[PATH_BYTES];
    snprintf(line, sizeof line, "/proc/%d/cgroup", pid);
    name[0] = 0;
    FILE *file = fopen(line, "re");
    if (file == NULL) {
        return;
    }
    while (fgets(line, sizeof line, file) != NULL) {
        const char *found = strstr(line, PARENT "/");
        if (found != NULL && sscanf(found, PARENT "/%63[A-Za-z0-9_]", name) == 1) {
            break;
        }
    }
    fclose(file);
}

int group_signal(const char *name, int signal) {
    char path[PATH_BYTES];
    int count = 0;
    FILE *file = fopen(path_of(path, name, "/cgroup.procs"), "re");
    if (file == NULL) {
        return 0;
    }
    for (pid_t pid; fscanf(file, "%d", &pid) == 1;) {
        count += pid > 1 && kill(pid, signal) == 0;
    }
    fclose(file);
    return count;
}

void group_remove(const char *name) {
    char path[PATH_BYTES];
    rmdir(path_of(path, name, ""));
}
