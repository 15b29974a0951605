package dev.glovebox.server;

import static io.javalin.http.HandlerType.GET;

import dev.glovebox.store.Run;
import dev.glovebox.workers.RunHistory;
import java.io.InputStream;

/** The records of workers' runs. */
final class RunRoutes {
    private static final String RUN = "/v1/runs/{id}";

    private final RunHistory history;

    RunRoutes(RunHistory history) {
        this.history = history;
    }

    void register(Router router) {
        router.add(
                GET,
                WorkerRoutes.WORKER + "/runs",
                Scope.READ,
                call -> call.reply(Paging.reply(
                        "runs",
                        history.list(
                                call.project(),
                                call.path("name"),
                                call.query("user").orElse(null),
                                Paging.request(call)),
                        WorkerWire::run)));
        router.add(GET, RUN, Scope.READ, call -> call.reply(Wire.of("run", WorkerWire.run(run(call)))));
        router.add(GET, RUN + "/logs", Scope.READ, call -> {
            try (InputStream logs = history.logs(run(call))) {
                logs.transferTo(call.stream("text/plain; charset=utf-8"));
            }
        });
        router.add(GET, RUN + "/audit", Scope.READ, call -> AuditRoutes.send(call, () -> history.audit(run(call))));
    }

    private Run run(Call call) {
        return history.get(call.project(), call.path("id"));
    }
}
