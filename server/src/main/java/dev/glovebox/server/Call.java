package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Project;
import dev.glovebox.store.Token;
import dev.glovebox.workers.Caller;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletResponse;
import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.eclipse.jetty.ee10.servlet.ServletContextRequest;
import org.jspecify.annotations.Nullable;

/** One authenticated request. */
final class Call {
    private static final long MAX_DRAINED_BYTES = 4L << 30;

    /** A body of up to this size is read before its memory is counted. */
    private static final int SMALL_BODY_BYTES = 8 * 1024;

    /** As bytes, as strings of up to two bytes a character, and as what is stored or sent on. */
    private static final int BODY_COPIES = 4;

    private static final int BYTES_PER_TOKEN = 100;

    /** The buffers of the connection, of gzip and tar, and of the link to the guest. */
    private static final int UPLOAD_BYTES = 512 * 1024;

    interface BodyReader<T> {
        T read(InputStream body) throws IOException, InterruptedException;
    }

    private final Context context;
    private final Token token;
    private final KnownFields known;
    private final List<String> passed;
    private byte @Nullable [] bodyBytes;
    private @Nullable Permit permit;
    private boolean keyed;
    private BiConsumer<Integer, String> outcomeListener = (_, _) -> {};

    Call(Context context, Token token, KnownFields known) {
        this.context = context;
        this.token = token;
        this.known = known;
        this.passed = new ArrayList<>(Peers.passed(Peers.requestOf(context)));
        query("teamId").ifPresent(team -> requireOwn("team", team, project().team()));
        query("projectId").ifPresent(this::requireOwnProject);
        query("project").ifPresent(this::requireOwnProject);
    }

    void admit(Permit granted) {
        permit = granted;
    }

    Permit permit() {
        return requireNonNull(permit);
    }

    Project project() {
        return token.project();
    }

    Token token() {
        return token;
    }

    Grant grant() {
        return Grant.of(token, ConsolePasses.signInId(context));
    }

    /** Null for an operator, who sees every project. */
    @Nullable
    Project projectOrAll() {
        return has(Scope.OPERATOR) ? null : project();
    }

    boolean has(Scope scope) {
        return scope.isHeldBy(token);
    }

    void require(Scope scope) {
        requireAny(Set.of(scope));
    }

    void requireAny(Set<Scope> scopes) {
        if (scopes.stream().noneMatch(this::has)) {
            throw new ApiException(
                    ErrorCode.FORBIDDEN,
                    "this needs a token with the scope "
                            + scopes.stream()
                                    .sorted()
                                    .map(scope -> "'" + scope.label() + "'")
                                    .collect(Collectors.joining(" or ")));
        }
    }

    /** @param user the end user that the request names, if any */
    Caller caller(@Nullable String user, Consumer<String> logs) {
        if (user != null && token.user() != null) {
            requireOwn("user", user, token.user());
        }
        return new Caller(token.id(), user != null ? user : token.user(), logs);
    }

    /** For what acts with a worker's own credentials. */
    void refuseEndUser() {
        if (token.user() != null) {
            throw new ApiException(ErrorCode.FORBIDDEN, "an end user's token can only call tools and automations");
        }
    }

    String path(String name) {
        return context.pathParam(name);
    }

    Optional<String> query(String name) {
        List<String> values = context.queryParams(name);
        if (values.stream().distinct().count() > 1) {
            throw ApiException.badRequest(name + " may be given only once");
        }
        return values.stream().findFirst().filter(value -> !value.isEmpty());
    }

    boolean queryFlag(String name) {
        return switch (query(name).orElse("false").toLowerCase(Locale.ROOT)) {
            case "true", "1" -> true;
            case "false", "0" -> false;
            default -> throw ApiException.badRequest(name + " must be true or false");
        };
    }

    Optional<String> header(String name) {
        return Optional.ofNullable(context.header(name));
    }

