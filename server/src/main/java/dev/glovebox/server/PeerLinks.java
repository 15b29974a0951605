package dev.glovebox.server;

import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.NodeTable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;

/** Dials other nodes, and cuts the links to one that the fleet has given up, which would otherwise wait for ever. */
final class PeerLinks {
    private static final int CONNECT_MILLIS = 3000;
    private static final int HANDSHAKE_MILLIS = 10_000;
    private static final Duration CHECK_PERIOD = Duration.ofSeconds(1);

    /** The list of nodes may not show a new one yet, and one that has left still sends its last bytes. */
    private static final int CHECKS_MISSED = 3;

    private final Fleet fleet;
    private final SSLContext tls;
    private final Set<PeerLink> open = ConcurrentHashMap.newKeySet();

    PeerLinks(Fleet fleet, SSLContext tls) {
        this.fleet = fleet;
        this.tls = tls;
        Thread.ofVirtual().name("peer-links").start(() -> {
            while (true) {
                LockSupport.parkNanos(CHECK_PERIOD.toNanos());
                Set<Integer> epochs =
                        fleet.members().stream().map(NodeTable.Member::epoch).collect(Collectors.toSet());
                open.forEach(link -> link.check(epochs));
            }
        });
    }

    /** Empty if it cannot be reached, in which case it has got nothing. */
    Optional<Upstream> dial(String node) {
        return fleet.find(node).flatMap(member -> {
            URI address = URI.create("//" + member.offer().address());
            Socket plain = new Socket(Proxy.NO_PROXY);
            try {
                plain.setTcpNoDelay(true);
                plain.setKeepAlive(true);
                plain.connect(new InetSocketAddress(address.getHost(), address.getPort()), CONNECT_MILLIS);
                SSLSocket secure = (SSLSocket)
                        tls.getSocketFactory().createSocket(plain, address.getHost(), address.getPort(), true);
                secure.setSoTimeout(HANDSHAKE_MILLIS);
                secure.startHandshake();
                secure.setSoTimeout(0);
                PeerLink link = new PeerLink(member, plain, secure);
                open.add(link);
                return Optional.of(link);
            } catch (IOException e) {
                close(plain);
                return Optional.empty();
            }
        });
    }

    private static void close(Socket socket) {
        try {
            socket.close();
        } catch (IOException _) {
            // The descriptor is released whatever close reports.
        }
    }

    private final class PeerLink implements Upstream {
        private final NodeTable.Member member;
        private final Socket plain;
        private final InputStream in;
        private final OutputStream out;
        private final long opened = System.nanoTime();
        private int missed;

        PeerLink(NodeTable.Member member, Socket plain, SSLSocket secure) throws IOException {
            this.member = member;
            this.plain = plain;
            this.in = secure.getInputStream();
            this.out = secure.getOutputStream();
        }

        void check(Set<Integer> epochs) {
            boolean young = System.nanoTime() - opened < member.term().toNanos() / 4;
            missed = (young || epochs.contains(member.epoch())) && fleet.holdsLease() ? 0 : missed + 1;
            if (missed >= CHECKS_MISSED) {
                abort();
            }
        }

        @Override
        public void send(ByteBuffer... buffers) throws IOException {
            ByteBuffer whole = ByteBuffer.allocate(
                    Stream.of(buffers).mapToInt(ByteBuffer::remaining).sum());
            Stream.of(buffers).forEach(whole::put);
            out.write(whole.array());
        }

        @Override
        public int read(byte[] into) throws IOException {
            return in.read(into);
        }

        @Override
        public boolean hasMore() throws IOException {
            return in.available() > 0;
        }

        @Override
        public void bePatient() {}

        /** Beneath TLS, whose own close would wait for a write that is stuck. */
        @Override
        public void abort() {
            close(plain);
        }

        @Override
        public void release() {
            open.remove(this);
            abort();
        }
    }
}
