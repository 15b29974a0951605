package dev.glovebox.sandboxes.audit;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.gateway.NetworkEvent;
import dev.glovebox.gateway.policy.Verdict;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one ordered record of a sandbox.
 *
 * <p>It is kept in two lanes that are numbered together and expire apart. One has what the API's callers did, and the
 * first allowed contact with each of its first destinations; the other has the rest of the traffic. So no flood from the guest can
 * push out a command, a change of policy or, unnoticed, a host that it reached.
 */
public final class AuditTrail {
    /** The id of the token for which the current thread acts. */
    public static final ScopedValue<String> CALLER = ScopedValue.newInstance();

    private static final Logger LOG = LoggerFactory.getLogger(AuditTrail.class);
    private static final int MAX_DETAIL_CHARACTERS = 2000;
    private static final int MAX_DESTINATIONS = 1024;
    private static final long GAP = 1_000_000;
    private static final Duration RETRY_PAUSE = Duration.ofMillis(500);
    private static final int MAX_WAITING = 200;
    /** Bounds the memory of all trails' waiting records to about 20 MB. */
    private static final Semaphore WAITING_IN_ALL = new Semaphore(4000);

    public enum Kind {
        LIFECYCLE,
        COMMAND,
        FILE,
        POLICY
    }

    private final Path directory;
    private final InstantSource clock;
    private final Closeable afterReading;
    private final Lane lasting;
    private final Lane traffic;
    private final Set<String> destinations = new HashSet<>();
    private final Deque<ObjectNode> waiting = new ArrayDeque<>();
    private long last;
    private boolean sealed;
    private @Nullable String lastDenial;

    AuditTrail(Path directory, InstantSource clock) throws IOException {
        this(directory, clock, _ -> {}, () -> {});
    }

    /** @param onChange gets each file that has grown or gone */
    AuditTrail(Path directory, InstantSource clock, Consumer<Path> onChange, Closeable afterReading)
            throws IOException {
        this.directory = directory;
        this.afterReading = afterReading;
        this.clock = clock;
        this.lasting = new Lane(directory, "lasting", onChange);
        this.traffic = new Lane(directory, "traffic", onChange);
        this.last = Math.max(lasting.recover(), traffic.recover());
    }

    public void allowed(Kind kind, String detail) {
        action(kind, Verdict.allow(caller()), false, detail);
    }

    public void failed(Kind kind, String detail) {
        action(kind, Verdict.allow(caller()), true, detail);
    }

    public void denied(Kind kind, String rule, String detail) {
        action(kind, Verdict.deny(rule), false, detail);
    }

    /** @throws UncheckedIOException if it cannot be recorded, so that it does not happen */
    public synchronized void network(NetworkEvent event) {
        lastDenial = event.denial().orElse(lastDenial);
        ObjectNode fields = JsonNodeFactory.instance.objectNode().put("protocol", event.protocol());
        Optional.ofNullable(event.host()).ifPresent(host -> fields.put("host", host));
        Optional.ofNullable(event.address()).ifPresent(address -> fields.put("address", address));
        if (event.port() > 0) {
            fields.put("port", event.port());
        }
        String destination =
                event.protocol().matches("tcp|udp") || event.host() == null ? event.address() : event.host();
        boolean first = event.kind() != NetworkEvent.Kind.LOOKUP
                && event.verdict().allowed()
                && !event.failed()
                && destinations.size() < MAX_DESTINATIONS
                && destinations.add(String.valueOf(destination));
        if (first && destinations.size() == MAX_DESTINATIONS) {
            allowed(
                    Kind.LIFECYCLE,
                    "reached " + MAX_DESTINATIONS + " destinations; records of further ones expire with other traffic");
        }
        append(
                first ? lasting : traffic,
                record(event.kind().name(), event.verdict(), event.failed(), fields, event.detail()));
    }

    public void preview(int port, String request, Verdict verdict, boolean failed) {
        try {
            ObjectNode fields = JsonNodeFactory.instance.objectNode().put("port", port);
            append(traffic, record("preview", verdict, failed, fields, request));
        } catch (UncheckedIOException e) {
            LOG.warn("cannot add to an audit trail: {}", e.getMessage());
        }
    }

