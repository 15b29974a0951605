package dev.glovebox.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** An HTTPS server at {@link #NAME}, as light as can be. It has a large file, and a page that needs the key. */
final class Website implements AutoCloseable {
    static final String NAME = "origin.example";
    static final String ADDRESS = "203.0.113.4";
    static final String KEY = "Bearer bench";
    static final int LARGE_MEBIBYTES = 256;

    private final Path directory;
    private final List<ServerSocket> listeners;
    private final AtomicLong authorized = new AtomicLong();

    Website(Path directory) throws IOException, InterruptedException, GeneralSecurityException {
        this.directory = directory;
        Lab.run("sh", "-ec", """
                cd "$0"
                openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$1" -addext "subjectAltName=DNS:$1" \
                  -keyout key.pem -out certificate.pem 2>/dev/null
                cat key.pem certificate.pem > identity.pem
                openssl pkcs12 -export -in identity.pem -passout pass:bench -out identity.p12""", directory, NAME);
        char[] password = "bench".toCharArray();
        KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(KeyStore.getInstance(directory.resolve("identity.p12").toFile(), password), password);
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(keys.getKeyManagers(), null, null);
        InetAddress address = InetAddress.ofLiteral(ADDRESS);
        this.listeners = List.of(
                tls.getServerSocketFactory().createServerSocket(443, 100, address), new ServerSocket(80, 100, address));
        listeners.forEach(listener -> Thread.ofPlatform().daemon().start(() -> accept(listener)));
    }

    Path certificate() {
        return directory.resolve("certificate.pem");
    }

    Path identity() {
        return directory.resolve("identity.pem");
    }

    /** How many requests have come with the key. */
    long authorized() {
        return authorized.get();
    }

    /** A sandbox's settings under which the gateway adds the key. */
    static Map<String, ?> brokered() {
        return Map.of(
                "networkPolicy",
                Map.of(
                        "allow",
                        Map.of(
                                NAME,
                                List.of(Map.of(
                                        "transform", List.of(Map.of("headers", Map.of("Authorization", KEY))))))));
    }

    @Override
    public void close() throws IOException {
        for (ServerSocket listener : listeners) {
            listener.close();
        }
    }

    private void accept(ServerSocket listener) {
        try {
            while (true) {
                Socket socket = listener.accept();
                Thread.ofPlatform().daemon().start(() -> serve(socket));
            }
        } catch (IOException _) {
            // It has been closed.
        }
    }

    private void serve(Socket socket) {
        try (socket) {
            socket.setTcpNoDelay(true);
            BufferedReader in = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
            OutputStream out = socket.getOutputStream();
            for (String request; (request = in.readLine()) != null; ) {
                boolean hasKey = false;
                for (String header; (header = in.readLine()) != null && !header.isEmpty(); ) {
                    hasKey |= header.endsWith(KEY);
                }
                if (request.startsWith("GET /large")) {
                    out.write(("HTTP/1.1 200 OK\r\nContent-Length: " + ((long) LARGE_MEBIBYTES << 20) + "\r\n\r\n")
                            .getBytes(UTF_8));
                    byte[] mebibyte = new byte[1 << 20];
                    for (int i = 0; i < LARGE_MEBIBYTES; i++) {
                        out.write(mebibyte);
                    }
                } else {
                    authorized.addAndGet(hasKey ? 1 : 0);
                    out.write(("HTTP/1.1 " + (hasKey ? "200 OK" : "401 No") + "\r\nContent-Length: 2\r\n\r\n{}")
                            .getBytes(UTF_8));
                }
            }
        } catch (IOException _) {
            // The client has gone.
        }
    }
}
