package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ledger. A session's counters only grow, and each growth enters the ledger in the transaction that records it, so a reading that is repeated after a crash adds nothing. */
public final class UsageTable {
    /** The tag that names the worker of a sandbox in an annex. */
    public static final String WORKER_TAG = "worker";

    private static final int MAX_ROWS_A_DAY = 1000;
    private static final String OTHER_TAGS = "{\"tags\":\"too many\"}";
    private static final double HOUR = 3_600_000;
    private static final double GB_MONTH = Usage.GIGABYTE * 730 * HOUR;
    private static final List<String> AMOUNTS =
            List.of("cpu", "vcpu_time", "memory_time", "creations", "ingress", "egress", "snapshot_time", "drive_time");

    private record Counted(
            long cpu, long overhead, long ingress, long egress, long at, int vcpus, int megabytes, String sandboxId) {}

    private record Stored(Project project, String worker, String tags, String column, double amount) {}

    private final Database database;

    UsageTable(Database database) {
        this.database = database;
    }

    public HoldingsTable holdings() {
        return new HoldingsTable(database);
    }

    /** Starts to count a session, unless that has been done. What its boot took is not counted. */
    public void begin(Sandbox sandbox, String sessionId, long bootCpuMillis, Instant now) {
        database.atomically(Lock.sandbox(sandbox.id()), () -> {
            if (database.execute(
                            "UPDATE sessions SET overhead = ?, cpu = 0, metered_at = ? WHERE id = ? AND metered_at IS NULL",
                            bootCpuMillis,
                            now.toEpochMilli(),
                            sessionId)
                    == 1) {
                add(sandbox, now, Map.of("creations", 1));
            }
        });
    }

    /**
     * Does nothing unless the session has started and has not ended.
     *
     * @param running false if nobody knows when its guest ended, so that no more time is counted
     * @param idlePercent of one core, which is the runtime's own and is not counted
     * @param dozed how much of the time since it was last counted its runtime did not idle
     */
    public void advance(
            String sessionId,
            boolean running,
            long cpuMillis,
            int idlePercent,
            Duration dozed,
            Traffic traffic,
            Instant now) {
        Optional<String> sandboxId = database.selectOne(
                (row, _) -> row.getString(1), "SELECT sandbox_id FROM sessions WHERE id = ?", sessionId);
        if (sandboxId.isEmpty()) {
            return;
        }
        database.atomically(
                Lock.sandbox(sandboxId.get()),
                () -> database.select(
                                (row, _) -> new Counted(
                                        row.getLong("cpu"),
                                        row.getLong("overhead"),
                                        row.getLong("ingress"),
                                        row.getLong("egress"),
                                        row.getLong("since"),
                                        row.getInt("vcpus"),
                                        row.getInt("memory_megabytes"),
                                        row.getString("sandbox_id")),
                                "SELECT *, coalesce(metered_at, started_at) AS since FROM sessions WHERE id = ? AND coalesce(metered_at, started_at) IS NOT NULL AND stopped_at IS NULL",
                                sessionId)
                        .forEach(had -> {
                            long ingress = Math.max(0, traffic.ingress() - had.ingress());
                            long egress = Math.max(0, traffic.egress() - had.egress());
                            long millis = running ? Math.max(0, now.toEpochMilli() - had.at()) : 0;
                            long used = Math.max(0, cpuMillis - had.overhead() - had.cpu());
                            long cpu = Math.max(0, used - Math.max(0, millis - dozed.toMillis()) * idlePercent / 100);
                            database.execute(
                                    "UPDATE sessions SET cpu = ?, overhead = ?, ingress = ingress + ?, egress = egress + ?, metered_at = ? WHERE id = ?",
                                    had.cpu() + cpu,
                                    had.overhead() + used - cpu,
                                    ingress,
                                    egress,
                                    had.at() + millis,
                                    sessionId);
                            database.execute(
                                    "UPDATE sandboxes SET total_cpu = total_cpu + ?, total_duration = total_duration + ?, total_ingress = total_ingress + ?, total_egress = total_egress + ? WHERE id = ?",
                                    cpu,
                                    millis,
                                    ingress,
                                    egress,
                                    had.sandboxId());
                            add(
                                    database.sandboxes().find(had.sandboxId()).orElseThrow(),
                                    now,
                                    Map.of(
                                            "cpu",
                                            cpu,
                                            "vcpu_time",
                                            millis * had.vcpus(),
                                            "memory_time",
                                            millis * had.megabytes(),
                                            "ingress",
                                            ingress,
                                            "egress",
                                            egress));
                        }));
    }

