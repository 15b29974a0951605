package dev.glovebox.server;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.fleet.Elsewhere;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.sandboxes.fleet.Placement;
import dev.glovebox.store.MasterKey;
import io.javalin.http.Context;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.ee10.servlet.ServletContextRequest;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.jspecify.annotations.Nullable;

/**
 * Passes requests on to the node that has to answer them. They arrive there as they came here, at a port that takes only
 * nodes, and that node checks the caller's token again.
 */
final class Peers {
    private static final String CONNECTOR = "peers";
    private static final String PASSED = "X-Glovebox-Passed";
    private static final String CLIENT = "X-Glovebox-Client";
    private static final String PROTOCOL = "X-Glovebox-Protocol";

    /** Requests that have the same effect when they are made twice. */
    private static final Pattern REPEATABLE =
            Pattern.compile("(GET|DELETE) .*|POST .*/sandboxes/.*/(stop|snapshot|pause|interactive|fs/\\w+)");

    private final Fleet fleet;
    private final @Nullable SSLContext tls;
    private final @Nullable PeerLinks links;

    Peers(Fleet fleet, MasterKey key) throws IOException {
        this.fleet = fleet;
        this.tls = fleet.isAlone() ? null : PeerIdentity.of(key);
        this.links = tls == null ? null : new PeerLinks(fleet, tls);
    }

    /** The nodes that it has come through, or that they could not reach. Only a node is believed. */
    static List<String> passed(Request request) {
        return isFromPeer(request) ? request.getHeaders().getCSV(PASSED, false) : List.of();
    }

    static String client(Request request) {
        return fromPeerOr(request, CLIENT, Request.getRemoteAddr(request));
    }

    /** The version of HTTP that the caller spoke to the first node. */
    static String protocol(Request request) {
        return fromPeerOr(request, PROTOCOL, request.getConnectionMetaData().getProtocol());
    }

    static Request requestOf(Context context) {
        return ServletContextRequest.getServletContextRequest(context.req());
    }

    /** Takes none of a node's headers for the caller's own. */
    static HttpFields.Mutable headersOf(Request request) {
        return HttpFields.build(request.getHeaders())
                .remove(PASSED)
                .remove(CLIENT)
                .remove(PROTOCOL);
    }

    ServerConnector connector(Connections connections, Server server, HttpConfiguration usual) {
        SslContextFactory.Server factory = new SslContextFactory.Server();
        factory.setSslContext(requireNonNull(tls));
        factory.setIncludeProtocols("TLSv1.3");
        factory.setNeedClientAuth(true);
        HttpConfiguration http = new HttpConfiguration(usual);
        http.setRequestHeaderSize(usual.getRequestHeaderSize() + 1024);
        if (http.getCustomizer(SecureRequestCustomizer.class) == null) {
            http.addCustomizer(new SecureRequestCustomizer(false));
        }
        ServerConnector connector = connections.connector(server, factory, new HttpConnectionFactory(http));
        connector.setName(CONNECTOR);
        return connector;
    }

    /** Returns false, with nothing done, if the node cannot be reached and another will do. */
    boolean forward(Context context, Call call, Elsewhere target) throws IOException {
        Request request = requestOf(context);
        Upstream link = dial(target, call.passed()).orElse(null);
        if (link == null) {
            return false;
        }
        // The other node's own limits end a request that is quiet.
        request.addIdleTimeoutListener(_ -> false);
        try {
            new Exchange(link, request.getMethod(), answering(context.res()))
                    .run(
                            request.getHttpURI().getPathQuery(),
                            headers(request, call.passed()),
                            call.unreadBody(),
                            false);
            return true;
        } catch (IOException e) {
            if (!context.res().isCommitted()) {
                context.res().setContentLengthLong(-1);
            }
            throw REPEATABLE.matcher(request.getMethod() + " " + context.path()).matches()
                    ? unreachable(e)
                    : new ApiException(
                            ErrorCode.OUTCOME_UNKNOWN,
                            "the node that had this request stopped answering, and may have carried it out",
                            e);
        } finally {
            link.release();
        }
    }

    /** For a preview or a terminal. */
    void forward(Request request, Response response, Elsewhere target) throws IOException {
        List<String> passed = passed(request);
        Exchange.pass(
                dial(target, passed).orElseThrow(),
                request,
                response,
                request.getHttpURI().getPathQuery(),
                headers(request, passed));
    }

    static ApiException unreachable(Exception cause) {
        return new ApiException(
                ErrorCode.NODE_UNAVAILABLE, "the node that has this sandbox does not answer; try again shortly", cause);
    }

    private Optional<Upstream> dial(Elsewhere target, List<String> passed) {
        Optional<Upstream> link =
                passed.size() < Placement.MAX_NODES ? requireNonNull(links).dial(target.node()) : Optional.empty();
        if (link.isEmpty() && target.isBinding()) {
            throw unreachable(target);
        }
        return link;
    }

    private HttpFields.Mutable headers(Request request, List<String> passed) {
        HttpFields.Mutable headers = headersOf(request);
        // Now, or a caller could have those below dropped by naming them there.
        headers.getCSV(HttpHeader.CONNECTION, false).stream()
                .filter(name -> !name.equalsIgnoreCase("upgrade"))
                .forEach(headers::remove);
        return headers.remove(HttpHeader.CONNECTION)
                .put(
                        PASSED,
                        Stream.concat(passed.stream(), Stream.of(fleet.name())).collect(Collectors.joining(",")))
                .put(CLIENT, client(request))
                .put(PROTOCOL, protocol(request));
    }

    private static String fromPeerOr(Request request, String header, String own) {
        return requireNonNullElse(isFromPeer(request) ? request.getHeaders().get(header) : null, own);
    }

    private static boolean isFromPeer(Request request) {
        return CONNECTOR.equals(request.getConnectionMetaData().getConnector().getName());
    }

    private static Exchange.Answer answering(HttpServletResponse response) {
        return new Exchange.Answer() {
            @Override
            public void head(int status, HttpFields headers) {
                response.setStatus(status);
                response.setContentType(null);
                Set<String> seen = new HashSet<>();
                for (HttpField field : headers) {
                    if (seen.add(field.getLowerCaseName())) {
                        response.setHeader(field.getName(), field.getValue());
                    } else {
                        response.addHeader(field.getName(), field.getValue());
                    }
                }
            }

            @Override
            public void write(ByteBuffer bytes) throws IOException {
                byte[] copy = new byte[bytes.remaining()];
                bytes.get(copy);
                response.getOutputStream().write(copy);
                response.flushBuffer();
            }
        };
    }
}
