package dev.glovebox.server;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.Snapshots;
import dev.glovebox.store.Page;
import dev.glovebox.store.Snapshot;
import io.javalin.http.HandlerType;
import java.io.IOException;

/** Snapshots, and their way to other servers. */
final class SnapshotRoutes {
    private static final String SNAPSHOTS = "/v2/sandboxes/snapshots";
    private static final String SNAPSHOT = SNAPSHOTS + "/{id}";

    private final Sandboxes sandboxes;
    private final Snapshots snapshots;

    SnapshotRoutes(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
        this.snapshots = sandboxes.snapshots();
    }

    void register(Router router) {
        router.add(HandlerType.POST, SandboxRoutes.SESSION + "/snapshot", Scope.MANAGE, this::create);
        router.add(
                HandlerType.GET,
                SNAPSHOTS,
                Scope.READ,
                call -> call.reply(Paging.reply(
                        "snapshots",
                        snapshots.list(call.project(), call.query("name").orElse(null), Paging.request(call)),
                        SnapshotRoutes::json)));
        router.add(HandlerType.GET, SNAPSHOTS + "/tree", Scope.READ, this::tree);
        router.addUpload(
                SNAPSHOTS + "/import",
                Scope.MANAGE,
                call -> call.reply(
                        201,
                        Wire.of(
                                "snapshot",
                                json(call.consumeBody(
                                        body -> sandboxes.archives().importFrom(call.project(), body))))));
        router.add(
                HandlerType.GET,
                SNAPSHOT,
                Scope.READ,
                call -> call.reply(Wire.of("snapshot", json(snapshots.get(call.project(), call.path("id"))))));
        router.add(
                HandlerType.DELETE,
                SNAPSHOT,
                Scope.MANAGE,
                call -> call.reply(Wire.of("snapshot", json(snapshots.delete(call.project(), call.path("id"))))));
        router.add(HandlerType.GET, SNAPSHOT + "/export", Scope.FILES, call -> {
            // It has root's files too, which only a command could read.
            call.require(Scope.EXEC);
            sandboxes.archives().export(call.project(), call.path("id"), call.stream("application/gzip"));
        });
    }

    static ObjectNode json(Snapshot snapshot) {
        ObjectNode json = Wire.object()
                .put("id", snapshot.id())
                .put("sourceSessionId", snapshot.sessionId())
                // As version 1 of the JavaScript client calls it.
                .put("sourceSandboxId", snapshot.sessionId())
                .put("region", Wire.REGION.get())
                .put("status", snapshot.deleted() ? "deleted" : "created")
                .put("sizeBytes", snapshot.bytes())
                .put("creationMethod", snapshot.manual() ? "manual" : "automatic");
        json.putArray("regions").add(Wire.REGION.get());
        Wire.put(json, "parentId", snapshot.parentId());
        Wire.put(json, "createdAt", snapshot.createdAt());
        Wire.put(json, "updatedAt", snapshot.updatedAt());
        Wire.put(json, "lastUsedAt", snapshot.lastUsedAt());
        Wire.put(json, "expiresAt", snapshot.expiresAt());
        return json;
    }

    private void create(Call call) throws IOException {
        Sandboxes.View view = sandboxes.snapshot(
                SandboxRoutes.session(sandboxes, call),
                call.body().count("expiration").orElse(null));
        call.reply(201, Wire.of("snapshot", json(view.snapshot().orElseThrow())).set("session", Wire.session(view)));
    }

    private void tree(Call call) {
        Page.Request page = Paging.request(call);
        Snapshots.Tree tree = snapshots.tree(
                call.project(),
                call.query("snapshotId").orElseThrow(() -> ApiException.badRequest("snapshotId is required")),
                page.descending(),
                page.limit());
        ObjectNode json = Wire.of("anchor", treeNode(tree.anchor()));
        json.putArray("snapshots")
                .addAll(tree.line().stream().map(SnapshotRoutes::treeNode).toList());
        json.putObject("pagination")
                .put("count", tree.line().size())
                .put("next", tree.more() ? tree.line().getLast().snapshot().id() : null);
        call.reply(json);
    }

    private static ObjectNode treeNode(Snapshots.TreeNode node) {
        ObjectNode json = Wire.of("snapshot", json(node.snapshot()))
                .put("count", (node.siblings().size() + 1) + (node.moreSiblings() ? "+" : ""));
        json.putArray("siblings")
                .addAll(node.siblings().stream().map(SnapshotRoutes::json).toList());
        return json;
    }
}