    Fields body() throws IOException {
        Fields body = Fields.parse(new ByteArrayInputStream(wholeBody())).refuseNearMisses(known);
        body.text("projectId").ifPresent(this::requireOwnProject);
        return body;
    }

    /** After a refusal the rest is read: a client that is still sending would see a broken connection, and not why. */
    <T> T consumeBody(BodyReader<T> reader) throws IOException, InterruptedException {
        InputStream body = unclosed(bodyStream());
        try {
            permit().awaitRoom(UPLOAD_BYTES);
            return reader.read(body);
        } catch (ApiException e) {
            drain(body, MAX_DRAINED_BYTES);
            throw e;
        }
    }

    /** All that makes it the same request as another. */
    String identity() {
        keyed = true;
        return String.join(
                "\n",
                token.id(),
                context.method().name(),
                context.path(),
                String.valueOf(context.queryString()),
                new String(wholeBody(), ISO_8859_1));
    }

    /** It is kept, for another node that may have to answer. Of one that is too long, this has a byte more than the limit. */
    byte[] wholeBody() {
        try {
            if (bodyBytes == null) {
                bodyBytes = read(context.req().getInputStream());
            }
            return bodyBytes;
        } catch (IOException e) {
            throw new ApiException(ErrorCode.BAD_REQUEST, "the body ends too early", e);
        }
    }

    private byte[] read(InputStream in) throws IOException {
        byte[] body = in.readNBytes(SMALL_BODY_BYTES);
        if (body.length < SMALL_BODY_BYTES) {
            permit().hold(heapBytes(body.length, mostTokensIn(body)));
            return body;
        }
        awaitRoomForBody(in);
        body = new SequenceInputStream(new ByteArrayInputStream(body), unclosed(in))
                .readNBytes(Fields.MAX_BODY_BYTES + 1);
        permit().shrinkBodyTo(heapBytes(body.length, mostTokensIn(body)));
        return body;
    }

    private void awaitRoomForBody(InputStream in) {
        long most = Math.max(0, Router.bodyBytes(context));
        try {
            permit().awaitRoom(heapBytes(most, most / 2));
        } catch (ApiException e) {
            drain(in, Fields.MAX_BODY_BYTES);
            throw e;
        }
    }

    private static long heapBytes(long bodyBytes, long tokens) {
        return BODY_COPIES * bodyBytes + Math.min(tokens, Fields.MAX_TOKENS) * BYTES_PER_TOKEN;
    }

    private static long mostTokensIn(byte[] json) {
        return IntStream.range(0, json.length)
                .filter(i -> json[i] == ',' || json[i] == ':' || json[i] == '[' || json[i] == '{')
                .count();
    }

    private static InputStream unclosed(InputStream in) {
        return new FilterInputStream(in) {
            @Override
            public void close() {}
        };
    }

    private static void drain(InputStream body, long most) {
        try {
            body.skipNBytes(most);
        } catch (IOException _) {
            // It has ended.
        }
    }

    /** For a request of which nothing has been read, or all that {@link #wholeBody} reads. */
    Exchange.Body unreadBody() throws IOException {
        return bodyBytes != null
                ? new Exchange.Body(bodyStream(), bodyBytes.length, false)
                : new Exchange.Body(
                        bodyStream(),
                        context.req().getContentLengthLong(),
                        context.header("Transfer-Encoding") != null);
    }

    /** The nodes that it has come through, or could not reach. */
    List<String> passed() {
        return List.copyOf(passed);
    }

    void passOver(String node) {
        passed.add(node);
    }

    /** The listener is called once at most. */
    void onOutcome(BiConsumer<Integer, String> listener) {
        outcomeListener = listener;
    }

    /** Says that the request has taken effect, and what a repeat of it should be told. */
    void outcome(int status, String json) {
        BiConsumer<Integer, String> listener = outcomeListener;
        outcomeListener = (_, _) -> {};
        listener.accept(status, json);
    }

