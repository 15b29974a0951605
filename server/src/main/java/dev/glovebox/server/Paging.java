package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.store.Page;
import java.util.function.Function;

/** Vercel's cursor pagination. */
final class Paging {
    private static final int DEFAULT_LIMIT = 20;
    private static final int MAX_LIMIT = 100;

    private Paging() {}

    static Page.Request request(Call call) {

        boolean descending = switch (call.query("sortOrder").orElse("desc")) {
            case "desc" -> true;
            case "asc" -> false;
            default -> throw ApiException.badRequest("sortOrder must be asc or desc");
        };

        return new Page.Request(
                limit(call, DEFAULT_LIMIT, MAX_LIMIT),
                descending,
                call.query("cursor").map(Paging::position).orElse(null));
    }

    /** A larger one loses nothing by being cut: the cursor leads to the rest. */
    static int limit(Call call, int usual, int most) {
        String limit = call.query("limit").orElse(Integer.toString(usual));
        if (!limit.matches("[1-9]\\d{0,8}")) {
            throw ApiException.badRequest("limit must be a positive whole number");
        }
        return Math.min(Integer.parseInt(limit), most);
    }

    static <T> ObjectNode reply(String key, Page<T> page, Function<T, JsonNode> shape) {
        ObjectNode json = Wire.object();
        json.putArray(key).addAll(page.items().stream().map(shape).toList());
        Page.Position next = page.next();
        json.putObject("pagination")
                .put("count", page.items().size())
                .put("next", next == null ? null : next.value() + "." + next.id());
        return json;
    }

    private static Page.Position position(String cursor) {
        if (!cursor.matches("[\\w-]{1,128}\\.[a-z]{3,5}_\\w{28}")) {
            throw ApiException.badRequest("cursor must be the 'next' of an earlier page");
        }
        return new Page.Position(cursor.substring(0, cursor.indexOf('.')), cursor.substring(cursor.indexOf('.') + 1));
    }
}
