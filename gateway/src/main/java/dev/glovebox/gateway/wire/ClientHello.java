package dev.glovebox.gateway.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.gateway.policy.HostNames;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Finds the server name in a TLS hello, which may be spread over any number of records. */
final class ClientHello {
    static final byte HANDSHAKE = 22;

    private static final int RECORD_HEADER_BYTES = 5;
    private static final int MAX_RECORD_BYTES = 1 << 14;
    private static final int MESSAGE_HEADER_BYTES = 4;
    private static final int CLIENT_HELLO = 1;
    private static final int VERSION_AND_RANDOM_BYTES = 34;
    private static final int SERVER_NAME = 0;
    private static final int HOST_NAME = 0;

    private ClientHello() {}

    static Greeting parse(ByteBuffer records) {
        ByteBuffer message = ByteBuffer.allocate(records.remaining());
        while (records.remaining() >= RECORD_HEADER_BYTES) {
            boolean handshake = records.get() == HANDSHAKE && records.getShort() >> 8 == 3;
            int length = handshake ? (int) records.getChar() : 0;
            if (length == 0 || length > MAX_RECORD_BYTES) {
                return new Greeting.Other();
            }
            if (length > records.remaining()) {
                break;
            }
            message.put(take(records, length));
            if (message.get(0) != CLIENT_HELLO) {
                return new Greeting.Other();
            }
            if (message.position() >= MESSAGE_HEADER_BYTES) {
                int size = message.getInt(0) & 0xffffff;
                if (message.position() >= MESSAGE_HEADER_BYTES + size) {
                    return body(message.slice(MESSAGE_HEADER_BYTES, size));
                }
            }
        }
        return new Greeting.Incomplete();
    }

    /** A hello with two names is not TLS: the gateway and the server might each take a different one. */
    private static Greeting body(ByteBuffer hello) {
        List<String> names = new ArrayList<>();
        try {
            take(hello, VERSION_AND_RANDOM_BYTES);
            take(hello, hello.get() & 0xff);
            take(hello, hello.getChar());
            take(hello, hello.get() & 0xff);
            ByteBuffer extensions = take(hello, hello.hasRemaining() ? (int) hello.getChar() : 0);
            while (extensions.hasRemaining()) {
                int type = extensions.getChar();
                ByteBuffer extension = take(extensions, extensions.getChar());
                if (type == SERVER_NAME) {
                    ByteBuffer list = take(extension, extension.getChar());
                    boolean isHost = list.get() == HOST_NAME;
                    names.add(ISO_8859_1.decode(take(list, list.getChar())).toString());
                    if (!isHost || list.hasRemaining() || extension.hasRemaining()) {
                        return new Greeting.Other();
                    }
                }
            }
        } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
            return new Greeting.Other();
        }
        return names.size() > 1 || hello.hasRemaining()
                ? new Greeting.Other()
                : new Greeting.Tls(
                        names.stream().findFirst().flatMap(HostNames::normal).orElse(null));
    }

    private static ByteBuffer take(ByteBuffer from, int length) {
        ByteBuffer part = from.slice(from.position(), length);
        from.position(from.position() + length);
        return part;
    }
}
