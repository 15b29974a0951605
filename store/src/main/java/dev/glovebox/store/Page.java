package dev.glovebox.store;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** @param next where the following page starts, if there is one */
public record Page<T>(List<T> items, @Nullable Position next) {
    /** The sort value and id of the last item seen. */
    public record Position(String value, String id) {}

    public record Request(
            int limit, boolean descending, @Nullable Position after) {
        /** The end of a query whose conditions are open; it binds {@code :afterValue} and {@code :afterId}. */
        String clause(String column) {
            String order = descending ? "DESC" : "ASC";
            String condition = after == null
                    ? ""
                    : " AND (%s, id) %s (:afterValue, :afterId)".formatted(column, descending ? "<" : ">");
            return "%s ORDER BY %s %s, id %s LIMIT %d".formatted(condition, column, order, order, limit + 1);
        }

        Map<String, String> bindings() {
            return after == null ? Map.of() : Map.of("afterValue", after.value(), "afterId", after.id());
        }

        <T> Page<T> page(List<T> rows, Function<T, Position> position) {
            return rows.size() <= limit
                    ? new Page<>(rows, null)
                    : new Page<>(rows.subList(0, limit), position.apply(rows.get(limit - 1)));
        }
    }
}
