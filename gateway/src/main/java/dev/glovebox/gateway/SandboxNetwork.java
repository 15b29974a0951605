package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Permissions;
import dev.glovebox.gateway.wire.Syn;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.epoll.EpollDatagramChannel;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.socket.DatagramPacket;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One sandbox's way out. Closing it, or the end of this process, leaves the sandbox with no network. */
public final class SandboxNetwork implements AutoCloseable {
    private static final int MAX_DATAGRAM_BYTES = 65536;
    private static final int MAX_SYN_BYTES = 128;

    private final Checkpoint checkpoint;

    SandboxNetwork(
            Gateway.Sockets link, Checkpoint checkpoint, Names names, Dialer dialer, CertificateAuthority authority) {
        this.checkpoint = checkpoint;
        Channel packets = new EpollDatagramChannel(link.packets());
        Channel datagrams = new EpollDatagramChannel(link.datagrams());
        Channel connections = new EpollServerSocketChannel(link.connections());
        DnsService dns = new DnsService(checkpoint, names);
        Handshakes handshakes =
                new Handshakes(checkpoint, packets, names, dialer, dns, new GuestTls(authority, checkpoint.clock));
        Datagrams udp = new Datagrams(checkpoint, packets, names, dialer, dns);

        packets.config().setRecvByteBufAllocator(new FixedRecvByteBufAllocator(MAX_SYN_BYTES));
        datagrams.config().setRecvByteBufAllocator(new FixedRecvByteBufAllocator(MAX_DATAGRAM_BYTES));
        packets.pipeline()
                .addLast(new Receiver<>(
                        DatagramPacket.class,
                        packet -> Syn.parse(ByteBufUtil.getBytes(packet.content()))
                                .ifPresent(handshakes::decide)));
        datagrams.pipeline().addLast(new Receiver<>(DatagramPacket.class, packet -> udp.receive(packet, datagrams)));
        connections.pipeline().addLast(new Receiver<>(Channel.class, handshakes::accept));
        checkpoint.await(() -> List.of(packets, datagrams, connections).forEach(checkpoint::register));
    }

    /** When this returns, every connection that is no longer allowed has been reset. */
    public void update(Permissions permissions) {
        checkpoint.await(() -> checkpoint.update(permissions));
    }

    /** Whether it has a connection, a UDP flow or a request in progress. */
    public boolean isInUse() {
        return !CompletableFuture.supplyAsync(checkpoint.sockets::isUnused, checkpoint.loop)
                .join();
    }

    @Override
    public void close() {
        checkpoint.await(checkpoint::close);
    }
}
