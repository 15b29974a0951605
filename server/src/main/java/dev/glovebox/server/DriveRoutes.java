package dev.glovebox.server;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.Drives;
import dev.glovebox.store.Drive;
import dev.glovebox.store.DriveTable;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.util.List;

/** Drives, under both of the paths that the clients use. */
final class DriveRoutes {
    private final Drives drives;

    DriveRoutes(Drives drives) {
        this.drives = drives;
    }

    void register(Router router) {
        for (String all : List.of("/v2/sandboxes/drives", "/v1/drives")) {
            String one = all + "/{name}";
            router.add(HandlerType.GET, all, Scope.READ, this::list);
            router.add(HandlerType.POST, one, Scope.MANAGE, this::getOrCreate);
            router.add(
                    HandlerType.GET,
                    one,
                    Scope.READ,
                    call -> reply(call, 200, drives.get(call.project(), call.path("name"))));
            router.add(
                    HandlerType.DELETE,
                    one,
                    Scope.MANAGE,
                    call -> reply(call, 200, drives.delete(call.project(), call.path("name"))));
            router.add(
                    HandlerType.POST,
                    one + "/fork",
                    Scope.MANAGE,
                    call -> reply(
                            call,
                            201,
                            drives.fork(
                                    call.project(),
                                    call.path("name"),
                                    call.body().requiredText("name"))));
        }
    }

    private void getOrCreate(Call call) throws IOException {
        Fields body = call.body();
        SandboxFields.requireOwnRegion(body);
        Drives.Found found = drives.getOrCreate(
                call.project(), call.path("name"), body.count("maxSizeBytes").orElse(null));
        reply(call, found.created() ? 201 : 200, found.drive());
    }

    private void list(Call call) {
        DriveTable.Order order = switch (call.query("sortBy").orElse("createdAt")) {
            case "createdAt" -> DriveTable.Order.CREATED_AT;
            case "updatedAt" -> DriveTable.Order.UPDATED_AT;
            case "name" -> DriveTable.Order.NAME;
            default -> throw ApiException.badRequest("sortBy must be createdAt, updatedAt or name");
        };
        call.reply(Paging.reply(
                "drives",
                drives.list(call.project(), call.query("namePrefix").orElse(""), order, Paging.request(call)),
                DriveRoutes::json));
    }

    private static void reply(Call call, int status, Drive drive) {
        call.reply(status, Wire.of("drive", json(drive)));
    }

    private static ObjectNode json(Drive drive) {
        ObjectNode json = Wire.object()
                .put("id", drive.id())
                .put("name", drive.name())
                .put("projectId", drive.project().name())
                .put("region", Wire.REGION.get())
                .put("maxSizeBytes", drive.maxBytes());
        Wire.put(json, "createdAt", drive.createdAt());
        Wire.put(json, "updatedAt", drive.updatedAt());
        Wire.put(json, "currentSessionId", drive.sessionId());
        Wire.put(json, "currentSandboxName", drive.sandboxName());
        Wire.put(json, "parentDriveId", drive.parentId());
        Wire.put(json, "rootDriveId", drive.rootId());
        return json;
    }
}
