package dev.glovebox.machine.drivers;

import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.LinkSocket;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Namespaces;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.linux.Sockets;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Wires up the calling thread's network namespace, in which a guest's link ends. It has no uplink: a packet can go
 * only to the gateway's sockets, and with no gateway it is refused.
 *
 * <p>A guest's SYN is marked, which hides it from the listener and shows it to the gateway's raw socket. So a connection
 * that is denied, or that its destination refuses, fails in the guest's {@code connect}. The gateway sends the SYNs that
 * it admits back in, unmarked, through the loopback device.
 *
 * <p>Every guest has the same addresses, so that saved memory fits any link. They are from the range that RFC 2544 sets aside. guest/network.c has the other ends.
 */
public final class LinkNamespace {
    private static final int GATEWAY_PORT = 53;
    private static final int HELD_SYN_MARK = 1;

    static final String GUEST_MAC = "02:00:00:00:00:02";
    static final String AGENT_MAC = "02:00:00:00:00:06";

    private static final String GUEST_ADDRESS = "198.18.0.2";
    private static final String PRIVATE_AGENT_ADDRESS = "198.18.0.6";

    private static final String GATEWAY_END = """
            address add 198.18.0.1/30 dev link0
            neighbour add 198.18.0.2 lladdr 02:00:00:00:00:02 dev link0 nud permanent
            route add local default dev lo table main
            """;
    private static final String VETH = """
            link add link0 address 02:00:00:00:00:01 type veth peer name eth0 address 02:00:00:00:00:02
            link set lo up
            link set link0 up
            link set eth0 up
            address add 198.18.0.2/30 dev eth0
            route add default via 198.18.0.1
            neighbour add 198.18.0.1 lladdr 02:00:00:00:00:01 dev eth0 nud permanent
            """;
    private static final String TAPS = """
            link set lo up
            link set link0 address 02:00:00:00:00:01 up
            link set link1 address 02:00:00:00:00:05 up
            address add 198.18.0.5/30 dev link1
            neighbour add 198.18.0.6 lladdr 02:00:00:00:00:06 dev link1 nud permanent
            """;
    private static final String FIREWALL = """
            table inet glovebox {
                chain arriving {
                    type filter hook prerouting priority filter; policy drop;
                    iifname "eth0" drop
                    ip daddr { 198.18.0.1, 198.18.0.5 } tcp sport 26661 tcp flags & (syn | ack) != syn accept
                iifname "lo" tcp flags & syn == syn tproxy ip to 198.18.0.1:53 accept
                iifname "link0" tcp flags & syn == syn meta mark set 1
                iifname "link0" ip saddr 198.18.0.2 meta l4proto { tcp, udp } tproxy ip to 198.18.0.1:53 accept
                    meta l4proto tcp reject with tcp reset
                    reject
                }
            }
            """;

    public record Bytes(long toGuest, long fromGuest) {}

    private LinkNamespace() {}

    public static String agentAddress(Isolation isolation) {
        return isolation.isMicroVm() ? PRIVATE_AGENT_ADDRESS : GUEST_ADDRESS;
    }

    /**
     * For gVisor, with the firewall. Both ends of the veth pair stay here. runsc takes over every interface that has an address, so the
     * host's end gets its own only in {@link #claimVeth}.
     */
    public static <T> T createVeth(Stage.Task<T> meanwhile) throws IOException {
        tune();
        try (Program.Running links = Program.of("ip", "-batch", "-").begin(VETH);
                Program.Running firewall = Program.of("nft", "-f", "-").begin(FIREWALL)) {
            T result = meanwhile.run();
            links.await();
            firewall.await();
            return result;
        }
    }

    static void claimVeth() throws IOException {
        ip(GATEWAY_END);
    }

    /** For a microVM: link0 carries the guest's traffic, and link1 the agent's. */
    static void createTaps(int owner) throws IOException {
        tune();
        String create = " mode tap vnet_hdr user " + owner + "\n";
        ip("tuntap add link0" + create + "tuntap add link1" + create + TAPS + GATEWAY_END);
    }

    static void raiseFirewall() throws IOException {
        Program.of("nft", "-f", "-").run(FIREWALL);
    }

    /** Opens one of the gateway's sockets in a namespace that was wired up here. */
    public static Descriptor openSocket(Descriptor network, LinkSocket kind) throws IOException {
        InetSocketAddress address = new InetSocketAddress(InetAddress.ofLiteral("198.18.0.1"), GATEWAY_PORT);
        return switch (kind) {
            case CONNECTIONS -> Sockets.transparentListener(network, address, HELD_SYN_MARK);
            case DATAGRAMS -> Sockets.transparentDatagrams(network, address);
            case PACKETS -> Sockets.rawTcp(network, HELD_SYN_MARK);
        };
    }

    /** As the host's ends of the links have counted them. */
    public static Bytes bytes(Descriptor network) throws IOException {
        List<String[]> links =
                Namespaces.within(network, () -> Files.readAllLines(Path.of("/proc/thread-self/net/dev"))).stream()
                        .map(line -> line.strip().split("[:\\s]+", -1))
                        .filter(fields -> fields[0].matches("link\\d"))
                        .toList();
        return new Bytes(
                links.stream().mapToLong(fields -> Long.parseLong(fields[9])).sum(),
                links.stream().mapToLong(fields -> Long.parseLong(fields[1])).sum());
    }

    private static void tune() throws IOException {
        Path settings = Path.of("/proc/sys/net");
        Files.writeString(settings.resolve("ipv4/ip_forward"), "0");
        Files.writeString(settings.resolve("ipv4/icmp_ratemask"), "0");
        // Each operation on the agent is a connection.
        Files.writeString(settings.resolve("ipv4/tcp_tw_reuse"), "1");
        if (Files.exists(settings.resolve("ipv6"))) {
            Files.writeString(settings.resolve("ipv6/conf/default/disable_ipv6"), "1");
        }
    }

    private static void ip(String commands) throws IOException {
        Program.of("ip", "-batch", "-").run(commands);
    }
}
