#include "terminal.h"

#include "groups.h"
#include "process.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define TTY_GID 5
// Once the program has ended, so that a daemon which keeps the terminal does not keep the link.
#define LATE_OUTPUT_MILLIS 50
#define LATE_OUTPUT_BYTES (1024 * 1024)
#define HANG_UP_GRACE_MILLIS 2000

struct terminal {
    int link;
    bool microvm;
    const struct launch *launch;
    struct process process;
    int input;
    int output[2];
    // Input that the program has not taken yet.
    struct frame pending;
};

static struct winsize take_size(struct frame *frame) {
    struct winsize size = {.ws_col = (unsigned short)take_u32(frame)};
    size.ws_row = (unsigned short)take_u32(frame);
    return size;
}

static bool open_terminal(struct terminal *terminal, struct launch *launch, const struct winsize *size) {
    char name[32];
    int master = terminal->output[0] = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (master < 0 || unlockpt(master) != 0 || ptsname_r(master, name, sizeof name) != 0) {
        return false;
    }
    for (int fd = 0; fd < 3; fd++) {
        launch->stdio[fd] = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    }
    terminal->input = fcntl(master, F_DUPFD_CLOEXEC, 0);
    struct termios modes = {0};
    bool opened = tcgetattr(launch->stdio[0], &modes) == 0;
    modes.c_iflag |= IUTF8;
    return opened && tcsetattr(launch->stdio[0], TCSANOW, &modes) == 0 &&
           fchown(launch->stdio[0], launch->identity.uid, TTY_GID) == 0 && ioctl(master, TIOCSWINSZ, size) == 0;
}

static bool take_frame(struct terminal *terminal) {
    struct frame *frame = &terminal->pending;
    frame_free(frame);
    if (!frame_read(terminal->link, frame)) {
        return false;
    }
    if (frame->type == FRAME_RESIZE) {
        struct winsize size = take_size(frame);
        // gVisor sets the size, and tells nobody.
        if (ioctl(terminal->output[0], TIOCSWINSZ, &size) == 0) {
            group_signal(terminal->launch->group, SIGWINCH);
        }
    } else if (frame->type == FRAME_END) {
        close_if_open(&terminal->input);
    }
    if (frame->type != FRAME_DATA || terminal->input < 0) {
        frame_free(frame);
    }
    return true;
}

// gVisor signals for Ctrl-C, Ctrl-\ and Ctrl-Z in raw mode too, and otherwise leaves the key in the line being typed.
static ssize_t write_on_gvisor(int master, const uint8_t *bytes, size_t length) {
    struct termios modes;
    if (tcgetattr(master, &modes) != 0) {
        return write(master, bytes, length);
    }
    const cc_t keys[] = {modes.c_cc[VINTR], modes.c_cc[VQUIT], modes.c_cc[VSUSP]};
    size_t ordinary = 0;
    while (ordinary < length && memchr(keys, bytes[ordinary], sizeof keys) == NULL) {
        ordinary++;
    }
    if (ordinary > 0) {
        return write(master, bytes, ordinary);
    }
    if (!(modes.c_lflag & ISIG) || bytes[0] == _POSIX_VDISABLE) {
        struct termios deaf = modes;
        deaf.c_cc[VINTR] = deaf.c_cc[VQUIT] = deaf.c_cc[VSUSP] = (cc_t)~bytes[0];
        tcsetattr(master, TCSANOW, &deaf);
        ssize_t count = write(master, bytes, 1);
        tcsetattr(master, TCSANOW, &modes);
        return count;
    }
    uint8_t erasing[64];
    memset(erasing, modes.c_cc[VWERASE], sizeof erasing);
    erasing[0] = bytes[0];
    return write(master, erasing, modes.c_lflag & ICANON ? sizeof erasing : 1) > 0 ? 1 : -1;
}

static void give_input(struct terminal *terminal) {
    struct frame *frame = &terminal->pending;
    const uint8_t *bytes = frame->bytes + frame->position;
    size_t length = frame->length - frame->position;
    ssize_t count = terminal->launch->on_terminal && !terminal->microvm
                        ? write_on_gvisor(terminal->input, bytes, length)
                        : write(terminal->input, bytes, length);
    if (count > 0) {
        frame->position += (size_t)count;
    } else if (count < 0 && errno != EAGAIN && errno != EINTR) {
        frame_free(frame);
    }
}

