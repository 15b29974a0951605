package dev.glovebox.store;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.jdbi.v3.core.mapper.RowMapper;
import org.jspecify.annotations.Nullable;

/** @param next where the following page starts, if there is one */
public record Page<T>(List<T> items, @Nullable Position next) {
    /** Of the heap, for the items of one page. */
    public static final int MAX_BYTES = 8 << 20;

    /** The sort value and id of the last item seen. */
    public record Position(String value, String id) {
        /** What is no number, as in a cursor of another order, comes after every time. */
        private long time() {
            return value.matches("-?\\d{1,18}") ? Long.parseLong(value) : Long.MAX_VALUE;
        }
    }

    public record Request(
            int limit, boolean descending, @Nullable Position after) {
        /** The end of a query whose conditions are open. A column whose name ends in {@code _at} is a time. */
        String clause(String column) {
            String order = descending ? "DESC" : "ASC";
            String condition = after == null
                    ? ""
                    : " AND (%s, id) %s (:%s, :afterId)"
                            .formatted(
                                    column,
                                    descending ? "<" : ">",
                                    column.endsWith("_at") ? "afterTime" : "afterValue");
            return "%s ORDER BY %s %s, id %s LIMIT %d".formatted(condition, column, order, order, limit + 1);
        }

        /** @param sandboxId null for the rows of all the project's sandboxes */
        <T> Page<T> byCreation(
                Database database,
                String table,
                Project project,
                @Nullable String sandboxId,
                RowMapper<T> mapper,
                Function<T, Position> position) {
            String sql = "SELECT * FROM " + table + " WHERE team = :team AND project = :project"
                    + (sandboxId == null ? "" : " AND sandbox_id = :sandbox") + clause("created_at");
            List<T> rows = database.query(handle -> handle.createQuery(sql)
                    .bindMap(Columns.bindings(project))
                    .bindMap(bindings())
                    .bind("sandbox", sandboxId)
                    .map(mapper)
                    .list());
            return page(rows, position);
        }

        Map<String, Object> bindings() {
            return after == null
                    ? Map.of()
                    : Map.of("afterValue", after.value(), "afterTime", after.time(), "afterId", after.id());
        }

        /** For rows that may be large. The page ends early once they take {@link #MAX_BYTES}. */
        <T> Page<T> page(Iterator<T> found, ToLongFunction<T> bytes, Function<T, Position> position) {
            List<T> rows = new ArrayList<>();
            for (long size = 0;
                    rows.size() < limit && size < MAX_BYTES && found.hasNext();
                    size += bytes.applyAsLong(rows.getLast())) {
                rows.add(found.next());
            }
            return new Page<>(rows, found.hasNext() ? position.apply(rows.getLast()) : null);
        }

        <T> Page<T> page(List<T> rows, Function<T, Position> position) {
            return rows.size() <= limit
                    ? new Page<>(rows, null)
                    : new Page<>(rows.subList(0, limit), position.apply(rows.get(limit - 1)));
        }
    }
}
