#include "process.h"

#include "groups.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_GROUPS 256

// Held across fork and across waitpid, so that no child ends before it is listed.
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

bool become(const struct identity *identity) {
    gid_t groups[MAX_GROUPS];
    // Until it execs, the child holds a copy of the agent's memory, and so of the session's key.
    return setgroups(find_groups(identity, groups), groups) == 0 && setgid(identity->gid) == 0 &&
           setuid(identity->uid) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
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

// Returns only on failure, with the step that failed.
static const char *execute(const struct launch *launch) {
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
    if (!become(&launch->identity)) {
        return "user";
    }
    if (chdir(launch->directory) != 0) {
        return "cwd";
    }
    // execvp searches the PATH of the current environment, which must be the command's.
    environ = launch->environment;
    execvp(launch->program, launch->arguments);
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

bool process_start(struct process *process, const struct launch *launch, struct failure *failure) {
    int report[2];
    *failure = (struct failure){0, "fork"};
    pthread_mutex_lock(&lock);
    if (pipe2(report, O_CLOEXEC) != 0) {
        failure->error = errno;
        pthread_mutex_unlock(&lock);
        return false;
    }
    process->exit_code = -1;
    process->pid = fork();
    if (process->pid == 0) {
        const char *step = execute(launch);
        failure->error = errno;
        snprintf(failure->step, sizeof failure->step, "%s", step);
        write_fully(report[1], failure, sizeof *failure);
        _exit(127);
    }
    failure->error = errno;
    process->next = running;
    running = process;
    close(report[1]);
    pthread_mutex_unlock(&lock);

    bool started = process->pid > 0 && !read_fully(report[0], failure, sizeof *failure);
    close(report[0]);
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
