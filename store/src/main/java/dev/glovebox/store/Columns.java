package dev.glovebox.store;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Conversions between columns and the records' types. */
final class Columns {
    static final JsonMapper JSON = new JsonMapper();

    private Columns() {}

    static Instant instant(ResultSet row, String column) throws SQLException {
        return Instant.ofEpochMilli(row.getLong(column));
    }

    static @Nullable Instant optionalInstant(ResultSet row, String column) throws SQLException {
        return row.getObject(column) == null ? null : instant(row, column);
    }

    static @Nullable Long millis(@Nullable Instant instant) {
        return instant == null ? null : instant.toEpochMilli();
    }

    static @Nullable Duration optionalDuration(ResultSet row, String column) throws SQLException {
        return row.getObject(column) == null ? null : Duration.ofMillis(row.getLong(column));
    }

    static Project project(ResultSet row) throws SQLException {
        return new Project(row.getString("team"), row.getString("project"));
    }

    static Map<String, String> bindings(Project project) {
        return Map.of("team", project.team(), "project", project.name());
    }

    static @Nullable Notice notice(ResultSet row) throws SQLException {
        String limit = row.getString("limit_name");
        String note = row.getString("note");
        return note == null ? null : new Notice(limit == null ? null : Notice.Limit.valueOf(limit), note);
    }

    static Map<String, @Nullable String> bindings(@Nullable Notice notice) {
        Map<String, @Nullable String> bindings = new HashMap<>();
        bindings.put(
                "limit",
                notice == null || notice.limit() == null ? null : notice.limit().name());
        bindings.put("note", notice == null ? null : notice.message());
        return bindings;
    }

    static String json(Object value) {
        return JSON.valueToTree(value).toString();
    }

    static String listed(Collection<String> texts) {
        return json(texts.stream().distinct().collect(Collectors.toMap(text -> text, _ -> "")));
    }

    static @Nullable String jsonOrNull(@Nullable Object value) {
        return value == null ? null : json(value);
    }

    static <T> T fromJson(ResultSet row, String column, Class<T> type) throws SQLException {
        try {
            return JSON.readValue(row.getString(column), type);
        } catch (JsonProcessingException e) {
            throw new SQLException("column " + column + " is damaged", e);
        }
    }
}