// Returns true when the program has ended, and false when the link has.
static bool relay(struct terminal *terminal) {
    uint8_t chunk[CHUNK_BYTES];
    bool open[] = {true, terminal->output[1] >= 0};
    bool ended = false;
    for (long late = 0; late < LATE_OUTPUT_BYTES && (!ended || open[0] || open[1]);) {
        bool waiting = terminal->pending.position < terminal->pending.length;
        struct pollfd fds[] = {
            {open[0] ? terminal->output[0] : -1, POLLIN, 0},
            {open[1] ? terminal->output[1] : -1, POLLIN, 0},
            {ended ? -1 : terminal->process.wake, POLLIN, 0},
            {ended ? -1 : terminal->link, waiting ? POLLRDHUP : POLLIN, 0},
            {waiting && !ended ? terminal->input : -1, POLLOUT, 0},
        };
        if (poll(fds, 5, ended ? LATE_OUTPUT_MILLIS : -1) == 0) {
            break;
        }
        for (int stream = 0; stream < 2; stream++) {
            if (fds[stream].revents != 0) {
                ssize_t count = read(terminal->output[stream], chunk, sizeof chunk);
                open[stream] = count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
                late += ended && count > 0 ? count : 0;
                if (count > 0 &&
                    !frame_write(terminal->link, stream ? FRAME_STDERR : FRAME_STDOUT, chunk, (size_t)count)) {
                    return false;
                }
            }
        }
        ended |= fds[2].revents != 0;
        if (fds[3].revents != 0 && (waiting || !take_frame(terminal))) {
            return false;
        }
        if (fds[4].revents != 0) {
            give_input(terminal);
        }
    }
    return true;
}

static void follow(struct terminal *terminal) {
    struct process *process = &terminal->process;
    if (reply_ok(terminal->link) && relay(terminal)) {
        uint8_t payload[4];
        put_u32(payload, (uint32_t)process_exit_code(process));
        frame_write(terminal->link, FRAME_EXIT, payload, sizeof payload);
        // Closing with input unread would reset the link, and lose the end of the output.
        for (uint8_t chunk[4096]; read(terminal->link, chunk, sizeof chunk) > 0;) {
        }
    }
    for (int signal = SIGHUP; process_exit_code(process) < 0; signal = SIGKILL) {
        process_signal(process, signal);
        poll(&(struct pollfd){process->wake, POLLIN, 0}, 1, HANG_UP_GRACE_MILLIS);
    }
}

void terminal_serve(int link, struct frame *request, bool microvm) {
    struct launch launch = {.umask = 022, .stdio = {-1, -1, -1}};
    struct terminal terminal = {link, microvm, &launch, {.wake = eventfd(0, EFD_CLOEXEC)}, -1, {-1, -1}, {0}};
    struct failure failure = {EINVAL, "request"};
    launch.group = take_string(request);
    launch.identity = take_identity(request);
    launch.directory = take_string(request);
    launch.on_terminal = take_u32(request) != 0;
    launch.arguments = take_strings(request);
    launch.environment = take_strings(request);
    struct winsize size = take_size(request);

    bool started = false;
    if (!request->malformed && launch.arguments[0] != NULL) {
        launch.program = launch.arguments[0];
        bool prepared = terminal.process.wake >= 0 && group_create(launch.group) &&
                        (launch.on_terminal ? open_terminal(&terminal, &launch, &size)
                                            : open_pipes(&launch, &terminal.input, terminal.output)) &&
                        fcntl(terminal.input, F_SETFL, O_NONBLOCK) == 0;
        failure = (struct failure){errno, "prepare"};
        started = prepared && process_start(&terminal.process, &launch, &failure);
    }
    for (int fd = 0; fd < 3; fd++) {
        close_if_open(&launch.stdio[fd]);
    }
    if (started) {
        follow(&terminal);
    } else {
        reply_error(link, failure.error, failure.step);
    }
    close_if_open(&terminal.input);
    close_if_open(&terminal.output[0]);
    close_if_open(&terminal.output[1]);
    close_if_open(&terminal.process.wake);
    frame_free(&terminal.pending);
    if (!request->malformed) {
        group_remove(launch.group);
    }
    free(launch.arguments);
    free(launch.environment);
}
