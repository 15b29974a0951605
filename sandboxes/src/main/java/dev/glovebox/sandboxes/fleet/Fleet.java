package dev.glovebox.sandboxes.fleet;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.BucketTable;
import dev.glovebox.store.Database;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Lease;
import dev.glovebox.store.NodeTable;
import dev.glovebox.store.Outages;
import dev.glovebox.store.StoreUnavailableException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** This server's view of the nodes that share its database. A server that is no node is alone, and none of this costs it anything. */
public final class Fleet {
    private static final Duration CLAIM_PATIENCE = Duration.ofMinutes(15);
    private static final long LONGEST_POLL_MILLIS = 200;

    public interface Claim extends AutoCloseable {
        @Override
        void close();
    }

    private final Database database;
    private final @Nullable Lease lease;
    private final String name;
    private NodeTable.Offer offer = new NodeTable.Offer("", 0, 0, false);

    public Fleet(Database database, @Nullable Lease lease) {
        this.database = database;
        this.lease = lease;
        this.name = lease == null ? NodeTable.LOCAL : lease.node();
    }

    public String name() {
        return name;
    }

    public boolean isAlone() {
        return lease == null;
    }

    /** Those that have not been given up, this one among them, as of a moment ago. */
    public List<NodeTable.Member> members() {
        return lease == null
                ? List.of()
                : lease.members().stream().filter(member -> !member.lost()).toList();
    }

    /** It may have joined just now. */
    public Optional<NodeTable.Member> find(String node) {
        Predicate<NodeTable.Member> listening = member -> member.id().equals(node)
                && !member.lost()
                && !member.offer().address().isEmpty();
        return members().stream()
                .filter(listening)
                .findAny()
                .or(() -> database.nodes().all().stream().filter(listening).findAny());
    }

    /** Whether it has renewed its lease when that was due. */
    public boolean isResponsive(NodeTable.Member member) {
        return lease != null && lease.silenceOf(member).compareTo(member.term().dividedBy(4)) < 0;
    }

    /** @throws Elsewhere if it is another */
    public void requireNode(String node) {
        if (lease != null && !node.equals(name)) {
            throw new Elsewhere(node, true);
        }
    }

    /** The same, unless that node has gone. */
    public void preferNode(String node) {
        if (lease != null && !node.equals(name) && find(node).isPresent()) {
            throw new Elsewhere(node, true);
        }
    }

    public boolean holdsLease() {
        return lease == null || lease.isHeld();
    }

    /** So that a caller need not wait for a database that this node knows to be out of reach. */
    public void requireLease() {
        if (!holdsLease()) {
            throw new ApiException(ErrorCode.STORE_UNAVAILABLE, "the database is unavailable; try again shortly");
        }
    }

    /** Excludes other nodes, and not this one's other threads. */
    public Optional<Claim> tryClaim(String claim) {
        if (lease == null) {
            return Optional.of(() -> {});
        }
        String ticket = Ids.randomHex(8);
        Runnable release = () -> database.claims().release(claim, ticket);
        try {
            return database.claims().take(claim, name, ticket)
                    ? Optional.of(() -> Outages.nowOrLater(release))
                    : Optional.empty();
        } catch (StoreUnavailableException e) {
            Outages.repairAfter(e, release);
            throw e;
        }
    }

    public Claim claim(String claim) {
        long deadline = System.nanoTime() + CLAIM_PATIENCE.toNanos();
        for (long millis = 5; System.nanoTime() - deadline < 0; millis = Math.min(2 * millis, LONGEST_POLL_MILLIS)) {
            Optional<Claim> taken = tryClaim(claim);
            if (taken.isPresent()) {
                return taken.get();
            }
            LockSupport.parkNanos(Duration.ofMillis(millis).toNanos());
        }
        throw new ApiException(ErrorCode.NODE_UNAVAILABLE, "another node is still busy with this; try again shortly");
    }

    /** Does nothing while another node is doing the chore. */
    public void takeTurnAt(String chore, Runnable work) {
        tryClaim(chore).ifPresent(claim -> {
            try (claim) {
                work.run();
            }
        });
    }

    /** Present while the database is older than the bucket, so that nothing there is deleted. */
    public Optional<BucketTable.Times> restoredDatabase() {
        return database.bucket().times().filter(BucketTable.Times::isBucketAhead);
    }

    /** Lets deletion go on, and returns whether it had stopped. */
    public boolean acceptRestore() {
        return database.bucket().acceptRestore();
    }

    public synchronized NodeTable.Offer offer() {
        return offer;
    }

    /** From now on other nodes send it requests. */
    public synchronized void listenAt(String address) {
        set(new NodeTable.Offer(address, offer.guests(), offer.room(), offer.draining()));
    }

    public synchronized void offerRoom(int guests, int room) {
        set(new NodeTable.Offer(offer.address(), guests, offer.draining() ? 0 : room, offer.draining()));
    }

    public synchronized void beginDrain() {
        set(new NodeTable.Offer(offer.address(), offer.guests(), 0, true));
    }

    private void set(NodeTable.Offer next) {
        offer = next;
        if (lease != null) {
            lease.offer(next);
        }
    }
}
