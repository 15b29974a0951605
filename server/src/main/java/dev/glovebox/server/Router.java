package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.fleet.Elsewhere;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.KeyTooLongException;
import dev.glovebox.store.StoreUnavailableException;
import dev.glovebox.store.Token;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpResponseException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Request;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registers the API's routes. None skips the token, the scope or the throttle, but those that are added as open. */
final class Router {
    private static final Logger LOG = LoggerFactory.getLogger(Router.class);

    private static final String BEARER = "Bearer ";
    private static final int MAX_MESSAGE_CHARACTERS = 5000;

    interface Handler {
        void handle(Call call) throws IOException, InterruptedException;
    }

    /**
     * @param describedAs the path that this one is an alias of, or else itself
     * @param scopes none if it needs no token
     */
    record Route(HandlerType method, String path, String describedAs, Set<Scope> scopes) {}

    private final List<Route> added = new ArrayList<>();
    private final Dispatch dispatch;
    private final Fleet fleet;
    private final String region;
    private final RoutesConfig routes;
    private final Tokens tokens;

    private volatile boolean admitsConsole;

    Router(RoutesConfig routes, Tokens tokens, Dispatch dispatch, Fleet fleet, String region) {
        this.dispatch = dispatch;
        this.fleet = fleet;
        this.region = region;
        this.routes = routes;
        this.tokens = tokens;

        routes.exception(
                HttpResponseException.class,
                (e, context) -> fail(
                        context,
                        e.getStatus() == 404
                                ? new ApiException(
                                        ErrorCode.NOT_FOUND,
                                        "there is no route " + context.method() + " " + context.path())
                                : ApiException.badRequest(String.valueOf(e.getMessage()))));
        routes.exception(Exception.class, (e, context) -> fail(context, e));
    }

    void add(HandlerType method, String path, Scope scope, Handler handler) {
        add(method, path, Set.of(scope), handler);
    }

    /** @param scopes any one of them will do */
    void add(HandlerType method, String path, Set<Scope> scopes, Handler handler) {
        add(method, path, scopes, true, handler);
    }

    /** For a route that is public, or whose URL holds a secret in place of a token. */
    void addOpen(HandlerType method, String path, io.javalin.http.Handler handler) {
        added.add(new Route(method, path, path, Set.of()));
        routes.addHttpHandler(method, path, context -> {
            RequestLog.matched(context, path);
            handler.handle(guarded(context).header("Content-Security-Policy", "sandbox; default-src 'none'"));
        });
    }

    /** For a route that streams its body. */
    void addUpload(String path, Scope scope, Handler handler) {
        add(HandlerType.POST, path, Set.of(scope), false, handler);
    }

    /** For a route of the console's own, which is no part of the API, and knows its callers in its own way. */
    void addForConsole(
            HandlerType method, String path, Function<Context, Token> identifying, Set<Scope> scopes, Handler handler) {
        routes.addHttpHandler(
                method,
                path,
                context -> handle(
                        context, path, new KnownFields(MissingNode.getInstance()), identifying, scopes, true, handler));
    }

    /** For what the console needs before anyone has signed in. */
    void addOpenForConsole(HandlerType method, String path, io.javalin.http.Handler handler) {
        routes.addHttpHandler(method, path, context -> handler.handle(guarded(context)));
    }

    /** Lets a browser that has signed in to the console call the API. */
    void admitConsole() {
        admitsConsole = true;
    }

    List<Route> routes() {
        return List.copyOf(added);
    }

    private void add(HandlerType method, String path, Set<Scope> scopes, boolean holdsBody, Handler handler) {
        for (String alias : Stream.concat(Stream.of(path), FirstVersionRoutes.earlierPath(path).stream())
                .toList()) {
            added.add(new Route(method, alias, path, scopes));
            KnownFields known = new KnownFields(OpenApi.description(added.getLast()));
            // Clients differ in whether their base URL ends in /api.
            for (String prefix : List.of("", "/api")) {
                routes.addHttpHandler(
                        method,
                        prefix + alias,
                        context -> handle(context, alias, known, this::caller, scopes, holdsBody, handler));
            }
        }
    }

    private void handle(
            Context context,
            String route,
            KnownFields known,
            Function<Context, Token> identifying,
            Set<Scope> scopes,
            boolean holdsBody,
            Handler handler) {
        var _ = ScopedValue.where(RequestLog.CURRENT, RequestLog.matched(guarded(context), route))
                .where(Wire.REGION, region)
                .call(() -> serve(context, known, identifying, scopes, holdsBody, handler));
    }

    private Token caller(Context context) {
        return admitsConsole && context.header(ConsolePasses.HEADER) != null && context.header("Authorization") == null
                ? tokens.console().token(context)
                : tokens.verify(bearer(context));
    }

    private boolean serve(
            Context context,
            KnownFields known,
            Function<Context, Token> identifying,
            Set<Scope> scopes,
            boolean holdsBody,
            Handler handler) {
        try {
            fleet.requireLease();
            Token token = identifying.apply(context);
            RequestLog.authenticated(context, token);
            Call call = new Call(context, token, known);
            call.requireAny(scopes);
            known.checkQuery(context.queryParamMap().keySet());
            boolean endless = context.path().endsWith("/audit") && call.queryFlag("follow");
            Grant grant = call.grant();
            cutWhenRevoked(Peers.requestOf(context), endless ? grant : grant.withoutExpiry());
            dispatch.run(context, call, holdsBody, handler);
            return true;
        } catch (Exception e) {
            fail(context, e);
            return false;
        }
    }

