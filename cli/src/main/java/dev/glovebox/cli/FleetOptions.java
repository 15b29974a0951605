package dev.glovebox.cli;

import dev.glovebox.store.StoreSettings;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings of a node, which a server with both a database and a blob store is. */
final class FleetOptions {
    private static final Duration USUAL_LEASE = Duration.ofSeconds(20);
    private static final Duration SHORTEST_LEASE = Duration.ofSeconds(4);
    private static final Duration LONGEST_LEASE = Duration.ofMinutes(10);

    /** @param peerAddress null for any port of the address from which the database is reached */
    record Chosen(@Nullable ListenAddress peerAddress, long leaseMillis) {}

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
