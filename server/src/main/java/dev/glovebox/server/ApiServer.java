package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.Stores;
import dev.glovebox.workers.Workers;
import io.javalin.Javalin;
import io.javalin.compression.CompressionStrategy;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.security.KeyStore;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.HostPort;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.jspecify.annotations.Nullable;

/** The HTTP server. */
public final class ApiServer {
    private static final Duration IDLE_TIMEOUT = Duration.ofMinutes(2);

    private static final int ACCEPT_QUEUE = 1024;
    private static final int INPUT_BUFFER_BYTES = 64 * 1024;

    private final Javalin javalin;
    private final Throttle throttle;

    private ApiServer(Javalin javalin, Throttle throttle) {
        this.javalin = javalin;
        this.throttle = throttle;
    }

    /** Call it only once sandboxes can be created: that is what /healthz tells by answering.
     *
     * @param console null for none
     * @param peerAddress where other nodes reach this one; null unless it is a node
     */
    public static ApiServer start(
            String host,
            int port,
            @Nullable InetSocketAddress peerAddress,
            @Nullable TlsIdentity tls,
            Site site,
            Stores stores,
            Sandboxes sandboxes,
            Workers workers,
            Tokens tokens,
            @Nullable ConsoleSettings console,
            InstantSource clock)
            throws IOException {
        KeyStore keys = tls == null ? null : tls.keyStore();
        Throttle throttle = new Throttle(sandboxes.memory(), clock);
        Connections connections = new Connections(sandboxes.memory());
        CompletableFuture<URI> listening = new CompletableFuture<>();
        PreviewAddresses previews = new PreviewAddresses(site, tokens, listening::join);
        Fleet fleet = sandboxes.fleet();
        Peers peers = new Peers(fleet, stores.key());
        CompletableFuture<ServerConnector> forPeers = new CompletableFuture<>();
        Javalin javalin = Javalin.create(config -> {
            config.startup.showJavalinBanner = false;
            config.startup.showOldJavalinVersionWarning = false;
            config.startup.startupWatcherEnabled = false;
            config.concurrency.useVirtualThreads = true;
            config.http.compressionStrategy = CompressionStrategy.NONE;
            config.jetty.addConnector((server, http) -> connector(connections, server, http, host, port, keys));
            if (peerAddress != null) {
                config.jetty.addConnector((server, http) -> {
                    forPeers.complete(bind(
                            peers.connector(connections, server, http),
                            peerAddress.getHostString(),
                            peerAddress.getPort()));
                    return forPeers.join();
                });
            }
            config.jetty.modifyServer(ApiServer::answerMalformedRequestsInJson);
            config.jetty.modifyServletContextHandler(
                    handler -> handler.insertHandler(new PreviewHandler(sandboxes, previews, tokens, peers)));
            Router router = new Router(
                    config.routes,
                    tokens,
                    new Dispatch(throttle, sandboxes, stores, peers, clock),
                    fleet,
                    site.region());
            Metrics metrics = new Metrics(sandboxes.meter(), sandboxes.pool(), sandboxes.memory(), fleet);
            RequestLog.install(config, metrics, site.logsRequests());
            metrics.register(router);
            registerPublic(router, sandboxes);
            AccountRoutes.register(router);
            NodeRoutes.register(router, fleet);
            new UsageRoutes(sandboxes.meter(), site.prices(), clock).register(router);
            new TerminalRoutes(sandboxes, tokens, throttle, previews).register(router, config);
            // Before the routes that take a name in the same place.
            new FirstVersionRoutes(sandboxes, previews).register(router);
            new SnapshotRoutes(sandboxes).register(router);
            new DriveRoutes(sandboxes.drives()).register(router);
            new ImageRoutes(sandboxes.images()).register(router);
            new SandboxRoutes(sandboxes, previews).register(router);
            new AuditRoutes(sandboxes).register(router);
            new CommandRoutes(sandboxes).register(router);
            new FileRoutes(sandboxes).register(router);
            new WorkerRoutes(workers, sandboxes.placement()).register(router);
            new RunRoutes(workers.history()).register(router);
            new SecretRoutes(workers, previews::base).register(router);
            new SyncRoutes(workers).register(router);
            new ScheduleRoutes(workers).register(router);
            new WebhookRoutes(workers, previews::base, throttle, clock).register(router);
            new ToolRoutes(workers, previews, fleet).register(router);
            if (console != null) {
                new ConsoleRoutes(sandboxes, tokens, console, previews::base).register(router);
            }
        });
        try {
            javalin.start();
            listening.complete(URI.create("%s://%s:%d"
                    .formatted(
                            tls == null ? "http" : "https",
                            host.contains(":") ? "[" + host + "]" : host,
                            javalin.port())));
            sandboxes
                    .identities()
                    .issueAs(requireNonNullElse(
                            site.identityIssuer(), previews.base().toString()));
            if (peerAddress != null) {
                fleet.listenAt(HostPort.normalizeHost(peerAddress.getHostString()) + ":"
                        + forPeers.join().getLocalPort());
            }
            return new ApiServer(javalin, throttle);
        } catch (RuntimeException e) {
            Throwable cause = e;
            while (cause.getCause() != null) {
                cause = cause.getCause();
            }
            throw new IOException(
                    "cannot listen on %s:%d%s: %s"
                            .formatted(
                                    host,
                                    port,
                                    peerAddress == null
                                            ? ""
                                            : " and " + peerAddress.getHostString() + ":" + peerAddress.getPort(),
                                    requireNonNullElse(cause.getMessage(), "no such address")),
                    e);
        }
    }

