package dev.glovebox.workers;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Lock;
import dev.glovebox.store.MirroredPageTable;
import dev.glovebox.store.RowTable;
import dev.glovebox.store.StateTable;
import dev.glovebox.store.Worker;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Copies built-in tables to Notion databases, behind the syncs and one way. A page is looked for before it is made, so
 * that neither a crash nor a new mirror doubles it.
 */
public final class Mirrors {
    private static final int BATCH = 100;
    private static final int MAX_SKIPS = 20;
    private static final Duration LONGEST_RETRY = Duration.ofMinutes(15);

    /**
     * @param skipped rows that Notion refused, counted up to twenty; each is tried again when it next changes
     * @param error why the mirror is held up, or else why a row was skipped
     */
    public record Status(
            String notionDatabaseId,
            boolean upToDate,
            long skipped,
            @Nullable String error) {}

    /** All up to the revision and key is mirrored. The id tells it from a mirror that was set again. */
    private record State(
            String id,
            String databaseId,
            long revision,
            String rowKey,
            Map<String, String> skips,
            int failures,
            @Nullable String error,
            Instant notBefore) {
        State past(RowTable.Row row, @Nullable String refusal) {
            Map<String, String> next = new LinkedHashMap<>(without(row.key()).skips);
            if (refusal != null && next.size() < MAX_SKIPS) {
                next.put(row.key(), refusal);
            }
            return new State(id, databaseId, row.changed(), row.key(), next, 0, null, notBefore);
        }

        State without(String skippedKey) {
            Map<String, String> rest = new LinkedHashMap<>(skips);
            rest.remove(skippedKey);
            return new State(id, databaseId, revision, rowKey, rest, failures, error, notBefore);
        }

        State held(int count, @Nullable String reason, Instant until) {
            return new State(id, databaseId, revision, rowKey, skips, count, reason, until);
        }
    }

    private final Platform platform;
    private final States states;
    private final MirroredPageTable pages;
    private final Registry registry;
    private final Variables variables;
    private final NotionApi.Pace pace = new NotionApi.Pace();

    Mirrors(Platform platform, Registry registry, Variables variables) {
        this.platform = platform;
        this.states = platform.states();
        this.pages = platform.database().mirroredPages();
        this.registry = registry;
        this.variables = variables;
    }

    public Optional<Status> status(Worker worker, Manifest.Table table) {
        return states.find(key(worker, table.key()), State.class)
                .map(state -> new Status(
                        state.databaseId(),
                        changed(worker, table.key(), state, 1).isEmpty()
                                && pages.orphans(worker.id(), table.key(), 1).isEmpty(),
                        state.skips().size(),
                        state.error() != null
                                ? state.error()
                                : state.skips().values().stream().findFirst().orElse(null)));
    }

    /**
     * Fails unless the database can be used. Every row is then written, also if the mirror was set before.
     *
     * @param target the database's id or URL
     */
    public void set(Worker worker, Manifest.Table table, String target) throws InterruptedException {
        Matcher id = Pattern.compile("(?i)(?:.*[/-])?([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})/?")
                .matcher(Json.brief(target.strip(), 2000).replaceFirst("[?#].*", ""));
        if (!id.matches()) {
            throw ApiException.badRequest("give the Notion database's id or URL");
        }
        String databaseId = id.group(1).replace("-", "").toLowerCase(Locale.ROOT);
        try {
            open(worker, databaseId, table);
        } catch (NotionApi.Refused e) {
            throw new ApiException(ErrorCode.CONFLICT, String.valueOf(e.getMessage()), e);
        }
        platform.database().atomically(Lock.worker(worker.id()), () -> {
            if (status(worker, table)
                    .filter(had -> had.notionDatabaseId().equals(databaseId))
                    .isEmpty()) {
                pages.deleteAll(worker.id(), table.key());
            }
            states.put(
                    key(worker, table.key()),
                    new State(Ids.randomHex(8), databaseId, 0, "", Map.of(), 0, null, Instant.EPOCH),
                    platform.now());
        });
    }

    /** The pages stay in Notion. */
    public void remove(Worker worker, Manifest.Table table) {
        platform.database().atomically(Lock.worker(worker.id()), () -> {
            states.delete(key(worker, table.key()));
            pages.deleteAll(worker.id(), table.key());
        });
    }

    /** The scheduler's step: a batch of changes and of deletions. */
    void step(Worker worker, String database) throws InterruptedException {
        Batch batch = platform.database().inTransaction(Lock.worker(worker.id()), () -> plan(worker, database));
        if (batch != null) {
            batch.run();
        }
    }

