#include "drives.h"

#include "drafts.h"
#include "files.h"
#include "microvm.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_BYTES 64

// Mounts the disk beside the agent, and names the directory in it that has its files. gVisor's are there already.
static bool mount_device(unsigned index, bool over_image, char content[NAME_BYTES]) {
    char disk[NAME_BYTES], base[NAME_BYTES], options[4 * NAME_BYTES];
    snprintf(disk, sizeof disk, "/.glovebox/drives/%u", index);
    snprintf(content, NAME_BYTES, "/.glovebox/drives/%u/upper", index);
    if (!microvm_mount_drive(index, false, disk)) {
        return false;
    }
    if (!over_image) {
        return true;
    }
    snprintf(base, sizeof base, "/.glovebox/drives/%u/base", index);
    snprintf(options, sizeof options, "lowerdir=%s,upperdir=%s,workdir=%s/work", base, content, disk);
    return (mkdir(base, 0755) == 0 || errno == EEXIST) && microvm_mount_drive(index, true, base) &&
           mount("overlay", content, "overlay", 0, options) == 0;
}

void drives_mount(int link, struct frame *request, bool microvm) {
    unsigned index = take_u32(request);
    const char *path = take_string(request);
    bool read_only = take_u32(request) != 0;
    bool over_image = take_u32(request) != 0;
    char content[NAME_BYTES], inside[PATH_MAX];
    snprintf(content, sizeof content, "/.glovebox/drives/%u", index);
    snprintf(inside, sizeof inside, "%s/.", path);
    errno = EINVAL;
    if (request->malformed || (microvm && !mount_device(index, over_image, content)) ||
        (errno = make_parents(inside)) != 0 || mount(content, path, NULL, MS_BIND, NULL) != 0 ||
        (microvm && read_only && mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) != 0)) {
        reply_error(link, errno, "mount");
    } else {
        drafts_add_drive(path);
        reply_ok(link);
    }
}

static int sync_disk(const char *directory) {
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = fd >= 0 && syncfs(fd) != 0 ? errno : 0;
    close_if_open(&fd);
    return error;
}

int drives_sync(void) {
    // This directory is on the root's own disk, whose errors the overlay would hide.
    int error = sync_disk("/.glovebox/docker");
    for (unsigned index = 0; error == 0 && index < MAX_DRIVES; index++) {
        char disk[NAME_BYTES];
        snprintf(disk, sizeof disk, "/.glovebox/drives/%u", index);
        error = sync_disk(disk);
    }
    return error;
}
