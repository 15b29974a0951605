package dev.glovebox.server;

import dev.glovebox.sandboxes.MemoryBudget;
import dev.glovebox.store.Project;
import java.net.Socket;
import java.net.SocketException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.io.ManagedSelector;
import org.eclipse.jetty.io.SocketChannelEndPoint;
import org.eclipse.jetty.io.ssl.SslConnection;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.HttpStream;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.internal.HttpConnection;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.jspecify.annotations.Nullable;

/**
 * Keeps connections from taking the server's memory, or the place of another project's.
 *
 * <p>A connection is busy while it carries a request that some project's share pays for. All others are idle, even in the
 * middle of a request's head, and together get a quarter of the budget. When they exceed that, or the last place is taken,
 * one is closed: the oldest of the project that has most, where those that never had a project count as one.
 */
final class Connections {
    private static final int MAX_CONNECTIONS = 8192;
    private static final int MAX_HEADERS = 256;
    private static final int MAX_UNIDENTIFIED_REQUESTS = 2048;
    private static final int PLAIN_BYTES = 8 * 1024;
    private static final int TLS_BYTES = 24 * 1024;

    /** Its buffers, and a head of the largest size that is all tiny headers. */
    private static final int MIDWAY_BYTES = 256 * 1024;

    /**
     * The kernel would give each local connection megabytes from the start, so a thousand that are not read would use up
     * the host's memory for TCP. A remote one's buffer grows only with what its client takes, and needs to.
     */
    private static final int LOCAL_SEND_BUFFER_BYTES = 128 * 1024;

    private static final Project NOBODY = new Project("", "connections");

    private static final class Group {
        final SequencedSet<Tracked> oldestFirst = new LinkedHashSet<>();
        long bytes;
    }

    private final MemoryBudget.Reservation memory;
    private final long maxIdleBytes;

    // Guarded by this, as is the state of each connection.
    private final Map<Project, Group> idle = new HashMap<>();
    private long idleBytes;
    private int open;
    private int unidentified;

    Connections(MemoryBudget budget) {
        this.memory = budget.open(NOBODY, MemoryBudget.Use.REQUESTS);
        this.maxIdleBytes = budget.size() / 4;
    }

    /** Applies to every connector that is made from the configuration, or from a copy of it. */
    static void configure(HttpConfiguration http) {
        // The cache would take 100 KB for each connection.
        http.setHeaderCacheSize(0);
        http.addCustomizer((request, _) -> {
            if (request.getHeaders().size() > MAX_HEADERS) {
                throw new HttpException.RuntimeException(HttpStatus.REQUEST_HEADER_FIELDS_TOO_LARGE_431);
            }
            Tracked connection = of(request);
            if (!connection.beginRequest()) {
                throw new HttpException.RuntimeException(HttpStatus.TOO_MANY_REQUESTS_429);
            }
            Request.addCompletionListener(
                    request,
                    failure -> connection.endRequest(
                            failure == null && request.getAttribute(HttpStream.UPGRADE_CONNECTION_ATTRIBUTE) != null));
            return request;
        });
    }

    /** Keeps the connection, and runs the release once the response has been sent, or its WebSocket has closed. */
    static void keepFor(Project project, Request request, Runnable release) {
        of(request).claim(project.principal(), release);
    }

    ServerConnector connector(Server server, SslContextFactory.@Nullable Server tls, HttpConnectionFactory http) {
        ServerConnector connector = new ServerConnector(server, tls, http) {
            @Override
            protected SocketChannelEndPoint newEndPoint(
                    SocketChannel channel, ManagedSelector selector, SelectionKey key) {
                Tracked connection = new Tracked(channel, selector, key, this, tls == null ? PLAIN_BYTES : TLS_BYTES);
                connection.setIdleTimeout(getIdleTimeout());
                return connection;
            }

            @Override
            protected void configure(Socket socket) {
                super.configure(socket);
                try {
                    if (socket.getInetAddress().isLoopbackAddress()) {
                        socket.setSendBufferSize(LOCAL_SEND_BUFFER_BYTES);
                    }
                } catch (SocketException _) {
                    // It has been closed already.
                }
            }
        };
        connector.addBean(new NetworkConnectionLimit(MAX_CONNECTIONS, connector));
        return connector;
    }

