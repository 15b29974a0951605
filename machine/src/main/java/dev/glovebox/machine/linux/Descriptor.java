package dev.glovebox.machine.linux;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;

/** An open file descriptor. Closing twice is harmless. */
public final class Descriptor implements AutoCloseable {
    public static final int READ = 0;
    public static final int READ_WRITE = 2;
    public static final int CREATE = 0x40;
    public static final int APPEND = 0x400;

    static final int CLOSE_ON_EXEC = 0x80000;
    private static final int LOCK_EXCLUSIVE = 2;
    private static final int LOCK_WITHOUT_WAITING = 4;
    private static final int NOT_NEEDED = 4;
    private static final long FICLONE = 0x40049409L;

    private final AtomicInteger number;

    public Descriptor(int number) {
        this.number = new AtomicInteger(number);
    }

    public static Descriptor open(Path path, int flags) throws ErrnoException {
        return new Descriptor(Libc.call("open " + path, "open", path, flags | CLOSE_ON_EXEC, 0600));
    }

    /** An anonymous file with the given content, positioned at its start. */
    public static Descriptor holding(byte[] content) throws IOException {
        Descriptor file = new Descriptor(Libc.call("make a file in memory", "memfd_create", "glovebox", 1));
        Files.write(file.path(), content);
        return file;
    }

    int number() {
        return number.get();
    }

    /** A name by which this process reaches the file, wherever it is mounted. */
    public Path path() {
        return Path.of("/proc/self/fd/" + number());
    }

    /** The lock lasts while any copy of this descriptor does, in any process or loop device. */
    public boolean tryLock() throws ErrnoException {
        try {
            Libc.call("lock a file", "flock", this, LOCK_EXCLUSIVE | LOCK_WITHOUT_WAITING);
            return true;
        } catch (ErrnoException e) {
            if (e.errno() == ErrnoException.EAGAIN) {
                return false;
            }
            throw e;
        }
    }

    public void lock() throws ErrnoException {
        Libc.call("lock a file", "flock", this, LOCK_EXCLUSIVE);
    }

    /** Makes this file share all of the source's blocks. */
    public void cloneFrom(Descriptor source) throws ErrnoException {
        Libc.call("clone a disk", "ioctl", this, FICLONE, source);
    }

    /** Frees the file's clean pages. */
    public void dropCache() throws ErrnoException {
        Libc.callForError("drop a file's cache", "posix_fadvise", this, 0, 0, NOT_NEEDED);
    }

    /** Java cannot wrap a socket that it did not make, so this puts a copy in the place of one that it did. */
    public SocketChannel duplicateAsSocketChannel() throws IOException {
        SocketChannel channel = SocketChannel.open(StandardProtocolFamily.INET);
        try {
            Object target =
                    Class.forName("sun.nio.ch.SelChImpl").getMethod("getFDVal").invoke(channel);
            Libc.call("adopt a socket", "dup3", this, target, CLOSE_ON_EXEC);
            return channel;
        } catch (ReflectiveOperationException | IOException e) {
            channel.close();
            throw new IOException("cannot adopt a socket", e);
        }
    }

    /** Gives the number to a new owner, who closes it. */
    public int release() {
        return number.getAndSet(-1);
    }

    @Override
    public void close() {
        int closing = number.getAndSet(-1);
        if (closing >= 0) {
            Libc.callUnchecked("close", closing);
        }
    }
}
