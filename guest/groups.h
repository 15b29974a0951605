// One guest cgroup per command: it finds every descendant, and their common parent caps the number of processes.
// The agent itself stays outside, so it answers during a fork bomb.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define GROUP_NAME_BYTES 64

bool groups_configure(long max_processes);
// Only where the kernel does not count refused forks.
bool groups_at_process_limit(void);
// How often a fork was refused so far, where the kernel counts that; otherwise -1.
long groups_refused_forks(void);
bool group_create(const char *name);
bool group_join(const char *name);
// Names the group of a process; empty if it is in none.
void group_of(pid_t pid, char name[GROUP_NAME_BYTES]);
// Returns how many processes were signalled. Signal 0 only counts them.
int group_signal(const char *name, int signal);
// Does nothing while the group has processes.
void group_remove(const char *name);
