package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.MemoryBudget;
import dev.glovebox.sandboxes.Preview;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.fleet.Elsewhere;
import dev.glovebox.store.Project;
import dev.glovebox.store.StoreUnavailableException;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/** Takes each request for a preview's host name before the API can see it, and lets it in or not. It also passes on the previews and terminals of other nodes' sandboxes. */
final class PreviewHandler extends Handler.Wrapper {
    static final String TOKEN_PARAMETER = "glovebox_token";
    private static final String TOKEN_HEADER = "X-Glovebox-Token";
    private static final Pattern IN_QUERY = Pattern.compile("(?:^|&)" + TOKEN_PARAMETER + "=([^&]*)");
    private static final Pattern IN_COOKIES = Pattern.compile("(?:^|;)\\s*" + TOKEN_PARAMETER + "=([^;]*)");

    /** Pays for what is passed on to another node, where its project is known and pays too. */
    private static final Project PASSED_ON = new Project("", "passed on");

    /** The heads and the buffers of both directions, beyond those of any request. */
    private static final int PROXY_BYTES = 64 * 1024;

    private final Sandboxes sandboxes;
    private final PreviewAddresses addresses;
    private final Tokens tokens;
    private final Peers peers;

    PreviewHandler(Sandboxes sandboxes, PreviewAddresses addresses, Tokens tokens, Peers peers) {
        this.tokens = tokens;
        this.peers = peers;
        this.sandboxes = sandboxes;
        this.addresses = addresses;
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
        Optional<String> subdomain =
                addresses.subdomainOf(String.valueOf(request.getHttpURI().getHost()));
        Optional<Elsewhere> terminal = subdomain.isEmpty() ? ownerOfTerminal(request) : Optional.empty();
        if (subdomain.isEmpty() && terminal.isEmpty()) {
            return super.handle(request, response, callback);
        }
        Thread.ofVirtual().start(() -> {
            try {
                if (terminal.isPresent()) {
                    admit(PASSED_ON, request);
                    peers.forward(request, response, terminal.get());
                } else {
                    serveAnywhere(subdomain.orElseThrow(), request, response);
                }
                callback.succeeded();
            } catch (IOException | RuntimeException e) {
                fail(response, callback, e);
            }
        });
        return true;
    }

    private Optional<Elsewhere> ownerOfTerminal(Request request) {
        try {
            if (!sandboxes.fleet().isAlone()
                    && TerminalRoutes.SOCKET.equals(request.getHttpURI().getPath())) {
                Tokens.Ticket ticket = tokens.redeem(requireNonNullElse(
                        Request.extractQueryParameters(request).getValue("token"), ""));
                sandboxes
                        .commands(sandboxes.session(ticket.project(), ticket.sessionId()))
                        .requireRunning();
            }
        } catch (Elsewhere owner) {
            return Optional.of(owner);
        } catch (ApiException | StoreUnavailableException _) { // The route says why, in its own way.
        }
        return Optional.empty();
    }

    private void serveAnywhere(String subdomain, Request request, Response response) throws IOException {
        try {
            serve(subdomain, request, response);
        } catch (Elsewhere owner) {
            admit(PASSED_ON, request);
            peers.forward(request, response, owner);
        }
    }

