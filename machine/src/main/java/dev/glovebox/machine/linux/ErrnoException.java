package dev.glovebox.machine.linux;

import java.io.IOException;

/** A failed system call. */
public final class ErrnoException extends IOException {
    static final int EINTR = 4;
    static final int ENXIO = 6;
    static final int EAGAIN = 11;
    static final int EBUSY = 16;
    public static final int ENOSPC = 28;

    private final int errno;

    ErrnoException(String step, int errno, String description) {
        super("cannot " + step + ": " + description);
        this.errno = errno;
    }

    public int errno() {
        return errno;
    }
}
