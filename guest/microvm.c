#include "microvm.h"

#include "files.h"
#include "renewal.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/virtio_ids.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#define SHARED_DISKS 2
#define WRITABLE_OPTIONS "discard,noinit_itable,data_err=abort"

static void mount_at(const char *source, const char *target, const char *type, unsigned long flags, const char *data) {
    char step[96];
    snprintf(step, sizeof step, "mount %s", target);
    require((mkdir(target, 0755) == 0 || errno == EEXIST) && mount(source, target, type, flags, data) == 0, step);
}

// The host names the modules so that they sort in the order of their dependencies.
static void load_modules(void) {
    glob_t modules;
    require(glob("/modules/*.ko", 0, NULL, &modules) == 0, "find the kernel's modules");
    for (size_t i = 0; i < modules.gl_pathc; i++) {
        int fd = open(modules.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        require(syscall(SYS_finit_module, fd, "", 0) == 0, modules.gl_pathv[i]);
        close(fd);
        unlink(modules.gl_pathv[i]);
    }
    globfree(&modules);
}

// In the host's order, which gives the disks their letters. A device that has its driver is left as it is.
static void probe_devices(int most_disks) {
    for (int index = 0;; index++) {
        char path[64], name[24];
        snprintf(name, sizeof name, "virtio%d", index);
        snprintf(path, sizeof path, "/sys/bus/virtio/devices/%s/device", name);
        long kind = read_number(path, "0x");
        if (kind < 0) {
            return;
        }
        if (kind != VIRTIO_ID_BLOCK || most_disks-- > 0) {
            require(write_text("/sys/bus/virtio/drivers_probe", name), "start a device");
        }
    }
}

static void prepare_agent_directory(void) {
    mount_at("tmpfs", "/agent", "tmpfs", 0, "mode=755");
    int from = open("/init", O_RDONLY | O_CLOEXEC);
    int to = open("/agent/agent", O_WRONLY | O_CREAT | O_CLOEXEC, 0755);
    require(sendfile(to, from, NULL, 1 << 30) > 0, "copy the agent");
    close(from);
    close(to);
    for (int index = 0; index < MAX_DRIVES; index++) {
        char inside[64];
        snprintf(inside, sizeof inside, "/agent/drives/%d/.", index);
        require(make_parents(inside) == 0, "make room for drives");
    }
    require(mkdir("/agent/docker", 0) == 0, "make room for Docker");
    mount_at("tmpfs", "/agent", "tmpfs", MS_REMOUNT | MS_RDONLY, NULL);
}

static void mount_kernel_filesystems(void) {
    const unsigned long plain = MS_NOSUID | MS_NODEV;
    mount_at("proc", "/proc", "proc", plain, NULL);
    mount_at("sysfs", "/sys", "sysfs", plain, NULL);
    mount_at("cgroup2", "/sys/fs/cgroup", "cgroup2", plain, "favordynmods");
    mount_at("devtmpfs", "/dev", "devtmpfs", MS_NOSUID, NULL);
    mount_at("devpts", "/dev/pts", "devpts", MS_NOSUID, "gid=5,mode=620,ptmxmode=666");
    mount_at("tmpfs", "/dev/shm", "tmpfs", plain, "mode=1777");
    require(symlink("/proc/self/fd", "/dev/fd") == 0 && symlink("/proc/self/fd/0", "/dev/stdin") == 0 &&
                symlink("/proc/self/fd/1", "/dev/stdout") == 0 && symlink("/proc/self/fd/2", "/dev/stderr") == 0,
            "link the standard streams");
}

bool microvm_mount_drive(unsigned index, bool beneath, const char *target) {
    for (char letter = 'd'; letter <= 'z'; letter++) {
        char path[32];
        snprintf(path, sizeof path, "/sys/block/vd%c/ro", letter);
        if (read_number(path, "") == 0 && index-- == 0) {
            snprintf(path, sizeof path, "/dev/vd%c", letter + beneath);
            return mount(path, target, "ext4", beneath ? MS_RDONLY : MS_NOATIME, beneath ? NULL : WRITABLE_OPTIONS) ==
                   0;
        }
    }
    errno = ENODEV;
    return false;
}

// Opening one makes the kernel load its module. udev would have made them.
static void make_device(const char *path, unsigned minor) {
    if (make_parents(path) == 0 && mknod(path, S_IFCHR, makedev(10, minor)) == 0) {
        chmod(path, 0666);
    }
}

// None of this is needed to run commands, so a full disk or a strange image does not stop the boot.
static void offer_kernel_features(void) {
    if (make_parents("/lib/modules/.") == 0) {
        mount("/dev/vdb", "/lib/modules", "ext4", MS_RDONLY, NULL);
    }
    make_device("/dev/fuse", 229);
    make_device("/dev/net/tun", 200);
    // Docker cannot lay its own overlays on the root's.
    if (make_parents("/var/lib/docker/.") == 0) {
        mount("/.glovebox/docker", "/var/lib/docker", NULL, MS_BIND, NULL);
    }
}

void microvm_boot(void) {
    mount_at("devtmpfs", "/dev", "devtmpfs", 0, NULL);
    mount_at("proc", "/proc", "proc", 0, NULL);
    mount_at("sysfs", "/sys", "sysfs", 0, NULL);
    // The first mount is the slow one.
    mount_at("cgroup2", "/sys/fs/cgroup", "cgroup2", 0, "favordynmods");
    require(write_text("/sys/fs/cgroup/cgroup.subtree_control", "+pids"), "turn on the pids controller");
    require(write_text("/sys/bus/virtio/drivers_autoprobe", "0"), "hold back the devices");
    load_modules();
    probe_devices(SHARED_DISKS);
    mount_at("/dev/vda", "/base", "ext4", MS_RDONLY, NULL);
    mount_at("/dev/vdb", "/modules", "ext4", MS_RDONLY, NULL);
    prepare_agent_directory();
    renewal_prepare();
}

// Overlayfs makes and deletes some files as it mounts. Headroom.java explains the directories that give way for them.
static void mount_overlay_root(void) {
    static const char *const headroom[] = {"/disk/headroom1", "/disk/headroom2", "/disk/headroom3", "/disk/headroom4"};
    const size_t count = sizeof headroom / sizeof *headroom;
    struct statfs disk;
    if (statfs("/disk", &disk) == 0 && (disk.f_ffree < count || disk.f_bavail < count)) {
        if (access(headroom[1], F_OK) != 0) {
            rmdir("/disk/lost+found");
            unlink("/disk/upper/etc/sudoers.d/glovebox-trust");
        }
        for (size_t i = 0; i < count; i++) {
            rmdir(headroom[i]);
        }
    }
    mount_at("overlay", "/root", "overlay", 0, "lowerdir=/base,upperdir=/disk/upper,workdir=/disk/work");
    for (size_t i = 0; i < count; i++) {
        mkdir(headroom[i], 0755);
    }
}

void microvm_enter_root(void) {
    probe_devices(INT_MAX);
    mount_at("/dev/vdc", "/disk", "ext4", MS_NOATIME, WRITABLE_OPTIONS);
    mount_overlay_root();
    if (mkdir("/disk/docker", 0710) == 0 || errno == EEXIST) {
        mount("/disk/docker", "/agent/docker", NULL, MS_BIND, NULL);
    }
    mount_at("/agent", "/root/.glovebox", NULL, MS_MOVE, NULL);
    require(chdir("/root") == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0, "switch roots");
    mount_kernel_filesystems();
    offer_kernel_features();
    require(sethostname("sandbox", 7) == 0, "set the host name");
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){65536, 65536}) == 0, "raise the limit on open files");
}

void microvm_answer_probe(void) {
    dprintf(1, "glovebox probe: booted\n");
    tcdrain(1);
    reboot(RB_AUTOBOOT);
    _exit(0);
}
