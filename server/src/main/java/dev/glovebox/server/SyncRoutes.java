package dev.glovebox.server;

import static io.javalin.http.HandlerType.DELETE;
import static io.javalin.http.HandlerType.GET;
import static io.javalin.http.HandlerType.POST;
import static io.javalin.http.HandlerType.PUT;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.store.Worker;
import dev.glovebox.workers.Capability;
import dev.glovebox.workers.Deployment;
import dev.glovebox.workers.Manifest;
import dev.glovebox.workers.Syncs;
import dev.glovebox.workers.Tables;
import dev.glovebox.workers.Workers;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Syncs, the tables that they fill, and those tables' mirrors. */
final class SyncRoutes {
    private static final String SYNC = WorkerRoutes.WORKER + "/syncs/{key}";
    private static final String DATABASE = WorkerRoutes.WORKER + "/databases/{key}";
    private static final int MAX_ROWS = 1000;

    private interface Action {
        void on(Call call, Deployment deployment, Capability.Sync sync) throws IOException, InterruptedException;
    }

    private final Workers workers;
    private final Syncs syncs;

    SyncRoutes(Workers workers) {
        this.workers = workers;
        this.syncs = workers.syncs();
    }

    void register(Router router) {
        router.add(GET, WorkerRoutes.WORKER + "/syncs", Scope.OF_WORKERS, call -> {
            call.refuseEndUser();
            Deployment deployment = WorkerRoutes.serving(workers, call);
            call.reply(WorkerWire.list(
                    "syncs",
                    deployment.manifest().all(Capability.Sync.class).stream()
                            .map(sync -> syncs.status(deployment, sync))));
        });
        router.add(GET, SYNC, Scope.OF_WORKERS, thenStatus((_, _) -> {}));
        router.add(
                POST,
                SYNC + "/pause",
                Scope.DEPLOY,
                thenStatus((deployment, sync) -> syncs.setPaused(deployment, sync, true)));
        router.add(
                POST,
                SYNC + "/resume",
                Scope.DEPLOY,
                thenStatus((deployment, sync) -> syncs.setPaused(deployment, sync, false)));
        router.add(DELETE, SYNC + "/state", Scope.DEPLOY, thenStatus(syncs::reset));
        router.add(
                GET,
                SYNC + "/state",
                Scope.READ,
                onSync((call, deployment, sync) ->
                        call.reply(Wire.object().putRawValue("state", new RawValue(syncs.cursor(deployment, sync))))));
        router.add(POST, SYNC + "/trigger", Scope.CALL, onSync((call, deployment, sync) -> {
            call.body().allowOnly(List.of());
            call.reply(202, Wire.object().put("cycle", syncs.trigger(deployment, sync)));
        }));
        router.add(POST, SYNC + "/preview", Scope.CALL, onSync((call, deployment, sync) -> {
            RunReply reply = new RunReply(call);
            reply.finish(syncs.preview(
                    deployment,
                    sync,
                    call.body().allowOnly(List.of("context")).json("context").orElse(null),
                    reply.caller(null)));
        }));

        router.add(GET, WorkerRoutes.WORKER + "/databases", Set.of(Scope.READ, Scope.DEPLOY), call -> {
            Deployment deployment = WorkerRoutes.serving(workers, call);
            call.reply(WorkerWire.list(
                    "databases",
                    deployment.manifest().databases().stream().map(table -> describe(deployment.worker(), table))));
        });
        router.add(GET, DATABASE + "/rows", Scope.READ, this::rows);
        router.add(
                PUT,
                DATABASE + "/mirror",
                Scope.DEPLOY,
                call -> mirror(
                        call, call.body().allowOnly(List.of("notionDatabase")).requiredText("notionDatabase")));
        router.add(DELETE, DATABASE + "/mirror", Scope.DEPLOY, call -> mirror(call, null));
    }

    private Router.Handler onSync(Action action) {
        return call -> {
            call.refuseEndUser();
            Deployment deployment = WorkerRoutes.serving(workers, call);
            action.on(call, deployment, deployment.capability(Capability.Sync.class, call.path("key")));
        };
    }

    private Router.Handler thenStatus(BiConsumer<Deployment, Capability.Sync> change) {
        return onSync((call, deployment, sync) -> {
            change.accept(deployment, sync);
            call.reply(Wire.of("sync", WorkerWire.of(syncs.status(deployment, sync))));
        });
    }

    private void rows(Call call) {
        Deployment deployment = WorkerRoutes.serving(workers, call);
        Manifest.Table table = deployment.database(call.path("key"));
        String cursor = call.query("cursor").orElse("");
        if (!cursor.matches("[\\w-]*") || cursor.length() % 4 == 1) {
            throw ApiException.badRequest("cursor must be the 'next' of an earlier page");
        }
        Tables.Rows page = workers.tables()
                .page(
                        deployment.worker(),
                        table,
                        new String(Base64.getUrlDecoder().decode(cursor), UTF_8),
                        Paging.limit(call, 100, MAX_ROWS));
        ObjectNode json = WorkerWire.list("columns", table.columns().stream());
        ArrayNode rows = json.putArray("rows");
        page.rows().forEach(row -> rows.addRawValue(new RawValue(row)));
        json.putObject("pagination")
                .put("count", rows.size())
                .put(
                        "next",
                        page.next() == null
                                ? null
                                : Base64.getUrlEncoder()
                                        .withoutPadding()
                                        .encodeToString(page.next().getBytes(UTF_8)));
        call.reply(json);
    }

    private void mirror(Call call, @Nullable String target) throws InterruptedException {
        Deployment deployment = WorkerRoutes.serving(workers, call);
        Manifest.Table table = deployment.database(call.path("key"));
        if (target == null) {
            workers.mirrors().remove(deployment.worker(), table);
        } else {
            workers.mirrors().set(deployment.worker(), table, target);
        }
        call.reply(Wire.of("database", describe(deployment.worker(), table)));
    }

    private ObjectNode describe(Worker worker, Manifest.Table table) {
        return WorkerWire.of(table)
                .put("key", Capability.slug(table.key()))
                .put("rows", workers.tables().count(worker, table))
                .set(
                        "mirror",
                        workers.mirrors()
                                .status(worker, table)
                                .map(WorkerWire::of)
                                .orElse(null));
    }
}
