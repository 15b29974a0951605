package dev.glovebox.sandboxes.agent;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;

/** One message of the agent's protocol: a type byte, a length of four bytes, and that many bytes. */
public record Frame(int type, ByteBuffer payload) {
    public static final int HEADER_BYTES = 5;
    public static final int CHUNK_BYTES = 64 * 1024;

    public static final int STDOUT = 1;
    public static final int STDERR = 2;
    public static final int EXIT = 3;
    static final int OK = 4;
    static final int ERROR = 5;
    public static final int DATA = 6;
    public static final int END = 7;
    public static final int RESIZE = 8;
    static final int SUSPEND = 9;
    static final int CONFIGURE = 16;
    static final int START = 17;
    static final int ATTACH = 18;
    static final int SIGNAL = 19;
    static final int STDIN = 20;
    static final int FILES = 21;
    static final int SHUTDOWN = 22;
    static final int PORT = 23;
    static final int BLOCKS = 24;
    static final int MOUNT = 25;
    static final int SYNC = 26;
    static final int TERMINAL = 27;
    static final int HOLD = 28;
    static final int CARRY_ON = 29;
    static final int ACTIVITY = 30;
    static final int ALONE = 31;
    static final int READ = 32;
    static final int WRITE = 33;
    static final int MKDIR = 34;
    static final int SYMLINK = 35;
    static final int LINK = 36;
    static final int LIST = 37;
    static final int RESUME_WRITE = 38;

    /** Reads a frame that a guest may have written, and so takes nothing on trust. */
    public static Frame read(InputStream in) throws IOException {
        ByteBuffer header = ByteBuffer.wrap(exactly(in, HEADER_BYTES));
        int type = header.get() & 0xff;
        int length = header.getInt();
        if (length < 0 || length > CHUNK_BYTES) {
            throw new ProtocolException("the agent sent a frame of " + Integer.toUnsignedString(length) + " bytes");
        }
        return new Frame(type, ByteBuffer.wrap(exactly(in, length)));
    }

    /** Numbers are big-endian, strings end in NUL, a list starts with its size, and a byte array is the rest. */
    public static Frame of(int type, Object... fields) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (Object field : fields) {
            put(out, field);
        }
        return new Frame(type, ByteBuffer.wrap(out.toByteArray()));
    }

    private static void put(ByteArrayOutputStream out, Object field) {
        switch (field) {
            case Integer number ->
                out.writeBytes(ByteBuffer.allocate(4).putInt(number).array());
            case Long number ->
                out.writeBytes(ByteBuffer.allocate(8).putLong(number).array());
            case Boolean flag -> put(out, flag ? 1 : 0);
            case String text -> out.writeBytes((text + '\0').getBytes(UTF_8));
            case byte[] bytes -> out.writeBytes(bytes);
            case Agent.User user -> List.of(user.uid(), user.gid(), user.name()).forEach(part -> put(out, part));
            case Agent.Block block ->
                List.of(block.path(), block.mode(), block.text()).forEach(part -> put(out, part));
            case List<?> list -> {
                put(out, list.size());
                list.forEach(item -> put(out, item));
            }
            default -> throw new IllegalArgumentException(field.getClass().getName());
        }
    }

    public int length() {
        return payload.limit();
    }

    public ByteBuffer[] encode() {
        return new ByteBuffer[] {
            ByteBuffer.allocate(HEADER_BYTES).put((byte) type).putInt(length()).flip(),
            payload.duplicate().rewind()
        };
    }

    /** Returns the payload if this is the frame that was expected, and throws the agent's error if it is one. */
    public ByteBuffer expect(int expectedType, int expectedLength) throws IOException {
        if (type == ERROR && length() >= 4) {
            throw new GuestError(
                    payload.getInt(0),
                    US_ASCII.decode(payload.slice(4, Math.min(length() - 4, 16)))
                            .toString());
        }
        if (type != expectedType || length() != expectedLength) {
            throw new ProtocolException("the agent sent an unexpected frame");
        }
        return payload;
    }

    private static byte[] exactly(InputStream in, int length) throws IOException {
        byte[] bytes = new byte[length];
        if (in.readNBytes(bytes, 0, length) < length) {
            throw new EOFException("the agent closed the connection");
        }
        return bytes;
    }
}