    /** Closing the connection fails the handler's reads and writes, whether it streams, waits or has passed the call on. */
    private void cutWhenRevoked(Request request, Grant grant) {
        EndPoint connection = request.getConnectionMetaData().getConnection().getEndPoint();
        RevocationWatcher.Watch watch = tokens.watch(grant, refusal -> connection.close(new EofException(refusal)));
        Request.addCompletionListener(request, _ -> watch.close());
    }

    static ApiException takesNoKey() {
        return new ApiException(ErrorCode.UNSUPPORTED, "Idempotency-Key is not supported on uploads, or on MCP");
    }

    static JsonNode envelope(String code, String message) {
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        json.putObject("error")
                .put("code", code)
                .put("message", message.substring(0, Math.min(message.length(), MAX_MESSAGE_CHARACTERS)));
        return json;
    }

    private static Context guarded(Context context) {
        return context.header("Cache-Control", "no-store").header("X-Content-Type-Options", "nosniff");
    }

    static long bodyBytes(Context context) {
        return context.header("Transfer-Encoding") != null
                ? Fields.MAX_BODY_BYTES
                : Math.min(context.req().getContentLengthLong(), Fields.MAX_BODY_BYTES);
    }

    private static String bearer(Context context) {
        String header = context.header("Authorization");
        if (header == null || !header.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
            throw new ApiException(
                    ErrorCode.UNAUTHORIZED,
                    "send a token as 'Authorization: Bearer TOKEN'; 'glovebox token create' makes one");
        }
        return header.substring(BEARER.length()).strip();
    }

    private static void fail(Context context, Exception cause) {
        if (context.res().isCommitted()) {
            Call.abort(context, cause);
            return;
        }
        ApiException failure = explained(cause);
        if (failure.code() == ErrorCode.INTERNAL_ERROR) {
            LOG.error("a request failed", cause);
        }
        switch (failure.code()) {
            case UNAUTHORIZED -> context.header("WWW-Authenticate", "Bearer");
            case RATE_LIMITED ->
                context.header(
                        "Retry-After",
                        Long.toString(failure.retryAfter().orElse(Duration.ZERO).toSeconds() + 1));
            // Clients wait and retry only if it is 20 or less, and a full host should be reported at once.
            case HOST_FULL -> context.header("Retry-After", "30");
            case STORE_UNAVAILABLE, NODE_UNAVAILABLE -> context.header("Retry-After", "2");
            default -> {}
        }
        context.res().resetBuffer();
        context.status(status(failure.code()))
                .contentType("application/json")
                .result(envelope(Wire.label(failure.code()), String.valueOf(failure.getMessage()))
                        .toString()
                        .getBytes(UTF_8));
    }

    static ApiException explained(Exception cause) {
        if (cause instanceof ApiException known && known.code() != ErrorCode.INTERNAL_ERROR) {
            return known;
        }
        if (ApiException.isDiskFull(cause)) {
            return new ApiException(ErrorCode.HOST_FULL, "the host is full: its disk has no space left");
        }
        Optional<StoreUnavailableException> outage = StoreUnavailableException.behind(cause);
        if (outage.isPresent()) {
            return new ApiException(
                    ErrorCode.STORE_UNAVAILABLE, String.valueOf(outage.get().getMessage()));
        }
        if (cause instanceof Elsewhere) {
            return new ApiException(
                    ErrorCode.NODE_UNAVAILABLE, "the sandbox has just moved to another node; try again");
        }
        if (cause instanceof KeyTooLongException) {
            return ApiException.badRequest(String.valueOf(cause.getMessage()));
        }
        return cause instanceof ApiException known
                ? known
                : new ApiException(ErrorCode.INTERNAL_ERROR, "the server failed; its log has the cause");
    }

    /** Clients repeat a request after any 5xx, so a failure that had an effect, or would recur, is a 4xx. */
    static int status(ErrorCode code) {
        return switch (code) {
            case BAD_REQUEST,
                    UNSUPPORTED,
                    SANDBOX_TIMEOUT_INVALID,
                    EXECUTABLE_NOT_FOUND,
                    COMMAND_NOT_STARTED,
                    COMMAND_STDIN_UNAVAILABLE,
                    DRIVE_NOT_INITIALIZED,
                    FILE_ERROR -> 400;
            case UNAUTHORIZED -> 401;
            case PLAN_LIMIT -> 402;
            case FORBIDDEN -> 403;
            case NOT_FOUND, FILE_NOT_FOUND -> 404;
            case SANDBOX_ALREADY_EXISTS,
                    DRIVE_ALREADY_EXISTS,
                    DRIVE_ATTACHED,
                    CAPTURE_FAILED,
                    NODE_LOST,
                    CONFLICT,
                    OUTCOME_UNKNOWN -> 409;
            case SANDBOX_STOPPED, SNAPSHOT_NOT_FOUND -> 410;
            case TOO_LARGE -> 413;
            case SANDBOX_START_FAILED,
                    SANDBOX_STOPPING,
                    SANDBOX_UNREACHABLE,
                    SOURCE_FAILED,
                    IMAGE_FAILED,
                    LIMIT_REACHED -> 422;
            case RATE_LIMITED, HOST_FULL -> 429;
            case INTERNAL_ERROR -> 500;
            case SHUTTING_DOWN, STORE_UNAVAILABLE, NODE_UNAVAILABLE -> 503;
        };
    }
}
