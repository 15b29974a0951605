#include "drafts.h"

#include "system.h"
#include "wire.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PREFIX ".glovebox-upload-"
#define MARKER_SUFFIX ".link"
#define PATH_BYTES (PATH_MAX + 64)

// The top directory of each disk, without a final slash. The host mounts all drives before it sends any file.
static char tops[1 + MAX_DRIVES][PATH_MAX];
static size_t top_count = 1;

static char draft[PATH_BYTES];
static char marker[2 * PATH_BYTES];
static bool unpublished;

// Returns whether the disk had a marker.
static bool visit_markers(const char *top, bool delete) {
    DIR *directory = opendir(top[0] == 0 ? "/" : top);
    if (directory == NULL) {
        return false;
    }
    bool found = false;
    for (struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        char path[PATH_MAX] = "";
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0 ||
            readlinkat(dirfd(directory), entry->d_name, path, sizeof path - 1) < 0 ||
            strncmp(basename(path), PREFIX, strlen(PREFIX)) != 0) {
            continue;
        }
        found = true;
        if (delete) {
            unlinkat(dirfd(directory), path, 0);
            unlinkat(dirfd(directory), entry->d_name, 0);
        }
    }
    closedir(directory);
    return found;
}

static bool visit_disks(bool delete) {
    bool found = false;
    for (size_t i = 0; i < top_count; i++) {
        found |= visit_markers(tops[i], delete);
    }
    return found;
}

void drafts_add_drive(const char *mount_point) {
    if (top_count <= MAX_DRIVES && realpath(mount_point, tops[top_count]) != NULL) {
        visit_markers(tops[top_count++], true);
    }
}

bool drafts_exist(void) {
    return visit_disks(false);
}

void drafts_sweep(void) {
    visit_disks(true);
}

// The user may have no right to write at the top of a disk. Failing to mark a draft is no reason to fail its upload.
static void replace_marker(const char *next, const char *content) {
    require(syscall(SYS_setresuid, -1, 0, -1) == 0, "take root's rights");
    if (marker[0] != 0) {
        unlink(marker);
    }
    snprintf(marker, sizeof marker, "%s", next);
    if (next[0] != 0 && symlink(content, next) != 0) {
        // A resumed upload finds its marker there already.
    }
    require(syscall(SYS_setresuid, -1, getuid(), -1) == 0, "give up root's rights");
}

static void mark(const char *directory, const char *name) {
    char real[PATH_MAX], content[PATH_BYTES], next[sizeof marker];
    if (top_count == 1 || realpath(directory, real) == NULL) {
        snprintf(real, sizeof real, "%s", directory);
    }
    snprintf(content, sizeof content, "%s/%s", real, name);
    const char *top = "";
    for (size_t i = 1; i < top_count; i++) {
        size_t length = strlen(tops[i]);
        if (length > strlen(top) && strncmp(content, tops[i], length) == 0 && content[length] == '/') {
            top = tops[i];
        }
    }
    snprintf(next, sizeof next, "%s/%s" MARKER_SUFFIX, top, name);
    replace_marker(next, content + strlen(top) + 1);
}

int draft_open(const char *target, const char *upload_id, bool resumed) {
    char directory[PATH_MAX], name[48], next[PATH_BYTES];
    snprintf(directory, sizeof directory, "%.*s", (int)(strrchr(target, '/') - target), target);
    snprintf(name, sizeof name, PREFIX "%.24s", upload_id);
    snprintf(next, sizeof next, "%s/%s", directory, name);
    if (strcmp(next, draft) != 0) {
        strcpy(draft, next);
        mark(directory, name);
    }
    int fd = open(draft, O_RDWR | O_NOFOLLOW | O_NONBLOCK | (resumed ? O_APPEND : O_CREAT | O_EXCL), 0600);
    unpublished = fd >= 0;
    return fd;
}

bool draft_publish(const char *target) {
    unpublished = rename(draft, target) != 0;
    return !unpublished;
}

void draft_discard(void) {
    if (unpublished) {
        unlink(draft);
    }
    if (marker[0] != 0) {
        replace_marker("", "");
    }
    unpublished = false;
    draft[0] = 0;
}
