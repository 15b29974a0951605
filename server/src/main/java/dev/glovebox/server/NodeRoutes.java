package dev.glovebox.server;

import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.NodeTable;
import io.javalin.http.HandlerType;
import java.util.Comparator;

/** The fleet, for its operator. */
final class NodeRoutes {
    private NodeRoutes() {}

    static void register(Router router, Fleet fleet) {
        router.add(
                HandlerType.GET,
                "/v1/nodes",
                Scope.OPERATOR,
                call -> call.reply(WorkerWire.list(
                                "nodes",
                                fleet.members().stream()
                                        .sorted(Comparator.comparing(NodeTable.Member::id))
                                        .map(member -> Wire.object()
                                                .put("id", member.id())
                                                .put("address", member.offer().address())
                                                .put(
                                                        "status",
                                                        !fleet.isResponsive(member)
                                                                ? "silent"
                                                                : member.offer().draining()
                                                                        ? "draining"
                                                                        : member.offer()
                                                                                        .address()
                                                                                        .isEmpty()
                                                                                ? "starting"
                                                                                : "ready")
                                                .put("sandboxes", member.offer().guests())
                                                .put("room", member.offer().room())))
                        .put("answeredBy", fleet.name())));
    }
}