    /** Leaves out the time since the session was last counted, for which it was paused. */
    public void skip(String sessionId, Instant now) {
        database.sessions()
                .find(sessionId)
                .ifPresent(session -> database.execute(
                        Lock.sandbox(session.sandboxId()),
                        "UPDATE sessions SET metered_at = ? WHERE id = ? AND metered_at < ?",
                        now.toEpochMilli(),
                        sessionId,
                        now.toEpochMilli()));
    }

    /** The drives whose size may have changed since storage was last counted. */
    public List<String> drivesToMeasure() {
        return database.select(
                (row, _) -> row.getString(1),
                "SELECT id FROM drives WHERE written AND (bytes IS NULL OR session_id IS NOT NULL OR updated_at >= (SELECT metered_at - 60000 FROM storage_meter))");
    }

    /** For a node, whose other drives were measured when they were saved. */
    public List<String> drivesWrittenOn(String node) {
        return database.select(
                (row, _) -> row.getString(1),
                "SELECT d.id FROM drives d JOIN sessions s ON s.id = d.session_id WHERE s.node = ? AND s.stopped_at IS NULL",
                node);
    }

    /** Whether any server has counted what is stored since then. */
    public boolean hasCountedStorageSince(Instant time) {
        return !database.select((_, _) -> true, "SELECT 1 FROM storage_meter WHERE metered_at > ?", time.toEpochMilli())
                .isEmpty();
    }

    /**
     * Counts what is stored now, for the time since this last ran.
     *
     * @param unshared for each project, the part of its disks' summed sizes that is left when shared blocks count once
     */
    public void advanceStorage(Map<Project, Double> unshared, Instant now) {
        database.atomically(Lock.STORAGE_METER, () -> {
            long until = now.toEpochMilli();
            long since =
                    database
                            .select((row, _) -> row.getLong(1), "DELETE FROM storage_meter RETURNING metered_at")
                            .stream()
                            .findFirst()
                            .orElse(until);
            database.execute("INSERT INTO storage_meter (metered_at) VALUES (?)", Math.max(since, until));
            database
                    .select(
                            (row, _) -> new Stored(
                                    Columns.project(row),
                                    row.getString(3),
                                    row.getString(4),
                                    row.getString(5),
                                    row.getDouble(6)),
                            """
SELECT s.team, s.project, coalesce(w.name, ''), coalesce(%1$s, '{}'),
    'snapshot_time', sum(1.0 * s.bytes * %2$s(0, ? - %2$s(?, s.created_at)))
FROM snapshots s LEFT JOIN sandboxes b ON b.id = s.sandbox_id
    LEFT JOIN worker_versions v ON v.snapshot_id = s.id LEFT JOIN workers w ON w.id = v.worker_id
WHERE NOT s.deleted GROUP BY 1, 2, 3, 4
UNION ALL SELECT team, project, '', '{}', 'drive_time', sum(1.0 * bytes * %2$s(0, ? - %2$s(?, created_at)))
FROM drives GROUP BY 1, 2""".formatted(
                                            database.dialect().tags("b.settings"),
                                            database.dialect().greatest()),
                            until,
                            since,
                            until,
                            since)
                    .stream()
                    .sorted(Comparator.comparing(stored -> Lock.ledger(stored.project())))
                    .forEach(stored -> add(
                            stored.project(),
                            stored.worker(),
                            stored.tags(),
                            now,
                            Map.of(
                                    stored.column(),
                                    stored.amount()
                                            * unshared.getOrDefault(
                                                    stored.project().principal(), 1.0))));
        });
    }

