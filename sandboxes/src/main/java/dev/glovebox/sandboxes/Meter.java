package dev.glovebox.sandboxes;

import dev.glovebox.machine.GuestUsage;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.Project;
import dev.glovebox.store.Traffic;
import dev.glovebox.store.Usage;
import dev.glovebox.store.UsageTable;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Reads the host's counters for each session into the ledger: now and then, and just before its guest goes. */
public final class Meter {
    private static final Duration SESSIONS_PERIOD = Duration.ofSeconds(10);
    private static final Duration STORAGE_PERIOD = Duration.ofMinutes(5);
    private static final Duration FRESH_ENOUGH = Duration.ofMinutes(1);
    private static final int MAX_GROUPS = 10_000;
    private static final int BATCH = 100;

    private final Node node;
    private final UsageTable table;
    private final Sessions sessions;
    private final StoredBytes stored;
    private Instant refreshed = Instant.EPOCH;

    Meter(Node node, Sessions sessions, StoredBytes stored) {
        this.stored = stored;
        this.sessions = sessions;
        this.node = node;
        this.table = node.database().usage();
    }

    /**
     * Up to this moment, or for storage up to a minute ago.
     *
     * @param project null for all
     */
    public List<Usage> usage(@Nullable Project project, LocalDate from, LocalDate to, Usage.Grouping by) {
        readSessions(project);
        refreshStorage();
        List<Usage> groups = table.sum(project, from, to, by, MAX_GROUPS + 1);
        if (groups.size() > MAX_GROUPS) {
            throw new ApiException(
                    ErrorCode.LIMIT_REACHED, "a report may have at most " + MAX_GROUPS + " rows; ask for fewer days");
        }
        return groups;
    }

    /** For each project since the start, as it was last read. */
    public List<Usage> totals(@Nullable Project project) {
        return table.sum(project, LocalDate.EPOCH, LocalDate.MAX, Usage.Grouping.PROJECT, MAX_GROUPS);
    }

    public int running(Project project) {
        return node.database().sessions().countUnfinished(project);
    }

    /** Oldest first, and up to this moment; none once the session has ended. It wakes nothing. */
    public List<Load.Sample> load(Sandboxes.View view) {
        String id = view.session().id();
        if (view.session().stoppedAt() == null) {
            node.fleet().requireNode(view.session().node());
        }
        if (!sessions.isPaused(id)) {
            read(List.of(id));
        }
        try {
            Load.Sample now =
                    Load.Sample.of(node.machine().measure(id), node.clock().instant());
            return sessions.find(id).map(live -> live.load().upTo(now)).orElse(List.of());
        } catch (MachineException e) {
            throw ApiException.of("measure sandbox '" + view.sandbox().name() + "'", e);
        }
    }

    void start() {
        Timers.now(this::readStorage);
        node.timers().every(SESSIONS_PERIOD, () -> readSessions(null));
        node.timers().every(STORAGE_PERIOD, this::readStorage);
    }

    void read(List<String> sessionIds) {
        Map<String, GuestUsage> readings = new HashMap<>();
        Map<String, Duration> dozed = new HashMap<>();
        for (String id : sessionIds) {
            try {
                GuestUsage used = node.machine().measure(id);
                readings.put(id, used);
                sessions.find(id).ifPresent(live -> {
                    dozed.put(id, live.agent().sleep().takeDozed());
                    live.load().add(Load.Sample.of(used, node.clock().instant()));
                });
            } catch (MachineException e) {
                LoggerFactory.getLogger(Meter.class).warn("cannot measure session {}", id, e);
            }
        }
        Instant now = node.clock().instant();
        node.database()
                .inBulk(() -> readings.forEach((id, used) -> table.advance(
                        id,
                        used.running(),
                        used.cpuMillis(),
                        used.idlePercent(),
                        dozed.getOrDefault(id, Duration.ZERO),
                        new Traffic(used.ingress(), used.egress()),
                        now)));
    }

    private synchronized void refreshStorage() {
        if (refreshed.plus(FRESH_ENOUGH).isBefore(node.clock().instant())) {
            readStorage();
            refreshed = node.clock().instant();
        }
    }

    private void readSessions(@Nullable Project project) {
        node.database().sessions().running(node.name(), project).stream()
                .filter(id -> !sessions.isPaused(id))
                .gather(Gatherers.windowFixed(BATCH))
                .forEach(this::read);
    }

    private void readStorage() {
        Map<String, Long> sizes = new HashMap<>();
        for (String id : node.fleet().isAlone() ? table.drivesToMeasure() : table.drivesWrittenOn(node.name())) {
            try {
                sizes.put(id, node.machine().measureDisk(id));
            } catch (MachineException _) {
                // It has just been deleted.
            }
        }
        node.database().inBulk(() -> sizes.forEach(node.database().drives()::setBytes));
        Instant now = node.clock().instant();
        // A count reads every snapshot, so one node's serves for all.
        if (node.fleet().isAlone() || !table.hasCountedStorageSince(now.minus(FRESH_ENOUGH))) {
            table.advanceStorage(
                    table.holdings().projects().stream()
                            .collect(Collectors.toMap(project -> project, stored::unsharedRatio)),
                    now);
        }
    }
}
