package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** One end of a Unix socket pair that keeps message boundaries and carries descriptors. */
public final class MessageSocket implements AutoCloseable {
    private static final int MAX_MESSAGE_BYTES = 64 * 1024;
    private static final int AF_UNIX = 1;
    private static final int SOCK_SEQPACKET = 5;
    private static final int SOL_SOCKET = 1;
    private static final int SCM_RIGHTS = 1;
    private static final int MSG_NOSIGNAL = 0x4000;
    private static final int MSG_CMSG_CLOEXEC = 0x40000000;
    private static final int SHUT_RDWR = 2;
    private static final int CONTROL_LENGTH = 20;

    public record Pair(MessageSocket near, Descriptor far) {}

    @SuppressWarnings("ArrayRecordComponent")
    public record Message(byte[] bytes, @Nullable Descriptor descriptor) {}

    private final Descriptor socket;
    private final MemorySegment inbox = Arena.ofAuto().allocate(MAX_MESSAGE_BYTES);

    public MessageSocket(Descriptor socket) {
        this.socket = socket;
    }

    public static Pair pair() throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment ends = arena.allocate(JAVA_INT, 2);
            Libc.call("make a socket pair", "socketpair", AF_UNIX, SOCK_SEQPACKET | Descriptor.CLOSE_ON_EXEC, 0, ends);
            return new Pair(
                    new MessageSocket(new Descriptor(ends.get(JAVA_INT, 0))), new Descriptor(ends.get(JAVA_INT, 4)));
        }
    }

    public void send(byte[] bytes, @Nullable Descriptor descriptor) throws IOException {
        if (bytes.length > MAX_MESSAGE_BYTES) {
            throw new IOException("a message may have at most " + MAX_MESSAGE_BYTES + " bytes");
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment control = MemorySegment.NULL;
            if (descriptor != null) {
                control =
                        arena.allocateFrom(JAVA_INT, CONTROL_LENGTH, 0, SOL_SOCKET, SCM_RIGHTS, descriptor.number(), 0);
            }
            Libc.call(
                    "send a message",
                    "sendmsg",
                    socket,
                    header(arena, arena.allocateFrom(JAVA_BYTE, bytes), control),
                    MSG_NOSIGNAL);
        }
    }

    /**
     * For one thread at a time. Returns null when the other end has closed.
     *
     * @param withDescriptor if false, the kernel discards any descriptor that was sent
     */
    public @Nullable Message receive(boolean withDescriptor) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment control = withDescriptor ? arena.allocate(JAVA_INT, 6) : MemorySegment.NULL;
            int length =
                    Libc.call("receive a message", "recvmsg", socket, header(arena, inbox, control), MSG_CMSG_CLOEXEC);
            if (length == 0) {
                return null;
            }
            boolean carried = withDescriptor && control.get(JAVA_INT, 0) == CONTROL_LENGTH;
            return new Message(
                    inbox.asSlice(0, length).toArray(JAVA_BYTE),
                    carried ? new Descriptor(control.get(JAVA_INT, 16)) : null);
        }
    }

    /** Unlike closing, this reaches the other end also while a thread is receiving. */
    public void shutDown() throws ErrnoException {
        Libc.call("shut a socket down", "shutdown", socket, SHUT_RDWR);
    }

    /** A struct msghdr with one buffer. */
    private static MemorySegment header(Arena arena, MemorySegment data, MemorySegment control) {
        MemorySegment vector = arena.allocateFrom(JAVA_LONG, data.address(), data.byteSize());
        return arena.allocateFrom(JAVA_LONG, 0, 0, vector.address(), 1, control.address(), control.byteSize(), 0);
    }

    @Override
    public void close() {
        socket.close();
    }
}
