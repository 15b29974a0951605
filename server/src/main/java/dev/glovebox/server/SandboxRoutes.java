package dev.glovebox.server;

import static io.javalin.http.HandlerType.DELETE;
import static io.javalin.http.HandlerType.GET;
import static io.javalin.http.HandlerType.PATCH;
import static io.javalin.http.HandlerType.POST;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.machine.ImageName;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.NewSandbox;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.fleet.Placement;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.SandboxTable;
import dev.glovebox.store.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Sandboxes and their sessions. */
final class SandboxRoutes {
    static final String SESSION = "/v2/sandboxes/sessions/{session}";

    private static final String SANDBOX = "/v2/sandboxes/{name}";

    private final Sandboxes sandboxes;
    private final PreviewAddresses previews;

    SandboxRoutes(Sandboxes sandboxes, PreviewAddresses previews) {
        this.previews = previews;
        this.sandboxes = sandboxes;
    }

    void register(Router router) {
        // Before the routes that take a name in the same place.

        router.add(GET, "/v2/sandboxes/sessions", Scope.READ, this::listSessions);

        router.add(POST, "/v2/sandboxes", Scope.MANAGE, call -> create(call, ImageName.RUNTIME_NODE_24));
        router.add(POST, "/v3/sandboxes", Scope.MANAGE, call -> create(call, ImageName.UNIVERSAL));
        router.add(GET, "/v2/sandboxes", Scope.READ, this::list);
        router.add(GET, SANDBOX, Scope.READ, this::get);
        router.add(POST, SANDBOX + "/fork", Scope.MANAGE, this::fork);
        router.add(POST, SANDBOX + "/rollback", Scope.MANAGE, this::rollBack);
        router.add(PATCH, SANDBOX, Scope.MANAGE, this::update);
        router.add(
                DELETE,
                SANDBOX,
                Scope.MANAGE,
                call -> call.reply(Wire.of(
                        "sandbox",
                        Wire.sandbox(sandboxes.delete(
                                call.project(), name(call), call.queryFlag("deleteOrphanSnapshots"))))));

        router.add(GET, SESSION, Scope.READ, call -> call.reply(sessionAndRoutes(session(sandboxes, call))));
        router.add(
                GET,
                SESSION + "/load",
                Scope.READ,
                call -> call.reply(
                        WorkerWire.list("samples", sandboxes.meter().load(session(sandboxes, call)).stream())));
        router.add(
                PATCH,
                SANDBOX + "/network-policy",
                Scope.MANAGE,
                call -> call.reply(Wire.of(
                        "sandbox",
                        Wire.sandbox(
                                sandboxes.editNetwork(call.project(), name(call), PolicyEdit.read(call.body()))))));
        router.add(POST, SESSION + "/stop", Scope.MANAGE, this::stop);
        router.add(
                POST,
                SESSION + "/pause",
                Scope.MANAGE,
                call -> call.reply(sandboxAndSession(sandboxes.pause(session(sandboxes, call)))));
        router.add(POST, SESSION + "/extend-timeout", Scope.MANAGE, this::extendTimeout);
        router.add(
                POST,
                SESSION + "/network-policy",
                Scope.MANAGE,
                call -> call.reply(Wire.of(
                        "session",
                        Wire.session(sandboxes.setNetwork(session(sandboxes, call), PolicyFields.read(call.body()))))));
    }

    static Sandboxes.View session(Sandboxes sandboxes, Call call) {
        return held(call, sandboxes.session(call.project(), call.path("session")));
    }

    private static Sandboxes.View held(Call call, Sandboxes.View view) {
        call.permit().hold(view.sandbox().heapBytes());
        return view;
    }

    /** Counts the sandbox's record before the request waits for its lock, or has an effect. */
    private String name(Call call) {
        return held(call, sandboxes.get(call.project(), call.path("name")))
                .sandbox()
                .name();
    }

    static Sandboxes.View create(Sandboxes sandboxes, Call call, NewSandbox request) {
        return sandboxes
                .placement()
                .place(
                        call.passed(),
                        new Placement.Needs(
                                call.project(),
                                request.snapshotId(),
                                request.settings().storage().mounts()),
                        () -> sandboxes.create(call.project(), request));
    }

    private void create(Call call, ImageName defaultImage) throws IOException {
        Fields body = call.body();
        call.reply(sandboxAndSession(
                create(sandboxes, call, SandboxFields.create(body, defaultImage, sandboxes.defaults(call.project())))));
    }

    private void fork(Call call) throws IOException {
        Fields body = call.body();
        Sandboxes.View source = sandboxes.settled(call.project(), name(call));
        if (!body.flag("live").orElse(false)) {
            call.reply(sandboxAndSession(create(sandboxes, call, SandboxFields.fork(body, source))));
            return;
        }
        List<NewSandbox> requests = SandboxFields.liveForks(body, source);
        call.permit().hold(requests.size() * (source.sandbox().heapBytes() + 4L * call.wholeBody().length));
        List<ObjectNode> forks = sandboxes.forkLive(source, requests).stream()
                .map(this::sandboxAndSession)
                .toList();
        ObjectNode json = forks.getFirst().deepCopy();
        json.putArray("forks").addAll(forks);
        call.reply(json);
    }