    void replay(int status, String json) {
        byte[] bytes = json.getBytes(UTF_8);
        permit().hold(bytes.length);
        context.header("Idempotent-Replayed", "true");
        send(status, bytes);
    }

    private InputStream bodyStream() throws IOException {
        return bodyBytes != null
                ? new ByteArrayInputStream(bodyBytes)
                : context.req().getInputStream();
    }

    void reply(JsonNode json) {
        reply(200, json);
    }

    void reply(int status, JsonNode json) {
        reply(status, json, context.method().equals(HandlerType.GET));
    }

    /** For a request that changed nothing, although it is no GET. */
    void replyIfRoom(JsonNode json) {
        reply(200, json, true);
    }

    private void reply(int status, JsonNode json, boolean refusable) {
        String text = (context.path().replaceFirst("^/api", "").startsWith(FirstVersionRoutes.ROOT)
                        ? FirstVersionRoutes.translate(json)
                        : json)
                .toString();
        byte[] bytes = text.getBytes(UTF_8);
        if (refusable) {
            permit().hold(bytes.length);
        } else {
            permit().adjust(bytes.length);
        }
        outcome(status, text);
        send(status, bytes);
    }

    private void send(int status, byte[] json) {
        context.status(status).contentType("application/json").result(json);
    }

    void status(int status) {
        context.status(status);
    }

    /** Lets a servlet answer, with one attribute added to the request. */
    void handOver(HttpServlet servlet, String attribute, Object value) throws IOException {
        if (keyed) {
            throw Router.takesNoKey();
        }
        if (bodyBytes == null) {
            awaitRoomForBody(bodyStream());
        }
        context.req().setAttribute(attribute, value);
        try {
            servlet.service(
                    bodyBytes == null ? context.req() : new ReadRequest(context.req(), bodyBytes), context.res());
        } catch (ServletException e) {
            throw new IOException(e);
        }
    }

    /** Takes over the response. The content type goes out exactly as given; the JavaScript client fails on a charset. */
    OutputStream stream(String contentType) throws IOException {
        // JSON shows where it ends, and so does the stream of a command or run that a POST starts.
        boolean needsChunks = context.method().equals(HandlerType.GET)
                ? !contentType.equals("application/json")
                : contentType.equals("application/octet-stream");
        if (needsChunks && Peers.protocol(Peers.requestOf(context)).equals("HTTP/1.0")) {
            throw ApiException.badRequest("a download needs HTTP/1.1, since in HTTP/1.0 one that was cut short looks"
                    + " whole; in nginx, set proxy_http_version 1.1");
        }
        HttpServletResponse response = context.res();
        response.setContentType(contentType);
        response.setHeader("X-Accel-Buffering", "no");
        // Also for a caller that keeps no connection, which could not otherwise tell a cut from the end.
        response.setHeader("Transfer-Encoding", "chunked");
        return response.getOutputStream();
    }

    /** The same for a file that a browser must save, and never show. */
    OutputStream attachment(String name) throws IOException {
        context.header("Content-Security-Policy", "sandbox; default-src 'none'")
                .header(
                        "Content-Disposition",
                        "attachment; filename*=UTF-8''"
                                + URLEncoder.encode(name, UTF_8)
                                        .replace("+", "%20")
                                        .replace("*", "%2A"));
        return stream("application/octet-stream");
    }

    /** Cuts the connection, which is the only way to tell a client that a body that has begun is incomplete. */
    static void abort(Context context, Throwable cause) {
        ServletContextRequest.getServletContextRequest(context.req())
                .getServletChannel()
                .abort(cause);
    }

    private void requireOwnProject(String name) {
        requireOwn("project", name, project().name());
    }

    static void requireOwn(String kind, String named, String own) {
        if (!named.equals(own)) {
            throw new ApiException(
                    ErrorCode.FORBIDDEN, "the token is for %s '%s', not '%s'".formatted(kind, own, named));
        }
    }
}
