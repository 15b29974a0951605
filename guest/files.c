#include "files.h"

#include "drafts.h"
#include "process.h"
#include "system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define LINK 3
#define BATCH_FRAMES 8

// Each operation returns 0 or an error number.
static int result(int returned) {
    return returned == 0 ? 0 : errno;
}

static int make_directory(const char *path, mode_t mode) {
    struct stat existing;
    int error = result(mkdir(path, mode));
    return error != 0 && stat(path, &existing) == 0 && S_ISDIR(existing.st_mode) ? 0 : error;
}

int make_parents(const char *path) {
    char parent[PATH_MAX];
    struct stat existing;
    if (snprintf(parent, sizeof parent, "%s", path) >= PATH_MAX) {
        return ENAMETOOLONG;
    }
    const char *name = dirname(parent);
    if (stat(name, &existing) == 0) {
        return S_ISDIR(existing.st_mode) ? 0 : ENOTDIR;
    }
    if (errno != ENOENT) {
        return errno;
    }
    strcat(parent, "/");
    for (char *slash = strchr(parent + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        int error = make_directory(parent, 0755);
        *slash = '/';
        if (error != 0) {
            return error;
        }
    }
    return 0;
}

int open_regular(const char *path, int flags, int *fd) {
    struct stat file;
    *fd = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (*fd < 0 || fstat(*fd, &file) != 0) {
        return errno;
    }
    return S_ISREG(file.st_mode) ? 0 : S_ISDIR(file.st_mode) ? EISDIR : ENXIO;
}

// Many frames to a call, because gVisor's calls are dear.
static int send_content(int fd) {
    static uint8_t frames[BATCH_FRAMES][HEADER_BYTES + CHUNK_BYTES];
    struct iovec payloads[BATCH_FRAMES];
    for (int i = 0; i < BATCH_FRAMES; i++) {
        payloads[i] = (struct iovec){frames[i] + HEADER_BYTES, CHUNK_BYTES};
    }
    ssize_t count;
    while ((count = readv(fd, payloads, BATCH_FRAMES)) > 0) {
        size_t used = 0;
        for (size_t left = (size_t)count; left > 0; used++) {
            size_t length = left < CHUNK_BYTES ? left : CHUNK_BYTES;
            put_header(frames[used], FRAME_DATA, length);
            left -= length;
        }
        if (!write_fully(LINK, frames, used * HEADER_BYTES + (size_t)count)) {
            _exit(1);
        }
    }
    return count < 0 ? errno : 0;
}

static int send_file(const char *path) {
    int fd;
    int error = open_regular(path, O_RDONLY, &fd);
    if (error == 0) {
        reply_ok(LINK);
        error = send_content(fd);
    }
    close_if_open(&fd);
    return error;
}

// An entry is its mode, whether it leads to a directory, its size, its time in seconds, and its name.
static int send_entries(const char *path, uint32_t most) {
    DIR *directory = opendir(path);
    if (directory == NULL) {
        return errno;
    }
    uint8_t entry[24 + NAME_MAX + 1];
    struct stat file, target;
    for (struct dirent *found; most > 0 && (found = readdir(directory)) != NULL;) {
        const char *name = found->d_name;
        size_t length = strnlen(name, NAME_MAX);
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
            fstatat(dirfd(directory), name, &file, AT_SYMLINK_NOFOLLOW) != 0) {
            continue;
        }
        target = file;
        if (S_ISLNK(file.st_mode)) {
            fstatat(dirfd(directory), name, &target, 0);
        }
        uint64_t size = (uint64_t)target.st_size, time = (uint64_t)file.st_mtime;
        uint32_t mode = (file.st_mode & S_IFMT) | (target.st_mode & 07777);
        uint32_t numbers[] = {mode,           S_ISDIR(target.st_mode), (uint32_t)(size >> 32),
                              (uint32_t)size, (uint32_t)(time >> 32),  (uint32_t)time};
        for (size_t i = 0; i < 6; i++) {
            put_u32(entry + 4 * i, numbers[i]);
        }
        memcpy(entry + 24, name, length);
        if (!frame_write(LINK, FRAME_DATA, entry, 24 + length)) {
            _exit(1);
        }
        most--;
    }
    return result(closedir(directory));
}