    private void stop(Call call) {
        Sandboxes.View view = sandboxes.stop(session(sandboxes, call));
        ObjectNode json = sandboxAndSession(view);
        view.snapshot().ifPresent(snapshot -> json.set("snapshot", SnapshotRoutes.json(snapshot)));
        call.reply(json);
    }

    private void get(Call call) {
        Sandboxes.Resumed found =
                new Sandboxes.Resumed(held(call, sandboxes.get(call.project(), call.path("name"))), false);
        if (call.queryFlag("resume")) {
            Sandbox sandbox = found.view().sandbox();
            Supplier<Sandboxes.Resumed> resuming =
                    () -> sandboxes.resume(call.project(), sandbox.name(), () -> call.require(Scope.MANAGE));
            found = found.view().session().stoppedAt() == null
                    ? resuming.get()
                    : sandboxes
                            .placement()
                            .place(
                                    call.passed(),
                                    new Placement.Needs(
                                            call.project(),
                                            sandbox.currentSnapshotId(),
                                            sandbox.settings().storage().mounts()),
                                    resuming);
        }
        call.reply(sandboxAndSession(found.view()).put("resumed", found.booted()));
    }

    private void update(Call call) throws IOException {
        Fields body = call.body();
        List.of("image", "runtime", "source").forEach(name -> body.refuse(name, "it is only for a new sandbox"));
        Sandboxes.View view = sandboxes.update(
                call.project(),
                name(call),
                settings -> SandboxFields.apply(body, settings),
                SandboxFields.policy(body),
                body.text("currentSnapshotId").orElse(null));
        call.reply(withRoutes(Wire.of("sandbox", Wire.sandbox(view)), view));
    }

    private void rollBack(Call call) throws IOException {
        Fields body = call.body();
        call.reply(sandboxAndSession(sandboxes.rollBack(
                call.project(),
                name(call),
                body.text("snapshotId").orElseThrow(() -> body.missing("snapshotId")),
                body.flag("restart").orElse(false))));
    }

    private void list(Call call) {
        SandboxTable.Order order = switch (call.query("sortBy").orElse("createdAt")) {
            case "createdAt" -> SandboxTable.Order.CREATED_AT;
            case "name" -> SandboxTable.Order.NAME;
            case "statusUpdatedAt" -> SandboxTable.Order.STATUS_UPDATED_AT;
            case "currentSnapshotId" -> SandboxTable.Order.CURRENT_SNAPSHOT_ID;
            default ->
                throw ApiException.badRequest("sortBy must be createdAt, name, statusUpdatedAt or currentSnapshotId");
        };
        SandboxTable.Filter filter = new SandboxTable.Filter(
                call.query("namePrefix").orElse(""),
                call.query("tags").map(SandboxRoutes::tag).orElse(null),
                call.query("status").map(SandboxRoutes::status).orElse(null),
                call.query("search").orElse(""));
        call.reply(Paging.reply(
                "sandboxes",
                sandboxes.list(call.project(), filter, order, Paging.request(call), call.permit()::hold),
                Wire::sandbox));
    }

    private void listSessions(Call call) {
        call.reply(Paging.reply(
                "sessions",
                sandboxes.sessions(
                        call.project(), call.query("name").orElse(null), Paging.request(call), call.permit()::hold),
                Wire::session));
    }

    private void extendTimeout(Call call) throws IOException {
        Sandboxes.View view = session(sandboxes, call);
        Fields body = call.body();
        Duration extension = Duration.ofMillis(body.count("duration").orElseThrow(() -> body.missing("duration")));
        call.reply(Wire.of("session", Wire.session(sandboxes.extendTimeout(view, extension))));
    }

    private ObjectNode sandboxAndSession(Sandboxes.View view) {
        return sessionAndRoutes(view).set("sandbox", Wire.sandbox(view));
    }

    private ObjectNode sessionAndRoutes(Sandboxes.View view) {
        return withRoutes(Wire.of("session", Wire.session(view)), view);
    }

    private ObjectNode withRoutes(ObjectNode json, Sandboxes.View view) {
        return json.set("routes", previews.routes(view.sandbox().settings().previews()));
    }

    private static Map.Entry<String, String> tag(String filter) {
        int colon = filter.indexOf(':');
        if (colon < 1) {
            throw ApiException.badRequest("tags must have the form key:value");
        }
        return Map.entry(filter.substring(0, colon), filter.substring(colon + 1));
    }

    private static Status status(String label) {
        return Arrays.stream(Status.values())
                .filter(status -> Wire.label(status).equals(label))
                .findFirst()
                .orElseThrow(() -> ApiException.badRequest("status must be one of "
                        + Arrays.stream(Status.values()).map(Wire::label).toList()));
    }
}
