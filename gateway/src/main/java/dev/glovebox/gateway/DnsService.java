package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.Verdict;
import dev.glovebox.gateway.wire.DnsQuestion;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.netty.handler.codec.LengthFieldPrepender;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.xbill.DNS.ARecord;
import org.xbill.DNS.DClass;
import org.xbill.DNS.Name;
import org.xbill.DNS.Rcode;
import org.xbill.DNS.Record;
import org.xbill.DNS.Type;

/** The guest's resolver. A name that is not allowed does not exist, and no other resolver hears of it. */
final class DnsService {
    static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.ofLiteral("198.18.0.1"), 53);
    static final int UDP_BYTES = 512;

    /** Others are answered with nothing: AAAA and HTTPS lead to IPv6 and QUIC, and PTR maps the private network. */
    private static final Set<Integer> PASSED_ON =
            Set.of(Type.CAA, Type.CNAME, Type.MX, Type.NS, Type.SOA, Type.SRV, Type.TXT);

    private static final int TCP_BYTES = 16 * 1024;
    private static final Duration TCP_LIFETIME = Duration.ofSeconds(30);

    private record Reply(int code, List<Record> records) {
        static Reply of(int code) {
            return new Reply(code, List.of());
        }
    }

    private final Checkpoint checkpoint;
    private final Names names;

    DnsService(Checkpoint checkpoint, Names names) {
        this.checkpoint = checkpoint;
        this.names = names;
    }

    /** What is not a query gets no reply. */
    void answer(byte[] query, int maxBytes, Consumer<byte[]> send) {
        boolean withinRate = checkpoint.lookups.take();
        DnsQuestion.parse(query).ifPresent(question -> {
            NetworkEvent.Attempt attempt = new NetworkEvent.Attempt(
                    NetworkEvent.Kind.LOOKUP, Type.string(question.type()), question.name(), null, 0, "");
            if (!withinRate) {
                checkpoint.recordLimit(attempt, checkpoint.lookups.denial());
                send.accept(question.reply(Rcode.REFUSED, List.of(), maxBytes));
                return;
            }
            var _ = decide(question, attempt)
                    .exceptionally(failure -> {
                        checkpoint.recordLimit(attempt, Verdict.deny(Refusal.describe(failure)));
                        return Reply.of(Rcode.SERVFAIL);
                    })
                    .thenAccept(reply -> send.accept(question.reply(reply.code(), reply.records(), maxBytes)));
        });
    }

    void serve(Endpoint guest) {
        Runnable cancel = checkpoint.after(TCP_LIFETIME, guest::abort);
        guest.channel().closeFuture().addListener(_ -> cancel.run());
        guest.decodeWith(
                new LengthFieldBasedFrameDecoder(DnsQuestion.MAX_QUERY_BYTES, 0, 2, 0, 2), new LengthFieldPrepender(2));
        guest.onChange(() -> {
            while (guest.hasRoom() && guest.poll() instanceof ByteBuf frame) {
                byte[] query = ByteBufUtil.getBytes(frame);
                frame.release();
                answer(query, TCP_BYTES, reply -> guest.send(Unpooled.wrappedBuffer(reply)));
            }
            if (guest.hasEnded() || !guest.channel().isActive()) {
                guest.close();
            }
        });
    }

    private CompletableFuture<Reply> decide(DnsQuestion question, NetworkEvent.Attempt attempt) {
        String name = question.name();
        Verdict verdict = name == null
                ? Verdict.deny("not a host name")
                : checkpoint.firewall().lookUp(name);
        if (name == null || !verdict.allowed()) {
            checkpoint.record(attempt, verdict);
            return CompletableFuture.completedFuture(Reply.of(Rcode.NXDOMAIN));
        }
        boolean service = checkpoint.firewall().policy().isService(name);
        if (question.type() == Type.A) {
            return (service
                            ? CompletableFuture.completedFuture(new Names.Found(Rcode.NOERROR, List.of()))
                            : names.resolve(name))
                    .thenApply(found -> addresses(name, found, attempt, verdict));
        }
        if (service || !PASSED_ON.contains(question.type())) {
            return CompletableFuture.completedFuture(Reply.of(Rcode.NOERROR));
        }
        return names.resolve(hostOf(name))
                .thenCompose(found -> otherRecords(name, question.type(), found, attempt, verdict));
    }

    /** The host that a name such as _ldap._tcp.HOST describes, if that may be looked up; otherwise the name itself. */
    private String hostOf(String name) {
        String host = name.replaceFirst("^(.*\\.)?_[^.]*\\.", "");
        return checkpoint.firewall().lookUp(host).allowed() ? host : name;
    }

    /** A host that the guest could never reach has no other records either, since those map the private network. */
    private CompletableFuture<Reply> otherRecords(
            String name, int type, Names.Found host, NetworkEvent.Attempt attempt, Verdict verdict) {
        if (host.code() == Rcode.SERVFAIL) {
            checkpoint.recordFailure(attempt, verdict, Dialer.unresolved(host));
            return CompletableFuture.completedFuture(Reply.of(Rcode.SERVFAIL));
        }
        List<Verdict> denials = host.addresses().stream()
                .flatMap(address -> checkpoint.firewall().denial(address).stream())
                .toList();
        if (!denials.isEmpty() && denials.size() == host.addresses().size()) {
            checkpoint.record(attempt, denials.getFirst());
            return CompletableFuture.completedFuture(Reply.of(Rcode.NXDOMAIN));
        }
        checkpoint.record(attempt, verdict);
        return names.ask(name, type).thenApply(answer -> new Reply(answer.code(), answer.records()));
    }

    /** The guest is not told of addresses that it could never reach. */
    private Reply addresses(String name, Names.Found found, NetworkEvent.Attempt attempt, Verdict verdict) {
        Firewall firewall = checkpoint.firewall();
        List<Inet4Address> usable = found.addresses().stream()
                .filter(address -> firewall.denial(address).isEmpty())
                .toList();
        boolean answeredByRules =
                firewall.policy().rulesFor(name).anyMatch(rule -> !(rule.action() instanceof Action.Transform));
        if (usable.stream().anyMatch(InetAddress::isLoopbackAddress)
                || (usable.isEmpty() && answeredByRules)
                || (found.addresses().isEmpty() && names.proxyResolves())) {
            usable = List.of(names.standInFor(name));
        }
        if (found.addresses().isEmpty() && usable.isEmpty()) {
            checkpoint.recordFailure(attempt, verdict, Dialer.unresolved(found));
            return Reply.of(found.code());
        }
        if (usable.isEmpty()) {
            Inet4Address first = found.addresses().getFirst();
            checkpoint.record(attempt.at(first), firewall.denial(first).orElseThrow());
            return Reply.of(Rcode.NXDOMAIN);
        }
        checkpoint.record(attempt.at(usable.getFirst()), verdict);
        usable.forEach(address -> names.remember(name, address));
        return new Reply(
                Rcode.NOERROR,
                usable.stream()
                        .<Record>map(address ->
                                new ARecord(Name.root, DClass.IN, Names.LONGEST_LIFETIME.toSeconds(), address))
                        .toList());
    }
}
