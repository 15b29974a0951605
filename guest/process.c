#include "process.h"

#include "groups.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_GROUPS 256
#define CHILD_STACK_BYTES (32 * 1024)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct process *running;

struct identity take_identity(struct frame *frame) {
    struct identity identity;
    identity.uid = take_u32(frame);
    identity.gid = take_u32(frame);
    identity.name = take_string(frame);
    return identity;
}

// Reads /etc/group directly: initgroups would load the image's NSS libraries into a static program.
static size_t find_groups(const struct identity *identity, gid_t groups[MAX_GROUPS]) {
    size_t count = 0;
    groups[count++] = identity->gid;
    int fd = open("/etc/group", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (file == NULL) {
        return count;
    }
    char buffer[16384];
    struct group entry, *found;
    while (count < MAX_GROUPS && fgetgrent_r(file, &entry, buffer, sizeof buffer, &found) == 0) {
        for (char **member = entry.gr_mem; *member != NULL; member++) {
            if (entry.gr_gid != identity->gid && strcmp(*member, identity->name) == 0) {
                groups[count++] = entry.gr_gid;
                break;
            }
        }
    }
    fclose(file);
    return count;
}

// By the bare calls, since glibc's would signal the agent's threads from a child that shares its memory. That memory
// has the session's key, so the user must not be able to read it.
static bool take_on(const struct identity *identity, uid_t saved_uid, const gid_t *groups, size_t group_count) {
    return prctl(PR_SET_DUMPABLE, 0) == 0 && syscall(SYS_setgroups, group_count, groups) == 0 &&
           syscall(SYS_setgid, identity->gid) == 0 &&
           syscall(SYS_setresuid, identity->uid, identity->uid, saved_uid) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}

bool become(const struct identity *identity) {
    gid_t groups[MAX_GROUPS];
    return take_on(identity, 0, groups, find_groups(identity, groups));
}

// The pipe belongs to the command's user, who could not open /dev/stdout otherwise.
static bool open_pipe(int *read_end, int *write_end, const struct identity *owner) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    *read_end = ends[0];
    *write_end = ends[1];
    return fchown(ends[0], owner->uid, owner->gid) == 0;
}

bool open_pipes(struct launch *launch, int *input, int output[2]) {
    return open_pipe(&launch->stdio[0], input, &launch->identity) &&
           open_pipe(&output[0], &launch->stdio[1], &launch->identity) &&
           open_pipe(&output[1], &launch->stdio[2], &launch->identity);
}

// Until it execs, a child runs in the agent's memory, which on gVisor saves as much time as the exec takes. So it
// takes no lock and allocates nothing, and this is all that it writes.
struct child {
    const struct launch *launch;
    gid_t groups[MAX_GROUPS];
    size_t group_count;
    // The arguments for a script with no #! line, with room for its path.
    char **for_shell;
    struct failure *failure;
};

static char **shell_arguments(char **arguments) {
    size_t count = 0;
    while (arguments[count] != NULL) {
        count++;
    }
    char **all = calloc(count + 2, sizeof *all);
    if (all != NULL) {
        memcpy(all + 1, arguments, count * sizeof *all);
        all[0] = "/bin/sh";
    }
    return all;
}

static void execute_file(const struct child *child, const char *path) {
    execve(path, child->launch->arguments, child->launch->environment);
    if (errno == ENOEXEC) {
        child->for_shell[1] = (char *)path;
        execve(child->for_shell[0], child->for_shell, child->launch->environment);
    }
}

// As execvp does, but on the command's PATH.
static void search_and_execute(const struct child *child) {
    const char *program = child->launch->program;
    if (program[0] == 0 || strchr(program, '/') != NULL) {
        execute_file(child, program);
        return;
    }
    const char *next = "/bin:/usr/bin";
    for (char **variable = child->launch->environment; *variable != NULL; variable++) {
        next = strncmp(*variable, "PATH=", 5) == 0 ? *variable + 5 : next;
    }
    int error = ENOENT;
    for (bool more = true; more;) {
        char path[PATH_MAX];
        int length = (int)strcspn(next, ":");
        if (snprintf(path, sizeof path, "%.*s%s%s", length, next, length > 0 ? "/" : "", program) < PATH_MAX) {
            execute_file(child, path);
            if (errno != ENOENT && errno != ENOTDIR && errno != EACCES) {
                return;
            }
            error = errno == EACCES ? EACCES : error;
        }
        more = next[length] != 0;
        next += length + 1;
    }
    errno = error;
}

// Returns only on failure, with the step that failed.
static const char *execute(const struct child *child) {
    const struct launch *launch = child->launch;
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    umask(launch->umask);
    if (setsid() < 0 || !group_join(launch->group)) {
        return "group";
    }
    for (int fd = 0; fd < 3; fd++) {
        if (dup2(launch->stdio[fd], fd) < 0) {
            return "stdio";
        }
    }
    if (launch->on_terminal && ioctl(0, TIOCSCTTY, 0) != 0) {
        return "terminal";
    }
    if (!take_on(&launch->identity, launch->identity.uid, child->groups, child->group_count)) {
        return "user";
    }
    if (chdir(launch->directory) != 0) {
        return "cwd";
    }
    search_and_execute(child);
    return "exec";
}

static void forget(const struct process *process) {
    for (struct process **link = &running; *link != NULL; link = &(*link)->next) {
        if (*link == process) {
            *link = process->next;
            return;
        }
    }
}

static int run_child(void *argument) {
    struct child *child = argument;
    const char *step = execute(child);
    child->failure->error = errno;
    snprintf(child->failure->step, sizeof child->failure->step, "%s", step);
    _exit(127);
}

bool process_start(struct process *process, const struct launch *launch, struct failure *failure) {
    _Alignas(16) char stack[CHILD_STACK_BYTES];
    struct child child = {.launch = launch, .for_shell = shell_arguments(launch->arguments), .failure = failure};
    child.group_count = find_groups(&launch->identity, child.groups);
    *failure = (struct failure){0, ""};
    pthread_mutex_lock(&lock);
    *process = (struct process){.wake = process->wake, .exit_code = -1, .next = running};
    running = process;
    pthread_mutex_unlock(&lock);
    // The kernel notes the pid before the child runs, so it cannot end before it is listed.
    if (child.for_shell == NULL ||
        clone(run_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_PARENT_SETTID | SIGCHLD, &child,
              &process->pid) < 0) {
        *failure = (struct failure){errno, "fork"};
    }
    free(child.for_shell);
    bool started = failure->step[0] == 0;
    if (!started) {
        pthread_mutex_lock(&lock);
        forget(process);
        pthread_mutex_unlock(&lock);
    }
    return started;
}

int process_exit_code(struct process *process) {
    pthread_mutex_lock(&lock);
    int exit_code = process->exit_code;
    pthread_mutex_unlock(&lock);
    return exit_code;
}

void process_signal(struct process *process, int signal) {
    pthread_mutex_lock(&lock);
    if (process->exit_code < 0) {
        kill(-process->pid, signal);
    }
    pthread_mutex_unlock(&lock);
}

static bool reap_one(void) {
    int status;
    pthread_mutex_lock(&lock);
    pid_t pid = waitpid(-1, &status, WNOHANG);
    for (struct process *process = running; pid > 0 && process != NULL; process = process->next) {
        if (process->pid == pid) {
            process->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
            forget(process);
            eventfd_write(process->wake, 1);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return pid > 0;
}

void reap_for_ever(void) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    for (;;) {
        if (!reap_one()) {
            sigwaitinfo(&children, NULL);
        }
    }
}
