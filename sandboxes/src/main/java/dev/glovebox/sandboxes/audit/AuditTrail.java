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
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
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

    public enum Kind {
        LIFECYCLE,
        COMMAND,
        FILE,
        POLICY
    }

    private final InstantSource clock;
    private final Closeable afterReading;
    private final Lane lasting;
    private final Lane traffic;
    private final Set<String> destinations = new HashSet<>();
    private long last;
    private boolean sealed;
    private @Nullable String lastDenial;

    AuditTrail(Path directory, InstantSource clock) throws IOException {
        this(directory, clock, _ -> {}, () -> {});
    }

    /** @param onChange gets each file that has grown or gone */
    AuditTrail(Path directory, InstantSource clock, Consumer<Path> onChange, Closeable afterReading)
            throws IOException {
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
        append(first ? lasting : traffic, event.kind().name(), event.verdict(), event.failed(), fields, event.detail());
    }

    public void preview(int port, String request, Verdict verdict, boolean failed) {
        quietly(() -> append(
                traffic,
                "preview",
                verdict,
                failed,
                JsonNodeFactory.instance.objectNode().put("port", port),
                request));
    }

    /** For a trail of which another node may have more. The numbers jump beyond any of those, and no file is shared with them. */
    public synchronized void beginAfterGap(String reason) {
        last = Math.max(last + GAP, clock.millis());
        lasting.closeSegment();
        traffic.closeSegment();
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

    private void action(Kind kind, Verdict verdict, boolean failed, String detail) {
        quietly(() -> append(lasting, kind.name(), verdict, failed, JsonNodeFactory.instance.objectNode(), detail));
    }

    /** A full disk must not keep an owner from stopping a sandbox, or deleting its files. The number is skipped. */
    private static void quietly(Runnable recording) {
        try {
            recording.run();
        } catch (UncheckedIOException e) {
            LOG.warn("cannot add to an audit trail: {}", e.getMessage());
        }
    }

    private synchronized void append(
            Lane lane, String kind, Verdict verdict, boolean failed, ObjectNode fields, String detail) {
        if (sealed) {
            return;
        }
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("seq", ++last)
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
        try {
            lane.append(last, json.toString());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        notifyAll();
    }

    private static String caller() {
        return CALLER.isBound() ? "token " + CALLER.get() : "the server";
    }
}
