package dev.glovebox.cli;

import dev.glovebox.store.PostgresAddress;
import dev.glovebox.store.StoreSettings;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings of a node, which a server with both a database and a blob store is. */
final class FleetOptions {
    private static final Duration USUAL_LEASE = Duration.ofSeconds(20);
    private static final Duration SHORTEST_LEASE = Duration.ofSeconds(4);
    private static final Duration LONGEST_LEASE = Duration.ofMinutes(10);

    /** @param peerAddress null for any port of the address from which the database is reached */
    record Chosen(@Nullable ListenAddress peerAddress, long leaseMillis) {
        Duration lease() {
            return Duration.ofMillis(leaseMillis);
        }

        /** Null for a server that is no node. */
        @Nullable
        InetSocketAddress resolve(StoreSettings store) throws IOException {
            PostgresAddress database = store.database();
            if (database == null || !store.isFleet()) {
                return null;
            }
            int port = peerAddress == null ? 0 : peerAddress.port();
            if (peerAddress != null
                    && !InetAddress.getByName(peerAddress.host()).isAnyLocalAddress()) {
                return InetSocketAddress.createUnresolved(peerAddress.host(), port);
            }
            // This only looks the route up, and sends nothing.
            try (DatagramSocket probe = new DatagramSocket()) {
                probe.connect(new InetSocketAddress(database.host(), database.port()));
                return InetSocketAddress.createUnresolved(
                        probe.getLocalAddress().getHostAddress(), port);
            }
        }
    }

    @Option(
            names = "--peer-listen",
            paramLabel = "HOST:PORT",
            description =
                    "Where other nodes reach this one. Default: any port of the address from which it reaches the database.")
    private @Nullable String peerListen;

    @Option(
            names = "--lease",
            paramLabel = "DURATION",
            description = "How long a node may be silent before its sandboxes count as lost. Default: 20s.")
    private Duration lease = USUAL_LEASE;

    Chosen chosen(StoreSettings store) {
        if (lease.compareTo(SHORTEST_LEASE) < 0 || lease.compareTo(LONGEST_LEASE) > 0) {
            throw new IllegalArgumentException("--lease must be from 4s to 10m");
        }
        if (peerListen != null && !store.isFleet()) {
            throw new IllegalArgumentException("--peer-listen is for a node, which needs --database and --blob-store");
        }
        return new Chosen(
                peerListen == null ? null : ListenAddress.parse("--peer-listen", peerListen), lease.toMillis());
    }
}
