package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;

/** IPv4 sockets in another network namespace, set up with the options that need root. */
public final class Sockets {
    private static final int AF_INET = 2;
    private static final int SOCK_STREAM = 1;
    private static final int SOCK_DGRAM = 2;
    private static final int SOCK_RAW = 3;
    private static final int SOCK_NONBLOCK = 0x800;
    private static final int SOL_IP = 0;
    private static final int IP_HDRINCL = 3;
    private static final int IP_TRANSPARENT = 19;
    private static final int IP_RECVORIGDSTADDR = 20;
    private static final int SOL_SOCKET = 1;
    private static final int SO_REUSEADDR = 2;
    private static final int SO_ATTACH_FILTER = 26;
    private static final int IPPROTO_TCP = 6;
    private static final long LOAD_MARK = 0xfffff014_00000020L;
    private static final long JUMP_IF_EQUAL = 0x15;
    private static final long RETURN_ALL = 0xffffffff_00000006L;
    private static final long RETURN_NOTHING = 0x06;
    private static final int SOCKADDR_BYTES = 16;
    private static final int BACKLOG = 1024;

    private interface Setup {
        void apply(Descriptor socket, Arena arena) throws IOException;
    }

    private Sockets() {}

    public static Descriptor stream(Descriptor network) throws IOException {
        return Namespaces.openSocket(network, SOCK_STREAM, 0);
    }

    /** It does not see packets that have the mark. */
    public static Descriptor transparentListener(Descriptor network, InetSocketAddress address, int mark)
            throws IOException {
        return open(network, SOCK_STREAM, 0, (socket, arena) -> {
            enable(socket, arena, SOL_SOCKET, SO_REUSEADDR);
            filterByMark(socket, arena, mark, false);
            bindTransparently(socket, arena, address);
            Libc.call("listen", "listen", socket, BACKLOG);
        });
    }

    public static Descriptor transparentDatagrams(Descriptor network, InetSocketAddress address) throws IOException {
        return open(network, SOCK_DGRAM, 0, (socket, arena) -> {
            enable(socket, arena, SOL_IP, IP_RECVORIGDSTADDR);
            bindTransparently(socket, arena, address);
        });
    }

    /** It sees only the packets that have the mark, and sends any packet. */
    public static Descriptor rawTcp(Descriptor network, int mark) throws IOException {
        return open(network, SOCK_RAW, IPPROTO_TCP, (socket, arena) -> {
            enable(socket, arena, SOL_IP, IP_HDRINCL);
            filterByMark(socket, arena, mark, true);
        });
    }

    private static Descriptor open(Descriptor network, int type, int protocol, Setup setup) throws IOException {
        try (Descriptor socket = Namespaces.openSocket(network, type | SOCK_NONBLOCK, protocol);
                Arena arena = Arena.ofConfined()) {
            setup.apply(socket, arena);
            return new Descriptor(socket.release());
        }
    }

    private static void enable(Descriptor socket, Arena arena, int level, int option) throws IOException {
        Libc.call(
                "set a socket's option",
                "setsockopt",
                socket,
                level,
                option,
                arena.allocateFrom(JAVA_INT, 1),
                Integer.BYTES);
    }

    /** A classic BPF program, whose instructions are an operation, two jumps and a constant in eight bytes. */
    private static void filterByMark(Descriptor socket, Arena arena, int mark, boolean passMarked) throws IOException {
        long jumps = passMarked ? 1L << 24 : 1L << 16;
        MemorySegment program = arena.allocateFrom(
                JAVA_LONG, LOAD_MARK, (long) mark << 32 | jumps | JUMP_IF_EQUAL, RETURN_ALL, RETURN_NOTHING);
        // A struct sock_fprog: the number of instructions, and their address.
        MemorySegment filter = arena.allocateFrom(JAVA_LONG, program.byteSize() / Long.BYTES, program.address());
        Libc.call("filter a socket", "setsockopt", socket, SOL_SOCKET, SO_ATTACH_FILTER, filter, filter.byteSize());
    }

    private static void bindTransparently(Descriptor socket, Arena arena, InetSocketAddress address)
            throws IOException {
        enable(socket, arena, SOL_IP, IP_TRANSPARENT);
        // A struct sockaddr_in: the family is little-endian, and the rest big-endian.
        MemorySegment name = arena.allocate(SOCKADDR_BYTES);
        name.asByteBuffer()
                .put((byte) AF_INET)
                .put((byte) 0)
                .putShort((short) address.getPort())
                .put(address.getAddress().getAddress());
        Libc.call("bind the gateway's socket", "bind", socket, name, SOCKADDR_BYTES);
    }
}