    private void serve(String subdomain, Request request, Response response) throws IOException {
        Preview preview = sandboxes
                .preview(subdomain)
                .orElseThrow(
                        () -> new ApiException(ErrorCode.NOT_FOUND, "no running sandbox has a port at this address"));
        String path = requireNonNullElse(request.getHttpURI().getPath(), "/");
        String query = request.getHttpURI().getQuery();
        String summary = request.getMethod() + " " + path;
        HttpFields.Mutable headers = Peers.headersOf(request);
        boolean tls = addresses.base().getScheme().equals("https")
                || request.getHttpURI().getHost().endsWith(PreviewAddresses.VERCEL_DOMAIN);
        if (addresses.needsToken(preview.needsToken())) {
            String token = addresses.token(subdomain);
            String cookies = String.join("; ", headers.getValuesList(HttpHeader.COOKIE));
            boolean inQuery = has(IN_QUERY, requireNonNullElse(query, ""), token);
            if (!inQuery && !has(IN_COOKIES, cookies, token) && !isToken(headers.get(TOKEN_HEADER), token)) {
                preview.refused(summary);
                throw new ApiException(
                        ErrorCode.UNAUTHORIZED,
                        "this preview is private; send its route's token as ?%s= or in %s"
                                .formatted(TOKEN_PARAMETER, TOKEN_HEADER));
            }
            // The guest gets the token in none of the three places.
            headers.remove(TOKEN_HEADER).remove(HttpHeader.COOKIE);
            Optional.of(without(IN_COOKIES, cookies))
                    .filter(rest -> !rest.isEmpty())
                    .ifPresent(rest -> headers.put(HttpHeader.COOKIE, rest));
            if (inQuery) {
                query = Optional.of(without(IN_QUERY, requireNonNull(query)))
                        .filter(rest -> !rest.isEmpty())
                        .orElse(null);
                response.getHeaders()
                        .add(
                                HttpHeader.SET_COOKIE,
                                "%s=%s; Path=/; HttpOnly; %s"
                                        .formatted(
                                                TOKEN_PARAMETER,
                                                token,
                                                tls ? "Secure; SameSite=None; Partitioned" : "SameSite=Lax"));
                if ("navigate".equals(headers.get("Sec-Fetch-Mode"))
                        && request.getMethod().equals("GET")) {
                    // Out of the address bar, where the page's scripts could read it.
                    response.setStatus(HttpStatus.SEE_OTHER_303);
                    response.getHeaders()
                            .put(
                                    HttpHeader.LOCATION,
                                    path.replaceFirst("^[/\\\\]+", "/") + (query == null ? "" : "?" + query));
                    return;
                }
            }
        }
        admit(preview.project(), request);
        headers.put(HttpHeader.X_FORWARDED_PROTO, tls ? "https" : "http")
                .put(HttpHeader.X_FORWARDED_HOST, request.getHttpURI().getAuthority())
                .put(HttpHeader.X_FORWARDED_FOR, Peers.client(request));
        Exchange.pass(
                Upstream.toGuest(preview, preview.connect(summary)),
                request,
                response,
                path + (query == null ? "" : "?" + query),
                headers);
    }

    private void admit(Project project, Request request) {
        Permit permit = new Permit(sandboxes.memory(), project, MemoryBudget.Use.VISITORS, () -> {});
        Connections.keepFor(project, request, permit::close);
        permit.hold(PROXY_BYTES);
    }

    private static boolean has(Pattern place, String text, String token) {
        return place.matcher(text).results().anyMatch(found -> isToken(found.group(1), token));
    }

    private static boolean isToken(@Nullable String given, String token) {
        return given != null && MessageDigest.isEqual(given.getBytes(UTF_8), token.getBytes(UTF_8));
    }

    private static String without(Pattern place, String text) {
        return place.matcher(text).replaceAll("").replaceFirst("^[&;\\s]+", "");
    }

    private static void fail(Response response, Callback callback, Exception cause) {
        if (response.isCommitted()) {
            callback.failed(new EofException(cause));
            return;
        }
        ApiException failure = cause instanceof ApiException || cause instanceof StoreUnavailableException
                ? Router.explained(cause)
                : new ApiException(
                        ErrorCode.SANDBOX_UNREACHABLE, "the server in the sandbox gave no valid HTTP response");
        response.reset();
        response.setStatus(
                switch (failure.code()) {
                    case NOT_FOUND, UNAUTHORIZED, RATE_LIMITED, STORE_UNAVAILABLE, NODE_UNAVAILABLE ->
                        Router.status(failure.code());
                    default -> HttpStatus.BAD_GATEWAY_502;
                });
        response.getHeaders()
                .put(HttpHeader.CONTENT_TYPE, "application/json")
                .put(HttpHeader.CACHE_CONTROL, "no-store");
        response.write(
                true,
                UTF_8.encode(Router.envelope(Wire.label(failure.code()), String.valueOf(failure.getMessage()))
                        .toString()),
                callback);
    }
}