    /** The summed sizes of its snapshots and drives, and its workers'. Blocks that they share count for each. */
    public long storedBytes(Project project) {
        return database.select(
                        (row, _) -> row.getLong(1),
                        """
SELECT (SELECT coalesce(sum(bytes), 0) FROM snapshots WHERE team = ? AND project IN (?, ?) AND NOT deleted)
    + (SELECT coalesce(sum(bytes), 0) FROM drives WHERE team = ? AND project = ?)""",
                        project.team(),
                        project.name(),
                        project.annex().name(),
                        project.team(),
                        project.name())
                .getFirst();
    }

    /**
     * What has several tags is in the group of each.
     *
     * @param project null for all
     * @param to the last day that counts
     */
    public List<Usage> sum(@Nullable Project project, LocalDate from, LocalDate to, Usage.Grouping by, int limit) {
        String group = switch (by) {
            case PROJECT -> "''";
            case WORKER -> "worker";
            case DAY -> "day";
            case TAG -> "coalesce(tag.key || '=' || tag.value, '')";
        };
        List<Object> values = new ArrayList<>(List.of(from.toEpochDay(), to.toEpochDay()));
        values.addAll(project == null ? List.of() : List.of(project.team(), project.name()));
        return database.select(
                (row, _) -> new Usage(
                        Columns.project(row),
                        by == Usage.Grouping.DAY
                                ? LocalDate.ofEpochDay(row.getLong(3)).toString()
                                : row.getString(3),
                        row.getDouble("cpu") / HOUR,
                        row.getDouble("vcpu_time") / HOUR,
                        row.getDouble("memory_time") / 1024 / HOUR,
                        row.getLong("creations"),
                        row.getLong("ingress"),
                        row.getLong("egress"),
                        row.getDouble("snapshot_time") / GB_MONTH,
                        row.getDouble("drive_time") / GB_MONTH),
                "SELECT team, project, %s, %s FROM usage_days %s WHERE day BETWEEN ? AND ? %s GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 LIMIT %d"
                        .formatted(
                                group,
                                amounts("sum(%s) AS %<s"),
                                by == Usage.Grouping.TAG
                                        ? "LEFT JOIN " + database.dialect().eachMember("tags") + " tag ON TRUE"
                                        : "",
                                project == null ? "" : "AND team = ? AND project = ?",
                                limit),
                values.toArray());
    }

    private void add(Sandbox sandbox, Instant now, Map<String, Number> amounts) {
        Map<String, String> tags = sandbox.settings().tags();
        add(
                sandbox.project(),
                sandbox.project().isAnnex() ? tags.getOrDefault(WORKER_TAG, "") : "",
                Columns.json(tags),
                now,
                amounts);
    }

    private void add(Project project, String worker, String tags, Instant now, Map<String, Number> amounts) {
        database.atomically(Lock.ledger(project), () -> enter(project, worker, tags, now, amounts));
    }

    private void enter(Project project, String worker, String tags, Instant now, Map<String, Number> amounts) {
        List<Object> day = List.of(
                project.team(),
                project.principal().name(),
                LocalDate.ofInstant(now, ZoneOffset.UTC).toEpochDay());
        boolean hasRoom = tags.equals("{}")
                || database.select(
                                (row, _) -> row.getInt(1) < MAX_ROWS_A_DAY || row.getInt(2) > 0,
                                "SELECT count(*), count(*) FILTER (WHERE tags = ?) FROM usage_days WHERE team = ? AND project = ? AND day = ?",
                                Stream.concat(Stream.of(tags), day.stream()).toArray())
                        .getFirst();
        database.execute(
                "INSERT INTO usage_days (team, project, day, worker, tags, %s) VALUES (?, ?, ?, ?, ?, %s) ON CONFLICT (team, project, day, worker, %s) DO UPDATE SET %s"
                        .formatted(
                                amounts("%s"),
                                amounts("?"),
                                database.dialect().usageKey(),
                                amounts("%s = usage_days.%<s + excluded.%<s")),
                Stream.of(
                                day,
                                List.of(worker, project.isAnnex() ? "{}" : hasRoom ? tags : OTHER_TAGS),
                                AMOUNTS.stream()
                                        .map(column -> amounts.getOrDefault(column, 0))
                                        .toList())
                        .flatMap(List::stream)
                        .toArray());
    }

    private static String amounts(String format) {
        return AMOUNTS.stream().map(format::formatted).collect(Collectors.joining(", "));
    }
}
