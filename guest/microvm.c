#include "microvm.h"

#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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

void microvm_boot(void) {
    mount_at("devtmpfs", "/dev", "devtmpfs", 0, NULL);
    load_modules();
    mount_at("/dev/vda", "/base", "ext4", MS_RDONLY, NULL);
    mount_at("/dev/vdb", "/disk", "ext4", MS_NOATIME, "discard,noinit_itable");
    mount_at("overlay", "/root", "overlay", 0, "lowerdir=/base,upperdir=/disk/upper,workdir=/disk/work");
    install_agent();
    require(chdir("/root") == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0, "switch roots");
    mount_kernel_filesystems();
    require(sethostname("sandbox", 7) == 0, "set the host name");
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){65536, 65536}) == 0, "raise the limit on open files");
}

void microvm_answer_probe(void) {
    dprintf(1, "glovebox probe: booted\n");
    tcdrain(1);
    reboot(RB_AUTOBOOT);
    _exit(0);
}
