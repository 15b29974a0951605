#include "holding.h"

#include "system.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KERNEL_THREAD 0x00200000
#define PARENT_PATIENCE_MILLIS 200
#define PATIENCE_MILLIS 20000

struct program {
    pid_t pid;
    pid_t parent;
    char state;
    uint64_t own_ticks;
    uint64_t childrens_ticks;
};

struct programs {
    struct program *items;
    size_t count;
};

// In the order in which they were stopped. requests.c lets one caller at a time at these.
static struct programs held;
static bool holding;

static bool read_program(pid_t pid, struct program *program) {
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    close_if_open(&fd);
    text[length < 0 ? 0 : length] = 0;
    const char *after_name = strrchr(text, ')');
    unsigned long flags, ticks[4];
    if (after_name == NULL ||
        sscanf(after_name, ") %c %d %*d %*d %*d %*d %lu %*u %*u %*u %*u %lu %lu %lu %lu", &program->state,
               &program->parent, &flags, &ticks[0], &ticks[1], &ticks[2], &ticks[3]) != 7) {
        return false;
    }
    program->pid = pid;
    program->own_ticks = ticks[0] + ticks[1];
    program->childrens_ticks = ticks[2] + ticks[3];
    return (flags & KERNEL_THREAD) == 0;
}

static bool append(struct programs *list, struct program program) {
    struct program *items = reallocarray(list->items, (list->count | 255) + 1, sizeof *items);
    if (items != NULL) {
        list->items = items;
        items[list->count++] = program;
    }
    return items != NULL;
}

static bool list_programs(struct programs *list) {
    DIR *directory = opendir("/proc");
    bool whole = directory != NULL;
    for (struct dirent *entry; whole && (entry = readdir(directory)) != NULL;) {
        struct program program;
        pid_t pid = atoi(entry->d_name);
        whole = pid <= 0 || !read_program(pid, &program) || append(list, program);
    }
    if (directory != NULL) {
        closedir(directory);
    }
    return whole;
}

static bool is_held(pid_t pid) {
    for (size_t i = 0; i < held.count; i++) {
        if (held.items[i].pid == pid) {
            return true;
        }
    }
    return false;
}

static bool is_stopped(const struct program *program) {
    return program->state == 'T' || program->state == 't';
}

static void await_stop(pid_t pid) {
    struct program program;
    for (int64_t until = now_millis() + PARENT_PATIENCE_MILLIS;
         read_program(pid, &program) && !is_stopped(&program) && now_millis() < until;) {
        usleep(500);
    }
}

// A parent stops before its children and goes on after them, so that a shell never sees its job stopped. gVisor has no
// freezer, and guest root can move a process out of any.
static bool stop_generations(struct programs *all, int64_t deadline) {
    struct programs line = {0};
    bool whole = append(&line, (struct program){.pid = 1});
    for (size_t next = 0; whole && next < line.count; next++) {
        pid_t parent = line.items[next].pid;
        bool awaited = parent == 1;
        for (size_t i = 0; whole && i < all->count; i++) {
            struct program child = all->items[i];
            if (child.parent != parent) {
                continue;
            }
            if (!is_stopped(&child) && !is_held(child.pid)) {
                if (!awaited) {
                    await_stop(parent);
                    awaited = true;
                }
                whole = append(&held, child);
                kill(child.pid, whole ? SIGSTOP : 0);
            }
            whole = whole && append(&line, child) && now_millis() < deadline;
        }
    }
    free(line.items);
    return whole;
}

bool holding_start(void) {
    int64_t deadline = now_millis() + PATIENCE_MILLIS;
    holding = true;
    for (;;) {
        size_t before = held.count;
        struct programs all = {0};
        bool whole = list_programs(&all) && stop_generations(&all, deadline);
        free(all.items);
        if (!whole || held.count == before) {
            return whole;
        }
    }
}

void holding_end(void) {
    while (held.count > 0) {
        kill(held.items[--held.count].pid, SIGCONT);
    }
    holding = false;
}

bool holding_now(void) {
    return holding;
}

bool programs_exist(void) {
    struct programs all = {0};
    bool whole = list_programs(&all);
    free(all.items);
    return !whole || all.count != 1;
}

uint64_t programs_cpu_millis(void) {
    struct programs all = {0};
    uint64_t ticks = 0;
    list_programs(&all);
    for (size_t i = 0; i < all.count; i++) {
        ticks += all.items[i].childrens_ticks + (all.items[i].pid == 1 ? 0 : all.items[i].own_ticks);
    }
    free(all.items);
    return ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
}
