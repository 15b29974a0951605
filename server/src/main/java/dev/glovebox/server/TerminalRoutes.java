package dev.glovebox.server;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.sandboxes.Sandboxes;
import io.javalin.config.JavalinConfig;
import io.javalin.http.HandlerType;
import io.javalin.websocket.WsContext;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.websocket.core.server.WebSocketServerComponents;

/** Interactive sessions. A token buys a ticket, which opens WebSockets to one session for two minutes. */
final class TerminalRoutes {
    static final String SOCKET = "/v1/terminal";
    private static final String PEER = "glovebox.terminal";

    private final Sandboxes sandboxes;
    private final Tokens tokens;
    private final Throttle throttle;
    private final PreviewAddresses addresses;

    TerminalRoutes(Sandboxes sandboxes, Tokens tokens, Throttle throttle, PreviewAddresses addresses) {
        this.sandboxes = sandboxes;
        this.tokens = tokens;
        this.throttle = throttle;
        this.addresses = addresses;
    }

    void register(Router router, JavalinConfig config) {
        router.add(HandlerType.POST, SandboxRoutes.SESSION + "/interactive", Scope.EXEC, call -> {
            Sandboxes.View view = SandboxRoutes.session(sandboxes, call);
            sandboxes.commands(view).requireRunning();
            call.reply(Wire.object()
                    .put("url", addresses.socket(call.header("Host").orElse("")) + SOCKET)
                    .put(
                            "token",
                            tokens.ticket(new Tokens.Ticket(
                                            call.project(),
                                            call.grant(),
                                            view.session().id()))
                                    .reveal()));
        });
        config.jetty.modifyWebSocketServletFactory(factory -> {
            factory.setMaxBinaryMessageSize(TerminalSocket.MAX_MESSAGE_BYTES);
            factory.setMaxTextMessageSize(TerminalSocket.MAX_MESSAGE_BYTES);
            factory.setIdleTimeout(TerminalSocket.IDLE_TIMEOUT);
        });
        // A small message could inflate, and Node's own client drops those that it is still inflating at the close.
        config.routes.wsBeforeUpgrade(context -> WebSocketServerComponents.getWebSocketComponents(
                        ServletContextHandler.getServletContextHandler(
                                context.req().getServletContext()))
                .getExtensionRegistry()
                .unregister("permessage-deflate"));
        config.routes.wsBeforeUpgrade(SOCKET, context -> {
            Tokens.Ticket ticket = tokens.redeem(requireNonNullElse(context.queryParam("token"), ""));
            context.attribute(PEER, ticket);
            Connections.keepFor(ticket.project(), Peers.requestOf(context), () -> {});
        });
        config.routes.ws(SOCKET, socket -> {
            socket.onConnect(context -> context.attribute(
                    PEER,
                    new TerminalSocket(context, sandboxes, throttle, tokens, requireNonNull(context.attribute(PEER)))));
            socket.onMessage(context -> peer(context).text(context.message()));
            socket.onBinaryMessage(context -> peer(context).input(context.data()));
            socket.onClose(context -> peer(context).close());
            socket.onError(context -> peer(context).close());
        });
    }

    private static TerminalSocket peer(WsContext context) {
        return requireNonNull(context.attribute(PEER));
    }
}
