package dev.glovebox.server;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.store.Ids;
import dev.glovebox.store.Token;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.spi.LoggingEventBuilder;

/** Gives each request an id, and afterwards a line in the log and a place in the metrics. */
final class RequestLog {
    static final String ID = "X-Request-Id";
    /** Of the request for which the current thread works. */
    static final ScopedValue<String> CURRENT = ScopedValue.newInstance();

    private static final Logger LOG = LoggerFactory.getLogger(RequestLog.class);
    private static final String ROUTE = "glovebox.route";
    private static final String TOKEN = "glovebox.token";

    private RequestLog() {}

    static void install(JavalinConfig config, Metrics metrics, boolean logged) {
        config.routes.before(context -> context.header(ID, "req_" + Ids.randomHex(12)));
        config.requestLogger.http((context, millis) -> {
            String route = context.attribute(ROUTE);
            Token token = context.attribute(TOKEN);
            String method = route == null ? "other" : context.method().name();
            metrics.observe(method, requireNonNullElse(route, "other"), context.statusCode(), millis / 1000.0);
            if (logged && route != null) {
                LoggingEventBuilder line = LOG.atInfo()
                        .addKeyValue("requestId", context.res().getHeader(ID))
                        .addKeyValue("method", method)
                        .addKeyValue("route", route)
                        .addKeyValue("status", context.statusCode())
                        .addKeyValue("millis", Math.round(millis))
                        .addKeyValue("client", Peers.client(Peers.requestOf(context)));
                // Any other's path may be a secret.
                if (token != null) {
                    line = line.addKeyValue("path", context.path())
                            .addKeyValue("team", token.project().team())
                            .addKeyValue("project", token.project().name())
                            .addKeyValue("token", token.id());
                }
                line.log("request");
            }
        });
    }

    /** Returns the request's id. */
    static String matched(Context context, String route) {
        context.attribute(ROUTE, route);
        return context.res().getHeader(ID);
    }

    static void authenticated(Context context, Token token) {
        context.attribute(TOKEN, token);
    }
}