static int receive_content(int fd) {
    struct frame frame;
    while (frame_read(LINK, &frame)) {
        uint8_t type = frame.type;
        int error = type == FRAME_DATA && !write_fully(fd, frame.bytes, frame.length) ? errno : 0;
        frame_free(&frame);
        if (type == FRAME_SUSPEND) {
            // The draft and its marker stay, for the link that resumes the upload.
            _exit(reply_ok(LINK) ? 0 : 1);
        }
        if (error != 0 || type == FRAME_END) {
            return error;
        }
    }
    return ECONNRESET;
}

// A transfer that fails leaves the old file whole.
static int receive_file(const char *path, const char *upload_id, mode_t mode, bool resumed) {
    char target[PATH_MAX];
    struct stat existing;
    int error = make_parents(path);
    if (error != 0) {
        return error;
    }
    if (realpath(path, target) == NULL) {
        snprintf(target, sizeof target, "%s", path);
    } else if (stat(target, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        return S_ISDIR(existing.st_mode) ? EISDIR : ENXIO;
    }
    int fd = draft_open(target, upload_id, resumed);
    if (fd < 0) {
        return errno;
    }
    error = receive_content(fd);
    if (error == 0 && (fchmod(fd, mode) != 0 || !draft_publish(target))) {
        error = errno;
    }
    close(fd);
    return error;
}

static int make_link(int (*make)(const char *, const char *), const char *target, const char *path) {
    int error = make_parents(path);
    if (error == 0 && (error = result(make(target, path))) == EEXIST && (error = result(unlink(path))) == 0) {
        error = result(make(target, path));
    }
    return error;
}

static int perform(struct frame *request) {
    const char *path = take_string(request);
    const char *target = take_string(request);
    mode_t mode = take_u32(request);
    bool with_parents = take_u32(request) != 0;
    if (request->malformed || path[0] != '/') {
        return EINVAL;
    }
    switch (request->type) {
    case FILE_READ:
        return send_file(path);
    case FILE_WRITE:
    case FILE_RESUME_WRITE:
        // The text in the place of a link's target is the upload's id.
        return receive_file(path, target, mode, request->type == FILE_RESUME_WRITE);
    case FILE_MKDIR: {
        int error = with_parents ? make_parents(path) : 0;
        return error != 0 ? error : make_directory(path, mode);
    }
    case FILE_LIST:
        // The number in the place of a mode is how many to send.
        return send_entries(path, mode);
    case FILE_SYMLINK:
        return make_link(symlink, target, path);
    case FILE_LINK:
        return make_link(link, target, path);
    default:
        return ENOSYS;
    }
}

static _Noreturn void serve(int link, const struct identity *identity) {
    // Copies of the agent's other descriptors would keep commands' pipes from ever closing.
    if (dup2(link, LINK) < 0 || close_range(LINK + 1, INT_MAX, 0) != 0 || !become(identity)) {
        reply_error(LINK, errno, "user");
        _exit(1);
    }
    umask(0);
    struct frame request;
    while (frame_read(LINK, &request)) {
        int error = perform(&request);
        frame_free(&request);
        if (error != 0) {
            draft_discard();
            reply_error(LINK, error, "file");
            // Closing with unread data would reset the connection and lose the answer.
            while (frame_read(LINK, &request)) {
                frame_free(&request);
            }
        } else {
            reply_ok(LINK);
        }
    }
    draft_discard();
    _exit(0);
}

void files_serve(int link, struct frame *request) {
    struct identity identity = take_identity(request);
    if (request->malformed) {
        reply_error(link, EINVAL, "request");
        return;
    }
    pid_t pid = fork();
    if (pid == 0) {
        serve(link, &identity);
    } else if (pid < 0) {
        reply_error(link, errno, "fork");
    }
}
