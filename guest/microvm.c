#include "microvm.h"

#include "files.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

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

static void install_agent(void) {
    mount_at("tmpfs", "/root/.glovebox", "tmpfs", 0, "mode=755");
    int from = open("/init", O_RDONLY | O_CLOEXEC);
    int to = open("/root/.glovebox/agent", O_WRONLY | O_CREAT | O_CLOEXEC, 0755);
    require(sendfile(to, from, NULL, 1 << 30) > 0, "copy the agent");
    close(from);
    close(to);
    for (int index = 0; index < MAX_DRIVES; index++) {
        char inside[64];
        snprintf(inside, sizeof inside, "/root/.glovebox/drives/%d/.", index);
        require(make_parents(inside) == 0, "make room for drives");
    }
    require(mkdir("/root/.glovebox/docker", 0) == 0, "make room for Docker");
    if (mkdir("/disk/docker", 0710) == 0 || errno == EEXIST) {
        mount("/disk/docker", "/root/.glovebox/docker", NULL, MS_BIND, NULL);
    }
    mount_at("tmpfs", "/root/.glovebox", "tmpfs", MS_REMOUNT | MS_RDONLY, NULL);
}

static void mount_kernel_filesystems(void) {
    const unsigned long plain = MS_NOSUID | MS_NODEV;
    mount_at("proc", "/proc", "proc", plain, NULL);
    mount_at("sysfs", "/sys", "sysfs", plain, NULL);
    mount_at("cgroup2", "/sys/fs/cgroup", "cgroup2", plain, "favordynmods");
    mount_at("devtmpfs", "/dev", "devtmpfs", MS_NOSUID, NULL);
    mount_at("devpts", "/dev/pts", "devpts", MS_NOSUID, "gid=5,mode=620,ptmxmode=666");
    mount_at("tmpfs", "/dev/shm", "tmpfs", plain, "mode=1777");
    require(write_text("/sys/fs/cgroup/cgroup.subtree_control", "+pids"), "turn on the pids controller");
    require(symlink("/proc/self/fd", "/dev/fd") == 0 && symlink("/proc/self/fd/0", "/dev/stdin") == 0 &&
                symlink("/proc/self/fd/1", "/dev/stdout") == 0 && symlink("/proc/self/fd/2", "/dev/stderr") == 0,
            "link the standard streams");
}

bool microvm_mount_disk(const char *serial, const char *target, unsigned long flags, const char *options) {
    for (char letter = 'a'; letter <= 'z'; letter++) {
        char path[32], found[32] = {0};
        snprintf(path, sizeof path, "/sys/block/vd%c/serial", letter);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        bool matches = fd >= 0 && read(fd, found, sizeof found - 1) > 0 && strcmp(found, serial) == 0;
        close_if_open(&fd);
        if (matches) {
            snprintf(path, sizeof path, "/dev/vd%c", letter);
            return mount(path, target, "ext4", flags, options) == 0;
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
        microvm_mount_disk("modules", "/lib/modules", MS_RDONLY, NULL);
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
    load_modules();
    mount_at("/dev/vda", "/base", "ext4", MS_RDONLY, NULL);
    mount_at("/dev/vdb", "/disk", "ext4", MS_NOATIME, "discard,noinit_itable");
    mount_at("overlay", "/root", "overlay", 0, "lowerdir=/base,upperdir=/disk/upper,workdir=/disk/work");
    install_agent();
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