    private @Nullable Batch plan(Worker worker, String database) {
        State state = states.find(key(worker, database), State.class).orElse(null);
        Manifest.Table table = registry.serving(worker)
                .flatMap(serving -> serving.manifest().database(database))
                .orElse(null);
        if (state == null || table == null || state.notBefore().isAfter(platform.now())) {
            states.setDue(key(worker, database), state == null || table == null ? null : state.notBefore());
            return null;
        }
        List<RowTable.Row> rows = changed(worker, database, state, BATCH);
        List<String> gone = pages.orphans(worker.id(), database, BATCH);
        if (rows.isEmpty() && gone.isEmpty()) {
            states.put(key(worker, database), state.held(0, null, Instant.EPOCH), null);
            return null;
        }
        return new Batch(worker, table, state, rows, gone);
    }

    private NotionTable open(Worker worker, String databaseId, Manifest.Table table)
            throws NotionApi.Refused, InterruptedException {
        return new NotionTable(
                new NotionApi(platform, pace, worker, registry.policy(worker), variables.of(worker, null)),
                databaseId,
                table);
    }

    private List<RowTable.Row> changed(Worker worker, String database, State state, int limit) {
        return platform.database().rows().changedAfter(worker.id(), database, state.revision(), state.rowKey(), limit);
    }

    private static StateTable.Key key(Worker worker, String database) {
        return States.key(worker, StateTable.Kind.MIRROR, database);
    }

    private final class Batch {
        private final Worker worker;
        private final Manifest.Table table;
        private final List<RowTable.Row> rows;
        private final List<String> gone;
        private State state;

        Batch(Worker worker, Manifest.Table table, State state, List<RowTable.Row> rows, List<String> gone) {
            this.worker = worker;
            this.table = table;
            this.state = state;
            this.rows = rows;
            this.gone = gone;
        }

        void run() throws InterruptedException {
            try (var _ = platform.hold(
                    worker,
                    rows.stream().mapToLong(row -> row.document().length()).sum())) {
                NotionTable notion = open(worker, state.databaseId(), table);
                for (RowTable.Row row : rows) {
                    if (!save(state.past(row, write(notion, row)))) {
                        return;
                    }
                }
                for (String rowKey : gone) {
                    trash(notion, rowKey);
                    if (!save(state.without(rowKey))
                            || !ifCurrent(() -> pages.delete(worker.id(), table.key(), rowKey))) {
                        return;
                    }
                }
            } catch (NotionApi.Refused e) {
                Duration backoff =
                        Duration.ofSeconds(Math.min(1L << Math.min(state.failures(), 20), LONGEST_RETRY.toSeconds()));
                save(state.held(
                        state.failures() + 1,
                        e.getMessage(),
                        platform.now().plus(Collections.max(List.of(backoff, e.retryAfter)))));
            }
        }

        /** Returns why the row was skipped, if it was. */
        private @Nullable String write(NotionTable notion, RowTable.Row row)
                throws NotionApi.Refused, InterruptedException {
            Optional<String> known = pages.find(worker.id(), table.key(), row.key());
            try {
                Optional<String> existing = known.isPresent() ? known : notion.find(row.key());
                if (known.isEmpty()) {
                    remember(row, existing.orElse(""));
                }
                if (existing.isPresent()) {
                    notion.update(existing.get(), row);
                } else {
                    remember(row, notion.create(row));
                }
                return null;
            } catch (NotionApi.Refused e) {
                if (e.status == 404 && known.isPresent()) {
                    // Someone deleted the page for good, and the next attempt makes another.
                    remember(row, "");
                }
                if (e.status != 400) {
                    throw e;
                }
                return "row '" + Json.brief(row.key(), 100) + "' was skipped: " + e.getMessage();
            }
        }

        private void trash(NotionTable notion, String rowKey) throws NotionApi.Refused, InterruptedException {
            try {
                Optional<String> known = pages.find(worker.id(), table.key(), rowKey);
                Optional<String> page = known.isPresent() ? known : notion.find(rowKey);
                if (page.isPresent()) {
                    notion.trash(page.get());
                }
            } catch (NotionApi.Refused e) {
                // With these it is gone, or in the trash already.
                if (e.status != 400 && e.status != 404) {
                    throw e;
                }
            }
        }

        private void remember(RowTable.Row row, String pageId) {
            ifCurrent(() -> pages.put(worker.id(), table.key(), row.key(), pageId));
        }

        private boolean save(State next) {
            state = next;
            return ifCurrent(() -> states.put(key(worker, table.key()), next, next.notBefore()));
        }

        private boolean ifCurrent(Runnable change) {
            return platform.database().inTransaction(Lock.worker(worker.id()), () -> {
                boolean current = states.find(key(worker, table.key()), State.class)
                        .filter(stored -> stored.id().equals(state.id()))
                        .isPresent();
                if (current) {
                    change.run();
                }
                return current;
            });
        }
    }
}
