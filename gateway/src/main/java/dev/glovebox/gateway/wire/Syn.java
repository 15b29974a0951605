package dev.glovebox.gateway.wire;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;

/** A guest's request for a TCP connection, which the kernel has not seen yet. */
public final class Syn {
    private static final int TCP_HEADER_BYTES = 20;
    private static final int FLAGS = 13;
    private static final int FIN_SYN_RST_ACK = 0x17;
    private static final int SYN = 0x02;
    private static final int RST_ACK = 0x14;

    private final InetSocketAddress source;
    private final InetSocketAddress destination;
    private final byte[] header;

    private Syn(InetSocketAddress source, InetSocketAddress destination, byte[] header) {
        this.source = source;
        this.destination = destination;
        this.header = header;
    }

    /** Keeps the TCP header alone, so neither IP options nor early data go any further. */
    public static Optional<Syn> parse(byte[] packet) {
        int start = packet.length == 0 ? 0 : (packet[0] & 0xf) * 4;
        if (start < Packets.HEADER_BYTES || packet.length < start + TCP_HEADER_BYTES) {
            return Optional.empty();
        }
        int end = start + (packet[start + 12] >> 4 & 0xf) * 4;
        if (end < start + TCP_HEADER_BYTES || end > packet.length || (packet[start + FLAGS] & FIN_SYN_RST_ACK) != SYN) {
            return Optional.empty();
        }
        return Optional.of(
                new Syn(end(packet, 12, start), end(packet, 16, start + 2), Arrays.copyOfRange(packet, start, end)));
    }

    public InetSocketAddress source() {
        return source;
    }

    public InetSocketAddress destination() {
        return destination;
    }

    /** The packet that starts the handshake with the gateway's listener. */
    public byte[] admission() {
        return Packets.tcp(source, destination, header);
    }

    /** The packet that makes the guest's {@code connect} fail. */
    public byte[] refusal() {
        ByteBuffer reset = ByteBuffer.allocate(TCP_HEADER_BYTES)
                .putInt(destination.getPort() << 16 | source.getPort())
                .putInt(0)
                .putInt(ByteBuffer.wrap(header).getInt(4) + 1)
                .putInt((TCP_HEADER_BYTES / 4) << 28 | RST_ACK << 16);
        return Packets.tcp(destination, source, reset.array());
    }

    private static InetSocketAddress end(byte[] packet, int address, int port) {
        try {
            return new InetSocketAddress(
                    InetAddress.getByAddress(Arrays.copyOfRange(packet, address, address + 4)),
                    ByteBuffer.wrap(packet).getChar(port));
        } catch (UnknownHostException e) {
            throw new IllegalStateException("four bytes are an address", e);
        }
    }
}
