package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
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
    private static final int UNNAMED = 0x410000;
    private static final int SEEK_DATA = 3;
    private static final int WORKING_DIRECTORY = -100;
    private static final int FOLLOW_LINK = 0x400;
    private static final int PUNCH_HOLE = 3;

    /** What is written to its input is read from its output. */
    record Pipe(Descriptor output, Descriptor input) implements AutoCloseable {
        @Override
        public void close() {
            output.close();
            input.close();
        }
    }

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

    /** An empty file on the directory's filesystem, which goes with its last descriptor unless it is linked. */
    public static Descriptor unnamed(Path directory) throws ErrnoException {
        return open(directory, READ_WRITE | UNNAMED);
    }

    static Pipe pipe() throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment ends = arena.allocate(JAVA_INT, 2);
            Libc.call("make a pipe", "pipe2", ends, CLOSE_ON_EXEC);
            return new Pipe(new Descriptor(ends.getAtIndex(JAVA_INT, 0)), new Descriptor(ends.getAtIndex(JAVA_INT, 1)));
        }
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

    public void link(Path name) throws ErrnoException {
        Libc.call("make " + name, "linkat", WORKING_DIRECTORY, path(), WORKING_DIRECTORY, name, FOLLOW_LINK);
    }

    public void resize(long bytes) throws ErrnoException {
        Libc.call("resize a file", "ftruncate", this, bytes);
    }

    /** Gives every hole in the range blocks of its own, and leaves the data as it is. */
    public void allocate(long position, long bytes) throws ErrnoException {
        Libc.call("hold room on disk", "fallocate", this, 0, position, bytes);
    }

    public void punchHole(long position, long bytes) throws ErrnoException {
        Libc.call("give back room on disk", "fallocate", this, PUNCH_HOLE, position, bytes);
    }

    public void sync() throws ErrnoException {
        Libc.call("sync a file", "fsync", this);
    }

    /** It fails, once, if any write to the filesystem has failed since this was opened. */
    public void syncFilesystem() throws ErrnoException {
        Libc.call("write out a disk", "syncfs", this);
    }

    /** The first position from this one on that is not in a hole, or -1. */
    public long nextData(long position) throws ErrnoException {
        return Libc.callForOffset("find data in a file", "lseek", ErrnoException.ENXIO, this, position, SEEK_DATA);
    }

    /** Returns how many bytes there were. */
    public int read(long position, byte[] into, int count) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment buffer = arena.allocate(count);
            int read = Libc.call("read a file", "pread", this, buffer, count, position);
            MemorySegment.copy(buffer, JAVA_BYTE, 0, into, 0, read);
            return read;
        }
    }

    public void write(long position, byte[] bytes, int from, int count) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment buffer = arena.allocate(count);
            MemorySegment.copy(bytes, from, buffer, JAVA_BYTE, 0, count);
            for (int done = 0; done < count; ) {
                done += Libc.call("write a file", "pwrite", this, buffer.asSlice(done), count - done, position + done);
            }
        }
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
