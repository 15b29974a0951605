package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.postgresql.ds.PGSimpleDataSource;

/**
 * A node's right to own sandboxes, which it renews on a connection of its own.
 *
 * <p>No two clocks are compared. A node counts its lease as held for three quarters of the term from when it sent a
 * renewal that succeeded. Another counts it as overdue after watching it stand still for a whole term, all the while
 * renewing its own. So a node has always let go before it is given up, and an outage of the database costs no node.
 *
 * <p>Every other connection of the node bears the lease's epoch, and opens only while that is not lost. Whoever gives a
 * node up ends them all, which fences each statement without a check in any.
 *
 * <p>A node whose row is more than a term older than its last renewal is on a restored database, which knows other
 * sessions than it has. It counts as lost.
 */
public final class Lease implements AutoCloseable {
    private static final String FILE = "node.id";
    private static final String EXPIRY_FILE = "node.expiry";
    private static final int RENEWALS_PER_TERM = 10;
    private static final String EXPIRY = "(extract(epoch FROM clock_timestamp()) * 1000)::BIGINT + ?";

    private record Sighting(NodeTable.Member member, long sinceNanos) {}

    private final PGSimpleDataSource source;
    private final Path file;
    private final Duration term;
    private final int epoch = new SecureRandom().nextInt(Integer.MAX_VALUE);
    private final String node;
    private final boolean fresh;
    private final Runnable onEvicted;
    private final Semaphore hurry = new Semaphore(0);
    private volatile NodeTable.Offer offer = NodeTable.Offer.NONE;
    private volatile Map<String, Sighting> sightings = Map.of();
    private volatile long renewedNanos = System.nanoTime();
    private volatile long watchedNanos = renewedNanos;
    /** By the database's clock; 0 before the first renewal. */
    private volatile long expiresAt;

    private volatile boolean closed;
    private volatile Runnable onLapse = () -> {};

    /** @param founder whether the directory is that of the single server whose database this was */
    Lease(PostgresAddress address, Path directory, Duration term, boolean founder, Runnable onEvicted)
            throws IOException {
        this.source = PostgresConnections.source(address, "glovebox lease");
        this.file = directory.resolve(FILE);
        this.term = term;
        this.onEvicted = onEvicted;
        String earlier = founder
                ? NodeTable.LOCAL
                : Files.exists(file) ? Files.readString(file).strip() : "";
        try (Connection connection = source.getConnection()) {
            boolean resumed = resume(connection, earlier);
            this.fresh = !resumed && !founder;
            this.node = fresh ? "node_" + Ids.randomHex(8) : earlier;
            if (!resumed) {
                renewedNanos = System.nanoTime();
                update(
                        connection,
                        "INSERT INTO nodes VALUES (?, ?, ?, " + EXPIRY + ", '', 0, 0, FALSE, FALSE)",
                        node,
                        epoch,
                        term.toMillis(),
                        term.toMillis());
            }
            watch(connection);
        } catch (SQLException e) {
            throw new IOException("cannot join the fleet at %s: %s".formatted(address, e.getMessage()), e);
        }
        int patience = (int) Math.max(1, term.toSeconds() / 4);
        source.setConnectTimeout(patience);
        source.setSocketTimeout(patience);
        // Not a virtual thread, which busy ones could keep waiting.
        Thread.ofPlatform().name("lease").daemon().start(this::renewUntilClosed);
    }

    public String node() {
        return node;
    }

    /** Whether it has a new name, so that any guest in the data directory is one that the fleet has given up. */
    public boolean isFresh() {
        return fresh;
    }

    /** Lets the next server on the data directory go on as this node. For when no such guest is left. */
    public void remember() throws IOException {
        Notes.write(file, node);
    }

    /** Lets the next server on the data directory tell a database that is older than this moment. */
    public void rememberExpiry() throws IOException {
        Notes.write(file.resolveSibling(EXPIRY_FILE), Long.toString(expiresAt));
    }

    /** For a node that has left, and whose name only a restored database could still know. */
    public void forget() throws IOException {
        Files.deleteIfExists(file);
    }

    public Duration period() {
        return term.dividedBy(RENEWALS_PER_TERM);
    }

    public boolean isHeld() {
        return System.nanoTime() - renewedNanos < term.toNanos() * 3 / 4;
    }

    /** The others learn of it with the next renewal. */
    public void offer(NodeTable.Offer next) {
        NodeTable.Offer last = offer;
        offer = next;
        if (!next.address().equals(last.address())
                || next.draining() != last.draining()
                || (next.room() == 0) != (last.room() == 0)) {
            hurry.release();
        }
    }

    /** As of the last renewal. */
    public List<NodeTable.Member> members() {
        return sightings.values().stream().map(Sighting::member).toList();
    }

