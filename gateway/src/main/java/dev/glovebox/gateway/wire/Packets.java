package dev.glovebox.gateway.wire;

import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Builds the few IPv4 packets that the gateway sends by hand. The kernel fills in the IP header's checksum. */
public final class Packets {
    static final int TCP = 6;
    static final int HEADER_BYTES = 20;

    private static final int ICMP = 1;
    private static final int UDP = 17;
    private static final int UDP_HEADER_BYTES = 8;
    private static final int FRAGMENT_BYTES = 1480;
    private static final int MORE_FRAGMENTS = 0x2000;
    private static final short PORT_UNREACHABLE = 0x0303;

    private Packets() {}

    /** A datagram, in as many fragments as the link needs. */
    public static List<byte[]> udp(InetSocketAddress from, InetSocketAddress to, ByteBuffer payload) {
        byte[] datagram = udpHeader(from, to, payload.remaining()).put(payload).array();
        int id = ThreadLocalRandom.current().nextInt(1, 1 << 16);
        List<byte[]> fragments = new ArrayList<>();
        for (int offset = 0; offset < datagram.length; offset += FRAGMENT_BYTES) {
            int end = Math.min(offset + FRAGMENT_BYTES, datagram.length);
            byte[] packet = ip(UDP, from, to, Arrays.copyOfRange(datagram, offset, end));
            ByteBuffer.wrap(packet).putInt(4, id << 16 | (end < datagram.length ? MORE_FRAGMENTS : 0) | offset / 8);
            fragments.add(packet);
        }
        return fragments;
    }

    /** Makes the next call on the sender's socket fail, where it would otherwise wait for a reply. */
    public static byte[] udpRefusal(InetSocketAddress sender, InetSocketAddress destination) {
        byte[] quoted =
                ip(UDP, sender, destination, udpHeader(sender, destination, 0).array());
        ByteBuffer message = ByteBuffer.allocate(8 + quoted.length)
                .putShort(PORT_UNREACHABLE)
                .put(8, quoted);
        return ip(
                ICMP,
                destination,
                sender,
                message.putShort(2, checksum(message.array(), 0, 0)).array());
    }

    static byte[] tcp(InetSocketAddress from, InetSocketAddress to, byte[] segment) {
        byte[] packet = ip(TCP, from, to, segment);
        int field = HEADER_BYTES + 16;
        ByteBuffer.wrap(packet).putShort(field, (short) 0);
        // The two addresses, at the end of the IP header, are part of the sum.
        return ByteBuffer.wrap(packet)
                .putShort(field, checksum(packet, 12, TCP + segment.length))
                .array();
    }

    /** With no checksum, which UDP allows and this link does not need. */
    private static ByteBuffer udpHeader(InetSocketAddress from, InetSocketAddress to, int payloadBytes) {
        int length = UDP_HEADER_BYTES + payloadBytes;
        return ByteBuffer.allocate(length)
                .putInt(from.getPort() << 16 | to.getPort())
                .putInt(length << 16);
    }

    private static byte[] ip(int protocol, InetSocketAddress from, InetSocketAddress to, byte[] payload) {
        int length = HEADER_BYTES + payload.length;
        return ByteBuffer.allocate(length)
                .putInt(0x45 << 24 | length)
                .putInt(0)
                .putInt(64 << 24 | protocol << 16)
                .put(from.getAddress().getAddress())
                .put(to.getAddress().getAddress())
                .put(payload)
                .array();
    }

    private static short checksum(byte[] bytes, int from, int initial) {
        int sum = initial;
        for (int i = from; i < bytes.length; i += 2) {
            sum += (bytes[i] & 0xff) << 8 | (bytes[i + 1] & 0xff);
        }
        sum = (sum & 0xffff) + (sum >>> 16);
        return (short) ~(sum + (sum >>> 16));
    }
}