    public int port() {
        return javalin.port();
    }

    /** First gives requests in progress a moment to send their last records. */
    public void stop() {
        for (int waits = 0; waits < 200 && !throttle.isIdle(); waits++) {
            LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
        }
        javalin.stop();
    }

    private static void registerPublic(Router router, Sandboxes sandboxes) {
        for (String path : List.of("/.well-known/jwks", "/{issuer}/.well-known/jwks")) {
            router.addOpen(
                    HandlerType.GET,
                    path,
                    context -> context.contentType("application/json")
                            .result(sandboxes.identities().publicKeys()));
        }
        // Vercel's clients ask for the second before they open a terminal.
        for (String path : List.of("/healthz", "/health")) {
            router.addOpen(HandlerType.GET, path, context -> {
                // A terminal is of use on a full host too.
                Optional<String> full = sandboxes.diskShares().hostProblem().filter(_ -> path.equals("/healthz"));
                String status = sandboxes.isShuttingDown()
                        ? "shutting_down"
                        : !sandboxes.reachesDatabase() ? "store_unavailable" : full.isPresent() ? "host_full" : "ok";
                ObjectNode json = Wire.object().put("status", status);
                full.ifPresent(problem -> json.put("message", problem));
                context.status(status.equals("ok") ? 200 : 503)
                        .contentType("application/json")
                        .result(json.toString());
            });
        }
        router.addOpen(
                HandlerType.GET,
                "/openapi.json",
                context -> context.contentType("application/json")
                        .result(OpenApi.document(router.routes()).toString()));
    }

    private static ServerConnector connector(
            Connections connections,
            Server server,
            HttpConfiguration http,
            String host,
            int port,
            @Nullable KeyStore keys) {
        Connections.configure(http);
        http.setSendServerVersion(false);
        // Browsers leave brackets unescaped, and web frameworks have them in their files' names.
        http.setUriCompliance(
                http.getUriCompliance().with("previews", UriCompliance.Violation.ILLEGAL_PATH_CHARACTERS));
        http.setMaxResponseHeaderSize(2 * Exchange.MAX_HEAD_BYTES);
        SslContextFactory.Server tls = null;
        if (keys != null) {
            tls = new SslContextFactory.Server();
            tls.setKeyStore(keys);
            tls.setKeyStorePassword(TlsIdentity.STORE_PASSWORD);
            // Redirected clients name Vercel in their Host header.
            http.addCustomizer(new SecureRequestCustomizer(false));
        }
        HttpConnectionFactory plain = new HttpConnectionFactory(http);
        plain.setInputBufferSize(INPUT_BUFFER_BYTES);
        return bind(connections.connector(server, tls, plain), host, port);
    }

    private static ServerConnector bind(ServerConnector connector, String host, int port) {
        connector.setHost(host);
        connector.setPort(port);
        connector.setIdleTimeout(IDLE_TIMEOUT.toMillis());
        connector.setAcceptQueueSize(ACCEPT_QUEUE);

        return connector;
    }

    private static void answerMalformedRequestsInJson(Server server) {
        server.setErrorHandler((_, response, callback) -> {
            response.getHeaders().put(HttpHeader.CONTENT_TYPE, "application/json");
            String reason = HttpStatus.getMessage(response.getStatus());
            ErrorCode code = response.getStatus() == HttpStatus.TOO_MANY_REQUESTS_429
                    ? ErrorCode.RATE_LIMITED
                    : ErrorCode.BAD_REQUEST;
            response.write(
                    true, UTF_8.encode(Router.envelope(Wire.label(code), reason).toString()), callback);
            return true;
        });
    }
}
