package dev.glovebox.server;

import static io.javalin.http.HandlerType.DELETE;
import static io.javalin.http.HandlerType.GET;
import static io.javalin.http.HandlerType.PUT;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.workers.Capability;
import dev.glovebox.workers.Deployment;
import dev.glovebox.workers.Workers;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** The schedules of automations. */
final class ScheduleRoutes {
    private static final String SCHEDULES = WorkerRoutes.WORKER + "/schedules";

    private final Workers workers;

    ScheduleRoutes(Workers workers) {
        this.workers = workers;
    }

    void register(Router router) {
        router.add(
                GET,
                SCHEDULES,
                Set.of(Scope.READ, Scope.DEPLOY),
                call -> call.reply(WorkerWire.list(
                        "schedules", workers.schedules().list(WorkerRoutes.worker(workers, call)).stream())));
        router.add(PUT, SCHEDULES + "/{key}", Scope.DEPLOY, this::set);
        router.add(DELETE, SCHEDULES + "/{key}", Scope.DEPLOY, call -> {
            workers.schedules().remove(WorkerRoutes.worker(workers, call), call.path("key"));
            call.reply(Wire.object());
        });
    }

    private void set(Call call) throws IOException {
        Fields body = call.body().allowOnly(List.of("intervalMs", "cron", "timeZone", "input"));
        body.oneOf("intervalMs", "cron");
        if (!(body.json("input").orElse(Wire.object()) instanceof ObjectNode input)) {
            throw body.invalid("input", "it must be an object");
        }
        Deployment deployment = WorkerRoutes.serving(workers, call);
        call.reply(Wire.of(
                "schedule",
                WorkerWire.of(workers.schedules()
                        .set(
                                deployment.worker(),
                                deployment.capability(Capability.Automation.class, call.path("key")),
                                body.count("intervalMs").orElse(null),
                                body.text("cron").orElse(null),
                                body.text("timeZone").orElse("UTC"),
                                input))));
    }
}