    /** For how long this node has seen it not renew. */
    public Duration silenceOf(NodeTable.Member member) {
        long watched = watchedNanos;
        Sighting sighting = sightings.get(member.id());
        return sighting == null || !sighting.member().equals(member)
                ? Duration.ZERO
                : Duration.ofNanos(Math.max(0, watched - sighting.sinceNanos()));
    }

    /** The action runs after each failure to renew a lease that is not held. */
    void onLapse(Runnable action) {
        onLapse = action;
    }

    int epoch() {
        return epoch;
    }

    /** Stops renewing. */
    @Override
    public void close() {
        closed = true;
        hurry.release();
    }

    /** Takes the place of the last server on this data directory, unless that has been given up. */
    private boolean resume(Connection connection, String id) throws SQLException, IOException {
        NodeTable.Member last = find(connection, id).orElse(null);
        Path noted = file.resolveSibling(EXPIRY_FILE);
        if (last == null
                || (Files.exists(noted)
                        && last.expiresAt()
                                < Long.parseLong(Files.readString(noted).strip()) - term.toMillis())) {
            return false;
        }
        if (PostgresConnections.anyOf(connection, last.epoch())) {
            // They may only not have timed out yet.
            LockSupport.parkNanos(last.term().toNanos() * 2 / RENEWALS_PER_TERM);
            if (find(connection, id)
                    .filter(now -> now.expiresAt() != last.expiresAt())
                    .isPresent()) {
                throw new IOException(
                        "a node that is running has a copy of this data directory; give each node an empty one");
            }
        }
        renewedNanos = System.nanoTime();
        if (update(
                        connection,
                        "UPDATE nodes SET epoch = ?, term = ?, expires_at = " + EXPIRY
                                + ", address = '', room = 0 WHERE epoch = ? AND NOT lost",
                        epoch,
                        term.toMillis(),
                        term.toMillis(),
                        last.epoch())
                == 0) {
            return false;
        }
        PostgresConnections.endAll(connection, last.epoch());
        update(connection, "DELETE FROM claims WHERE node = ?", id);
        return true;
    }

    private void renewUntilClosed() {
        while (!closed) {
            try (Connection connection = source.getConnection()) {
                // What was not watched does not count as silence.
                sightings = sightings.values().stream()
                        .collect(Collectors.toMap(
                                seen -> seen.member().id(), seen -> new Sighting(seen.member(), System.nanoTime())));
                while (!closed) {
                    renew(connection);
                    pause();
                }
            } catch (SQLException _) {
                if (!isHeld()) {
                    onLapse.run();
                }
                pause();
            }
        }
    }

    private void renew(Connection connection) throws SQLException {
        long sent = System.nanoTime();
        NodeTable.Offer now = offer;
        if (update(
                        connection,
                        "UPDATE nodes SET expires_at = " + EXPIRY
                                + ", address = ?, guests = ?, room = ?, draining = ? WHERE epoch = ? AND NOT lost AND expires_at >= ?",
                        term.toMillis(),
                        now.address(),
                        now.guests(),
                        now.room(),
                        now.draining(),
                        epoch,
                        expiresAt - term.toMillis())
                == 1) {
            renewedNanos = sent;
            watch(connection);
        } else if (!closed) {
            update(connection, "UPDATE nodes SET lost = TRUE WHERE epoch = ?", epoch);
            closed = true;
            onEvicted.run();
        }
    }

    private void watch(Connection connection) throws SQLException {
        long asked = System.nanoTime();
        List<NodeTable.Member> members = read(connection);
        long answered = System.nanoTime();
        boolean unbroken = answered - watchedNanos < term.toNanos() / 2;
        sightings = members.stream().collect(Collectors.toMap(NodeTable.Member::id, member -> {
            Sighting last = sightings.get(member.id());
            return unbroken && last != null && last.member().equals(member) ? last : new Sighting(member, answered);
        }));
        watchedNanos = asked;
        members.stream().filter(member -> member.epoch() == epoch).forEach(own -> expiresAt = own.expiresAt());
    }

    private void pause() {
        try {
            if (hurry.tryAcquire(period().toMillis(), TimeUnit.MILLISECONDS)) {
                hurry.drainPermits();
            }
        } catch (InterruptedException _) {
            closed = true;
        }
    }

    private static Optional<NodeTable.Member> find(Connection connection, String id) throws SQLException {
        return read(connection).stream()
                .filter(member -> member.id().equals(id) && !member.lost())
                .findFirst();
    }

    private static List<NodeTable.Member> read(Connection connection) throws SQLException {
        try (PreparedStatement query = connection.prepareStatement(NodeTable.SELECT);
                ResultSet row = query.executeQuery()) {
            List<NodeTable.Member> members = new ArrayList<>();
            while (row.next()) {
                members.add(NodeTable.read(row));
            }
            return members;
        }
    }

    private static int update(Connection connection, String sql, Object... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            Statements.bind(statement, values);
            return statement.executeUpdate();
        }
    }
}
