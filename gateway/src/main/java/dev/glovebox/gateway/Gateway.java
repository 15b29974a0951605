package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Permissions;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.InstantSource;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The only way out of a sandbox. It knows nothing of sandboxes but the sockets and permissions that it is given. */
public final class Gateway {
    /** Descriptors of sockets in a sandbox's namespace, which become the gateway's to close. */
    public record Sockets(int connections, int datagrams, int packets) {}

    /** What the gateway needs from whoever owns a sandbox. It calls these on a thread that must not wait long. */
    public interface Owner {
        /** If this throws, the traffic that it was about does not pass. */
        void record(NetworkEvent event);

        /** A signed statement of which sandbox this is. Only forwarding rules need one. */
        default CompletableFuture<String> identityToken(String audience) {
            return CompletableFuture.failedFuture(new IllegalStateException("it has no identity"));
        }

        /** Whether the traffic may hold that much more. Only an owner whose guest runs a tenant's code needs to count. */
        default boolean takeMemory(long bytes) {
            return true;
        }

        default void giveBackMemory(long bytes) {}
    }

    private final GatewaySettings settings;
    private final InstantSource clock;
    private final EventLoopGroup loops = new EpollEventLoopGroup(
            Runtime.getRuntime().availableProcessors(), new DefaultThreadFactory("gateway", true));
    private final PrivateRanges privateRanges;
    private final UpstreamDns dns;
    private final UpstreamTls tls;

    /** The rest is left for the API, the agents and the listeners. */
    private final Quota.Pool sockets = new Quota.Pool(
            ManagementFactory.getOperatingSystemMXBean() instanceof com.sun.management.UnixOperatingSystemMXBean system
                    ? system.getMaxFileDescriptorCount() / 2
                    : Checkpoint.MAX_SOCKETS);

    private volatile @Nullable Shutter shutter;

    public Gateway(GatewaySettings settings, InstantSource clock) {
        this.settings = settings;
        this.clock = clock;
        this.privateRanges = new PrivateRanges(settings.openedRanges(), clock);
        this.dns = new UpstreamDns(settings);
        this.tls = new UpstreamTls(settings.authorities());
    }

    /** The operator's own certificate authorities, as PEM, for guests to trust. */
    public String authorities() {
        return settings.authorities();
    }

    /** For links that are attached from now on. The condition is asked at each read, so it must be quick. */
    public void passOnlyWhile(BooleanSupplier condition) {
        shutter = new Shutter(condition);
    }

    public SandboxNetwork attach(Sockets link, Permissions permissions, CertificateAuthority authority, Owner owner) {
        Checkpoint checkpoint = checkpoint(permissions, owner);
        Names names = new Names(checkpoint, dns, settings.proxyResolves());
        Dialer dialer = new Dialer(checkpoint, names, settings, tls);
        return new SandboxNetwork(link, checkpoint, names, dialer, authority);
    }

    /** Makes a request of the server's own, to wherever a sandbox with the permissions could. */
    public Errand.Reply send(Permissions permissions, Errand errand) throws IOException {
        Checkpoint checkpoint = checkpoint(permissions, _ -> {});
        return errand.run(
                checkpoint,
                new Dialer(checkpoint, new Names(checkpoint, dns, settings.proxyResolves()), settings, tls));
    }

    private Checkpoint checkpoint(Permissions permissions, Owner owner) {
        return new Checkpoint(loops.next(), new Firewall(permissions, privateRanges), owner, sockets, shutter, clock);
    }
}