    private static Tracked of(Request request) {
        EndPoint end = request.getConnectionMetaData().getConnection().getEndPoint();
        return (Tracked) (end instanceof EndPoint.Wrapper secure ? secure.unwrap() : end);
    }

    /** Makes the change under the lock, and afterwards closes the connections for which it has left no room. */
    private void change(Runnable change) {
        List<Tracked> evicted = new ArrayList<>();
        synchronized (this) {
            change.run();
            while (!idle.isEmpty() && (open >= MAX_CONNECTIONS || idleBytes > maxIdleBytes)) {
                evicted.add(Collections.max(idle.values(), Comparator.comparingLong(group -> group.bytes))
                        .oldestFirst
                        .getFirst());
                evicted.getLast().forget();
            }
            memory.resize(idleBytes);
        }
        evicted.forEach(EndPoint::close);
    }

    private final class Tracked extends SocketChannelEndPoint {
        private final int restingBytes;
        private final List<Runnable> releases = new ArrayList<>();
        private Project project = NOBODY;
        private boolean counted;
        private boolean identifying;
        private boolean upgraded;

        /** What it counts for among the idle ones; 0 if it is not one of them. */
        private volatile int bytes;

        Tracked(
                SocketChannel channel,
                ManagedSelector selector,
                SelectionKey key,
                ServerConnector connector,
                int restingBytes) {
            super(channel, selector, key, connector.getScheduler());
            this.restingBytes = restingBytes;
        }

        @Override
        public void onOpen() {
            super.onOpen();
            change(() -> {
                counted = true;
                open++;
                weigh(restingBytes);
            });
        }

        @Override
        protected void needsFillInterest() {
            Connection inner = getConnection() instanceof SslConnection tls
                    ? tls.getSslEndPoint().getConnection()
                    : getConnection();
            reweigh(inner instanceof HttpConnection http && !http.getParser().isStart() ? MIDWAY_BYTES : restingBytes);
            super.needsFillInterest();
        }

        @Override
        protected void onIncompleteFlush() {
            reweigh(MIDWAY_BYTES);
            super.onIncompleteFlush();
        }

        @Override
        public void onClose(@Nullable Throwable cause) {
            super.onClose(cause);
            change(() -> {
                forget();
                // A request in progress holds its memory until it has ended too.
                if (upgraded) {
                    release();
                }
            });
        }

        boolean beginRequest() {
            synchronized (Connections.this) {
                setIdentifying(unidentified < MAX_UNIDENTIFIED_REQUESTS);
                return identifying;
            }
        }

        void claim(Project owner, Runnable release) {
            change(() -> {
                setIdentifying(false);
                weigh(0);
                project = owner;
                releases.add(release);
            });
        }

        void endRequest(boolean upgrading) {
            change(() -> {
                setIdentifying(false);
                upgraded = upgrading && counted;
                if (!upgraded) {
                    release();
                    weigh(counted ? restingBytes : 0);
                }
            });
        }

        void forget() {
            open -= counted ? 1 : 0;
            counted = false;
            weigh(0);
        }

        private void release() {
            releases.forEach(Runnable::run);
            releases.clear();
        }

        private void setIdentifying(boolean now) {
            unidentified += Boolean.compare(now, identifying);
            identifying = now;
        }

        private void reweigh(int next) {
            if (bytes != 0 && bytes != next) {
                change(() -> weigh(bytes == 0 ? 0 : next));
            }
        }

        /** It becomes the youngest of its group. */
        private void weigh(int next) {
            Group group = idle.computeIfAbsent(project, _ -> new Group());
            group.bytes += next - bytes;
            idleBytes += next - bytes;
            bytes = next;
            if (next == 0) {
                group.oldestFirst.remove(this);
            } else {
                group.oldestFirst.addLast(this);
            }
            if (group.oldestFirst.isEmpty()) {
                idle.remove(project);
            }
        }
    }
}
