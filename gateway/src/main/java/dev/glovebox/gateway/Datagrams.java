package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Verdict;
import dev.glovebox.gateway.wire.Packets;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.epoll.EpollDatagramChannel;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.socket.InternetProtocolFamily;
import io.netty.handler.timeout.IdleStateHandler;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.PortUnreachableException;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A sandbox's UDP. A datagram names no server, so only its address can allow it. */
final class Datagrams {
    private static final int MAX_FLOWS = 256;
    private static final int MAX_DATAGRAM_BYTES = 65536;
    private static final int IDLE_SECONDS = 180;
    private static final int QUIC_PORT = 443;

    private record Flow(InetSocketAddress guest, InetSocketAddress destination) {}

    private final Checkpoint checkpoint;
    private final Channel packets;
    private final Names names;
    private final Dialer dialer;
    private final DnsService dns;
    private final SequencedMap<Flow, Channel> flows = new LinkedHashMap<>(16, 0.75f, true);

    Datagrams(Checkpoint checkpoint, Channel packets, Names names, Dialer dialer, DnsService dns) {
        this.checkpoint = checkpoint;
        this.packets = packets;
        this.names = names;
        this.dialer = dialer;
        this.dns = dns;
    }

    void receive(DatagramPacket datagram, Channel socket) {
        Flow flow = new Flow(datagram.sender(), datagram.recipient());
        if (flow.destination().equals(DnsService.ADDRESS)) {
            dns.answer(
                    ByteBufUtil.getBytes(datagram.content()),
                    DnsService.UDP_BYTES,
                    reply -> send(socket, reply, flow.guest()));
            return;
        }
        Channel upstream = flows.containsKey(flow) ? flows.get(flow) : open(flow);
        if (upstream == null) {
            refuse(flow);
        } else if (upstream.isWritable()) {
            upstream.writeAndFlush(datagram.content().retain()).addListener(sent -> {
                if (sent.cause() instanceof PortUnreachableException) {
                    refuse(flow);
                }
            });
        }
    }

    /** Drops it if the socket is full, as a network would. */
    static void send(Channel socket, byte[] bytes, InetSocketAddress to) {
        if (socket.isWritable()) {
            var _ = socket.writeAndFlush(new DatagramPacket(Unpooled.wrappedBuffer(bytes), to));
        }
    }

    private @Nullable Channel open(Flow flow) {
        Inet4Address address = (Inet4Address) flow.destination().getAddress();
        NetworkEvent.Attempt attempt =
                NetworkEvent.Attempt.connection("udp", names.latestNameOf(address), flow.destination());
        if (!checkpoint.connections.take()) {
            checkpoint.recordLimit(attempt, checkpoint.connections.denial());
            return null;
        }
        Function<Firewall, Verdict> check =
                firewall -> decide(firewall, address, flow.destination().getPort());
        Verdict verdict = check.apply(checkpoint.firewall());
        checkpoint.record(attempt, verdict);
        if (!verdict.allowed()) {
            return null;
        }
        if (flows.size() >= MAX_FLOWS) {
            Endpoint.reset(flows.firstEntry().getValue());
        }
        Channel upstream = new EpollDatagramChannel(InternetProtocolFamily.IPv4);
        upstream.config().setRecvByteBufAllocator(new FixedRecvByteBufAllocator(MAX_DATAGRAM_BYTES));
        upstream.pipeline().addLast(new IdleStateHandler(0, 0, IDLE_SECONDS), new Replies(flow));
        checkpoint.register(upstream);
        if (!checkpoint.takeSocket()) {
            Endpoint.reset(upstream);
            checkpoint.recordLimit(attempt, Checkpoint.TOO_MANY);
            return null;
        }
        flows.put(flow, upstream);
        upstream.closeFuture().addListener(_ -> {
            flows.remove(flow);
            checkpoint.giveBackSocket();
        });
        checkpoint.watch(upstream, () -> attempt, check, () -> Endpoint.reset(upstream));
        // Connected, so that only the destination can answer.
        return upstream.connect(flow.destination())
                        .addListener(ChannelFutureListener.CLOSE_ON_FAILURE)
                        .isSuccess()
                ? upstream
                : null;
    }

    private Verdict decide(Firewall firewall, Inet4Address address, int port) {
        Verdict verdict = firewall.connect(null, address);
        if (!verdict.allowed()) {
            return verdict;
        }
        if (firewall.inspects(address)
                && (port == QUIC_PORT || names.namesOf(address).stream().anyMatch(firewall::hasRules))) {
            return Verdict.deny("rules, which QUIC would go round");
        }
        return dialer.isProxied(address) ? Verdict.deny("the upstream proxy, which carries no UDP") : verdict;
    }

    private void refuse(Flow flow) {
        send(packets, Packets.udpRefusal(flow.guest(), flow.destination()), flow.guest());
    }

    private final class Replies extends SimpleChannelInboundHandler<DatagramPacket> {
        private final Flow flow;

        Replies(Flow flow) {
            this.flow = flow;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, DatagramPacket reply) {
            Packets.udp(flow.destination(), flow.guest(), reply.content().nioBuffer())
                    .forEach(packet -> send(packets, packet, flow.guest()));
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object idle) {
            Endpoint.reset(context.channel());
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            refuse(flow);
        }
    }
}
