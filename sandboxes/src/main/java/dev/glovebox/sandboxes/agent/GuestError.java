package dev.glovebox.sandboxes.agent;

import java.io.IOException;

/** The agent's report of a failed system call. Its message is the host's own wording, never the guest's. */
public final class GuestError extends IOException {
    public static final int ENOENT = 2;
    public static final int ENOTDIR = 20;
    public static final int ENOSPC = 28;
    public static final int ERANGE = 34;
    public static final int ENOSYS = 38;
    public static final int ETIMEDOUT = 110;

    private final int errno;
    private final String step;

    GuestError(int errno, String step) {
        super(describe(errno));
        this.errno = errno;
        this.step = step;
    }

    public int errno() {
        return errno;
    }

    public boolean failedAt(String name) {
        return step.equals(name);
    }

    private static String describe(int errno) {
        return switch (errno) {
            case 1 -> "Operation not permitted";
            case ENOENT -> "No such file or directory";
            case 3 -> "No such process";
            case 5 -> "Input/output error";
            case 6 -> "Not a regular file";
            case 7 -> "Argument list too long";
            case 8 -> "Exec format error";
            case 11 -> "Resource temporarily unavailable";
            case 12 -> "Cannot allocate memory";
            case 13 -> "Permission denied";
            case 17 -> "File exists";
            case ENOTDIR -> "Not a directory";
            case 21 -> "Is a directory";
            case 24 -> "Too many open files";
            case 26 -> "Text file busy";
            case ENOSPC -> "No space left on device";
            case 30 -> "Read-only file system";
            case 36 -> "File name too long";
            case 40 -> "Too many levels of symbolic links";
            default -> "error " + errno;
        };
    }
}
