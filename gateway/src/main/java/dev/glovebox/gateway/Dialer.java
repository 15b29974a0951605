package dev.glovebox.gateway;

import static java.util.Objects.requireNonNull;

import dev.glovebox.gateway.policy.HostNames;
import dev.glovebox.gateway.policy.Verdict;
import io.netty.channel.Channel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.socket.InternetProtocolFamily;
import io.netty.handler.proxy.HttpProxyHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.ClosedChannelException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.xbill.DNS.Rcode;

/** Makes the gateway's own connections. It connects only to an address that it has just had checked. */
final class Dialer {
    private static final int CONNECT_MILLIS = 15_000;
    private static final int ADDRESSES_TRIED = 3;

    interface Check {
        /** @param address null if only the upstream proxy will learn it */
        Verdict of(Firewall firewall, @Nullable Inet4Address address);
    }

    record Dialled(Endpoint endpoint, @Nullable Inet4Address address, Verdict verdict) {}

    private final Checkpoint checkpoint;
    private final Names names;
    private final GatewaySettings settings;
    private final UpstreamTls tls;

    Dialer(Checkpoint checkpoint, Names names, GatewaySettings settings, UpstreamTls tls) {
        this.checkpoint = checkpoint;
        this.names = names;
        this.settings = settings;
        this.tls = tls;
    }

    boolean isProxied(Inet4Address address) {
        return settings.proxyFor(address) != null;
    }

    CompletableFuture<Dialled> dial(Inet4Address address, int port, Check check) {
        return connect(null, address, port, check);
    }

    /** @param host a name that may be looked up, or an address */
    CompletableFuture<Dialled> dial(String host, int port, Check check) {
        if (HostNames.normal(host).isEmpty()) {
            return dial(Inet4Address.ofLiteral(host), port, check);
        }
        return names.resolve(host).thenCompose(found -> {
            if (found.addresses().isEmpty()) {
                return names.proxyResolves()
                        ? connect(host, null, port, check)
                        : CompletableFuture.failedFuture(unresolved(found));
            }
            List<Inet4Address> allowed = found.addresses().stream()
                    .filter(address -> check.of(checkpoint.firewall(), address).allowed())
                    .limit(ADDRESSES_TRIED)
                    .toList();
            // If none is allowed, the first gives the refusal.
            CompletableFuture<Dialled> attempt =
                    connect(host, (allowed.isEmpty() ? found.addresses() : allowed).getFirst(), port, check);
            for (Inet4Address next : allowed.stream().skip(1).toList()) {
                attempt = attempt.exceptionallyCompose(_ -> connect(host, next, port, check));
            }
            return attempt;
        });
    }

    /** Starts TLS, and fails unless the certificate is good for the host. */
    CompletableFuture<Dialled> secure(Dialled dialled, String host, int port, boolean offersHttp2) {
        Endpoint endpoint = dialled.endpoint();
        return tls.context(offersHttp2)
                .thenComposeAsync(
                        context -> {
                            SslHandler handler = UpstreamTls.handler(context, endpoint.channel(), host, port);
                            if (!endpoint.channel().isActive()) {
                                return CompletableFuture.failedFuture(new ClosedChannelException());
                            }
                            endpoint.decodeWith(handler);
                            return completion(handler.handshakeFuture()).thenApply(_ -> dialled);
                        },
                        checkpoint.loop)
                .whenCompleteAsync(
                        (_, failure) -> {
                            if (failure != null) {
                                endpoint.abort();
                            }
                        },
                        checkpoint.loop);
    }

    static UnknownHostException unresolved(Names.Found found) {
        return new UnknownHostException(
                found.code() == Rcode.SERVFAIL ? "the resolver did not answer" : "the name has no IPv4 address");
    }

    static CompletableFuture<Boolean> completion(Future<?> future) {
        CompletableFuture<Boolean> result = new CompletableFuture<>();
        future.addListener(done -> {
            var _ = done.isSuccess() ? result.complete(true) : result.completeExceptionally(done.cause());
        });
        return result;
    }

    private CompletableFuture<Dialled> connect(
            @Nullable String name, @Nullable Inet4Address address, int port, Check check) {
        GatewaySettings.Proxy proxy = settings.proxyFor(address);
        if (proxy == null) {
            return connect(new InetSocketAddress(address, port), null, address, check);
        }
        InetSocketAddress target = name != null && proxy.byName()
                ? InetSocketAddress.createUnresolved(name, port)
                : InetSocketAddress.createUnresolved(requireNonNull(address).getHostAddress(), port);
        return proxyAddress(proxy)
                .thenCompose(at -> connect(
                        target,
                        proxy.user().isEmpty()
                                ? new HttpProxyHandler(at)
                                : new HttpProxyHandler(at, proxy.user(), proxy.password()),
                        address,
                        check));
    }

    private CompletableFuture<InetSocketAddress> proxyAddress(GatewaySettings.Proxy proxy) {
        if (HostNames.normal(proxy.host()).isEmpty()) {
            return CompletableFuture.completedFuture(
                    new InetSocketAddress(InetAddress.ofLiteral(proxy.host()), proxy.port()));
        }
        return names.resolve(proxy.host())
                .thenCompose(found -> found.addresses().isEmpty()
                        ? CompletableFuture.failedFuture(
                                new UnknownHostException("the upstream proxy's name has no address"))
                        : CompletableFuture.completedFuture(
                                new InetSocketAddress(found.addresses().getFirst(), proxy.port())));
    }

    private CompletableFuture<Dialled> connect(
            InetSocketAddress target, @Nullable HttpProxyHandler proxy, @Nullable Inet4Address address, Check check) {
        Verdict before = check.of(checkpoint.firewall(), address);
        if (!before.allowed()) {
            return CompletableFuture.failedFuture(new Refusal(before, address));
        }
        Channel channel = new EpollSocketChannel(InternetProtocolFamily.IPv4);
        channel.config().setConnectTimeoutMillis(CONNECT_MILLIS);
        if (proxy != null) {
            proxy.setConnectTimeoutMillis(CONNECT_MILLIS);
            channel.pipeline().addLast(proxy);
        }
        Endpoint endpoint = Endpoint.of(channel, checkpoint);
        checkpoint.register(channel);
        if (!checkpoint.takeSocket()) {
            endpoint.abort();
            return CompletableFuture.failedFuture(new Refusal(Checkpoint.TOO_MANY, address));
        }
        channel.closeFuture().addListener(_ -> checkpoint.giveBackSocket());
        return completion(channel.connect(target))
                .thenCompose(connected -> proxy == null
                        ? CompletableFuture.completedFuture(connected)
                        : completion(proxy.connectFuture()))
                .thenApply(_ -> {
                    // The policy may have changed meanwhile.
                    Verdict verdict = check.of(checkpoint.firewall(), address);
                    if (!verdict.allowed()) {
                        throw new Refusal(verdict, address);
                    }
                    return new Dialled(endpoint, address, verdict);
                })
                .whenComplete((_, failure) -> {
                    if (failure != null) {
                        endpoint.abort();
                    }
                });
    }
}