    /** For a trail of which another node may have more. The numbers jump beyond any of those, and no file is shared with them. */
    public synchronized void beginAfterGap(String reason) {
        last = Math.max(last + GAP, clock.millis());
        try {
            lasting.beginSegment(last);
            traffic.beginSegment(last);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        failed(Kind.LIFECYCLE, reason);
    }

    /** What the gateway last refused, for a message. */
    public synchronized Optional<String> lastDenial() {
        return Optional.ofNullable(lastDenial);
    }

    public AuditReader read(long after) {
        return new AuditReader(
                this, List.of(lasting.new Cursor(after), traffic.new Cursor(after)), after, afterReading);
    }

    /** Nothing is added after this. */
    synchronized void close() {
        tryWriteWaiting();
        sealed = true;
        notifyAll();
    }

    /** The same. Returns how much disk it takes. */
    synchronized long seal() throws IOException {
        close();
        long blockBytes = 4096;
        long bytes = blockBytes;
        for (Lane lane : List.of(lasting, traffic)) {
            for (Path segment : lane.segments()) {
                bytes += Files.size(segment) + blockBytes;
            }
        }
        return bytes;
    }

    /** For a reader, who could not tell files that have gone from the trail's end. */
    synchronized void requireFiles() throws IOException {
        if (sealed && !Files.exists(directory)) {
            throw new IOException("the trail has expired or left this node while it was being read");
        }
    }

    synchronized boolean isSealed() {
        return sealed;
    }

    /** Returns the last number, once that is beyond the given one or the time has passed. */
    @SuppressWarnings("WaitNotInLoop")
    synchronized long awaitBeyond(long number, Duration patience) throws InterruptedException {
        if (last <= number && !sealed && patience.isPositive()) {
            wait(patience.toMillis());
        }
        return last;
    }

    /** A full disk must not keep an owner from stopping a sandbox, or deleting its files. So the record waits for room. */
    private synchronized void action(Kind kind, Verdict verdict, boolean failed, String detail) {
        ObjectNode record = record(kind.name(), verdict, failed, JsonNodeFactory.instance.objectNode(), detail);
        try {
            append(lasting, record);
        } catch (UncheckedIOException e) {
            if (waiting.size() >= MAX_WAITING || !WAITING_IN_ALL.tryAcquire()) {
                LOG.warn("cannot add to an audit trail: {}", e.getMessage());
                last++;
            } else if (waiting.add(record) && waiting.size() == 1) {
                Thread.startVirtualThread(this::retryWaiting);
            }
        }
    }

    private void retryWaiting() {
        do {
            LockSupport.parkNanos(RETRY_PAUSE.toNanos());
        } while (!tryWriteWaiting());
    }

    private synchronized boolean tryWriteWaiting() {
        try {
            writeWaiting();
            return true;
        } catch (UncheckedIOException stillFull) {
            return false;
        }
    }

    private void writeWaiting() {
        for (; !waiting.isEmpty(); WAITING_IN_ALL.release()) {
            write(lasting, waiting.getFirst());
            waiting.removeFirst();
        }
    }

    private synchronized void append(Lane lane, ObjectNode record) {
        writeWaiting();
        write(lane, record);
    }

    private void write(Lane lane, ObjectNode record) {
        if (sealed) {
            return;
        }
        try {
            lane.append(last + 1, record.put("seq", last + 1).toString());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        last++;
        notifyAll();
    }

    /** It gets its number when it is written. */
    private ObjectNode record(String kind, Verdict verdict, boolean failed, ObjectNode fields, String detail) {
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .putNull("seq")
                .put("time", clock.millis())
                .put("kind", kind.toLowerCase(Locale.ROOT))
                .put("verdict", !verdict.allowed() ? "denied" : failed ? "failed" : "allowed")
                .put("rule", verdict.rule())
                .setAll(fields);
        if (!detail.isEmpty()) {
            json.put(
                    "detail",
                    detail.length() > MAX_DETAIL_CHARACTERS
                            ? detail.substring(0, MAX_DETAIL_CHARACTERS) + "…"
                            : detail);
        }
        return json;
    }

    private static String caller() {
        return CALLER.isBound() ? "token " + CALLER.get() : "the server";
    }
}
