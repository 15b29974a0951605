package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/** Mounts in the calling thread's mount namespace. */
public final class Mounts {
    public static final int READ_ONLY = 1;
    public static final int NO_SETUID = 2;
    public static final int NO_DEVICES = 4;
    public static final int NO_EXECUTION = 8;
    public static final int NO_ACCESS_TIMES = 1024;

    private static final int REMOUNT = 32;
    private static final int BIND = 4096;
    private static final int RECURSIVE = 16384;
    private static final int DETACH = 2;
    private static final int AT_FDCWD = -100;
    private static final int AT_RECURSIVE = 0x8000;
    private static final int SYS_FSOPEN = 430;
    private static final int SYS_FSCONFIG = 431;
    private static final int SYS_FSMOUNT = 432;
    private static final int SYS_MOUNT_SETATTR = 442;
    private static final int CLOSE_ON_EXEC = 1;
    private static final int SET_STRING = 1;
    private static final int CREATE = 6;

    private Mounts() {}

    /** Makes the directory if it is missing. */
    public static void mount(Object source, Path target, String type, int flags, String options) throws IOException {
        Libc.call(
                "mount %s at %s".formatted(type, target),
                "mount",
                source,
                Files.createDirectories(target),
                type,
                flags,
                options);
    }

    /** Makes the file or directory if it is missing. */
    public static void bind(Path source, Path target, int flags) throws IOException {
        if (Files.isDirectory(source)) {
            Files.createDirectories(target);
        } else if (!Files.exists(target)) {
            Files.createDirectories(requireNonNull(target.getParent()));
            Files.createFile(target);
        }
        Libc.call("bind " + source, "mount", source, target, null, BIND, null);
        Libc.call(
                "restrict " + source,
                "mount",
                null,
                target,
                null,
                BIND | REMOUNT | NO_SETUID | NO_DEVICES | flags,
                null);
    }

    /** Binds a directory, and all that is mounted beneath it, read-only. */
    public static void bindTree(Path source, Path target) throws IOException {
        Libc.call("bind " + source, "mount", source, Files.createDirectories(target), null, BIND | RECURSIVE, null);
        try (Arena arena = Arena.ofConfined()) {
            // A whole struct mount_attr, whose first field has the flags to set.
            MemorySegment change = arena.allocateFrom(JAVA_LONG, READ_ONLY | NO_SETUID | NO_DEVICES, 0, 0, 0);
            Libc.call(
                    "restrict " + source,
                    "syscall",
                    SYS_MOUNT_SETATTR,
                    AT_FDCWD,
                    target,
                    AT_RECURSIVE,
                    change,
                    change.byteSize());
        }
    }

    /** Has the kernel load the filesystem's module if need be. */
    public static void requireType(String type) throws ErrnoException {
        openType(type).close();
    }

    /** Opens the top of the filesystem on a device, in whichever namespace it is mounted. A second mount joins the first. */
    public static Descriptor open(Path device, String type) throws ErrnoException {
        String step = "mount " + device;
        try (Descriptor context = openType(type)) {
            Libc.call(step, "syscall", SYS_FSCONFIG, context, SET_STRING, "source", device, 0);
            Libc.call(step, "syscall", SYS_FSCONFIG, context, CREATE, null, null, 0);
            try (Descriptor mount =
                    new Descriptor(Libc.call(step, "syscall", SYS_FSMOUNT, context, CLOSE_ON_EXEC, 0))) {
                return Descriptor.open(mount.path(), Descriptor.READ);
            }
        }
    }

    private static Descriptor openType(String type) throws ErrnoException {
        return new Descriptor(Libc.call("find it in this kernel", "syscall", SYS_FSOPEN, type, CLOSE_ON_EXEC));
    }

    public static void detach(Path target) throws ErrnoException {
        Libc.call("unmount " + target, "umount2", target, DETACH);
    }
}
