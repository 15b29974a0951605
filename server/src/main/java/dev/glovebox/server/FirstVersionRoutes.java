package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.machine.ImageName;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.store.Page;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.Storage;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The API of {@code @vercel/sandbox} 1.x, whose "sandbox" is a session of one that is not persistent. Most of its routes are the later ones under other paths. */
final class FirstVersionRoutes {
    static final String ROOT = "/v1/sandboxes";

    private final Sandboxes sandboxes;
    private final PreviewAddresses previews;

    FirstVersionRoutes(Sandboxes sandboxes, PreviewAddresses previews) {
        this.sandboxes = sandboxes;
        this.previews = previews;
    }

    /** The path that a route had then, if it was there. */
    static Optional<String> earlierPath(String path) {
        return Optional.of(path)
                .filter(_ -> path.matches("/v2/sandboxes/(snapshots/\\{id}|sessions/(?!.*(stdin|interactive)).+)"))
                .map(_ -> path.replaceFirst("^/v2/sandboxes(/sessions)?", ROOT)
                        .replace("/cmd/{command}/kill", "/{command}/kill"));
    }

    static JsonNode translate(JsonNode reply) {
        return reply instanceof ObjectNode object && object.has("session")
                ? object.set("sandbox", object.remove("session"))
                : reply;
    }

    void register(Router router) {
        router.add(HandlerType.POST, ROOT, Scope.MANAGE, this::create);
        router.add(
                HandlerType.GET,
                ROOT,
                Scope.READ,
                call -> list(
                        call,
                        "sandboxes",
                        page -> sandboxes.sessions(call.project(), null, page, call.permit()::hold),
                        Wire::session));
        router.add(
                HandlerType.GET,
                ROOT + "/snapshots",
                Scope.READ,
                call -> list(
                        call,
                        "snapshots",
                        page -> sandboxes.snapshots().list(call.project(), null, page),
                        SnapshotRoutes::json));
    }

    private void create(Call call) throws IOException {
        SandboxSettings usual = sandboxes.defaults(call.project());
        Sandboxes.View view = SandboxRoutes.create(
                sandboxes,
                call,
                SandboxFields.create(
                        call.body(),
                        ImageName.RUNTIME_NODE_24,
                        SandboxSettings.plain(
                                false,
                                usual.vcpus(),
                                usual.memoryMegabytes(),
                                Duration.ofMillis(usual.timeoutMillis()),
                                Storage.DEFAULT)));
        call.reply(Wire.of("session", Wire.session(view))
                .set("routes", previews.routes(view.sandbox().settings().previews())));
    }

    /** Newest first. A page's {@code next} is the {@code until} of the one after it. */
    private static <T> void list(
            Call call, String key, Function<Page.Request, Page<T>> source, Function<T, JsonNode> shape) {
        long since = time(call, "since").orElse(0L);
        int limit = Paging.request(call).limit();
        Page.Position after = time(call, "until")
                .map(until -> new Page.Position(until.toString(), ""))
                .orElse(null);
        List<JsonNode> found = new ArrayList<>();
        do {
            Page<T> page = source.apply(new Page.Request(limit + 1, true, after));
            page.items().stream()
                    .map(shape)
                    .filter(item -> createdAt(item) >= since)
                    .forEach(found::add);
            after = page.next();
        } while (after != null && Long.parseLong(after.value()) >= since && pageSize(found, limit) == found.size());

        List<JsonNode> items = found.subList(0, pageSize(found, limit));
        ObjectNode json = WorkerWire.list(key, items.stream());
        json.putObject("pagination")
                .put("count", items.size())
                .put("next", items.size() == found.size() ? null : createdAt(items.getLast()))
                .put("prev", items.isEmpty() ? null : createdAt(items.getFirst()));
        call.reply(json);
    }

    /**
     * A time is the only cursor, so a page must not end within a millisecond. It ends before one that does not fit, or
     * has more than the limit if that is its first.
     */
    private static int pageSize(List<JsonNode> found, int limit) {
        if (found.size() <= limit) {
            return found.size();
        }
        long excluded = createdAt(found.get(limit));
        long oldest = excluded == createdAt(found.getFirst()) ? excluded : excluded + 1;
        return (int) found.stream().filter(item -> createdAt(item) >= oldest).count();
    }

    private static long createdAt(JsonNode item) {
        return item.path("createdAt").asLong();
    }

    private static Optional<Long> time(Call call, String name) {
        return call.query(name).map(text -> {
            if (!text.matches("\\d{1,15}")) {
                throw ApiException.badRequest(name + " must be in milliseconds since the epoch");
            }
            return Long.parseLong(text);
        });
    }
}
