package dev.glovebox.server;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.NodeTable;
import io.javalin.http.HandlerType;
import java.util.Comparator;

/** The fleet, for its operator. */
final class NodeRoutes {
    private NodeRoutes() {}

    static void register(Router router, Fleet fleet) {
        router.add(HandlerType.GET, "/v1/nodes", Scope.OPERATOR, call -> call.reply(list(fleet)));
        router.add(
                HandlerType.POST,
                "/v1/nodes/accept-restore",
                Scope.OPERATOR,
                call -> call.reply(Wire.object().put("accepted", fleet.acceptRestore())));
    }

    private static ObjectNode list(Fleet fleet) {
        ObjectNode json = WorkerWire.list(
                        "nodes",
                        fleet.members().stream()
                                .sorted(Comparator.comparing(NodeTable.Member::id))
                                .map(member -> Wire.object()
                                        .put("id", member.id())
                                        .put("address", member.offer().address())
                                        .put("status", status(fleet, member))
                                        .put("sandboxes", member.offer().guests())
                                        .put("room", member.offer().room())))
                .put("answeredBy", fleet.name());
        fleet.restoredDatabase()
                .ifPresent(times -> json.putObject("restoredDatabase")
                        .put("databaseAt", times.database().toEpochMilli())
                        .put("bucketAt", times.bucket().toEpochMilli()));
        return json;
    }

    private static String status(Fleet fleet, NodeTable.Member member) {
        if (!fleet.isResponsive(member)) {
            return "silent";
        }
        return member.offer().draining() ? "draining" : member.offer().address().isEmpty() ? "starting" : "ready";
    }
}
