package dev.glovebox.gateway;

import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.xbill.DNS.ARecord;
import org.xbill.DNS.DClass;
import org.xbill.DNS.ExtendedResolver;
import org.xbill.DNS.Message;
import org.xbill.DNS.Name;
import org.xbill.DNS.Rcode;
import org.xbill.DNS.Record;
import org.xbill.DNS.Resolver;
import org.xbill.DNS.Section;
import org.xbill.DNS.SimpleResolver;
import org.xbill.DNS.Type;

/** Asks the operator's resolvers. */
final class UpstreamDns {
    private static final Duration EACH_PATIENCE = Duration.ofSeconds(2);
    private static final Duration PATIENCE = Duration.ofSeconds(6);
    private static final int MAX_RECORDS = 32;
    private static final int HOSTS_TTL = 30;

    /** @param records only those of the type that was asked for: aliases have been followed */
    record Answer(int code, List<Record> records) {
        List<Inet4Address> addresses() {
            return records.stream()
                    .map(record -> (Inet4Address) ((ARecord) record).getAddress())
                    .toList();
        }
    }

    private final Map<String, String> hosts;
    private final Resolver resolver;

    UpstreamDns(GatewaySettings settings) {
        this.hosts = settings.hosts();
        this.resolver = new ExtendedResolver(settings.resolvers().stream()
                .<Resolver>map(given -> {
                    Resolver one = new SimpleResolver(
                            new InetSocketAddress(InetAddress.ofLiteral(given.address()), given.port()));
                    one.setTimeout(EACH_PATIENCE);
                    return one;
                })
                .toList());
        resolver.setTimeout(PATIENCE);
    }

    /** It never fails: a resolver that does not answer gives SERVFAIL. */
    CompletableFuture<Answer> ask(String name, int type) {
        Name absolute = Name.fromConstantString(name + ".");
        String listed = name.equals("localhost") ? "127.0.0.1" : hosts.get(name);
        if (listed != null) {
            return CompletableFuture.completedFuture(new Answer(
                    Rcode.NOERROR,
                    type == Type.A
                            ? List.of(new ARecord(absolute, DClass.IN, HOSTS_TTL, InetAddress.ofLiteral(listed)))
                            : List.of()));
        }
        return CompletableFuture.completedFuture(Message.newQuery(Record.newRecord(absolute, type, DClass.IN)))
                .thenCompose(resolver::sendAsync)
                .thenApply(reply -> new Answer(
                        reply.getRcode() == Rcode.NOERROR || reply.getRcode() == Rcode.NXDOMAIN
                                ? reply.getRcode()
                                : Rcode.SERVFAIL,
                        reply.getSection(Section.ANSWER).stream()
                                .filter(record -> record.getType() == type && record.getDClass() == DClass.IN)
                                .limit(MAX_RECORDS)
                                .toList()))
                .orTimeout(PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                .exceptionally(_ -> new Answer(Rcode.SERVFAIL, List.of()));
    }
}
