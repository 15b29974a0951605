package dev.glovebox.cli;

import dev.glovebox.client.Endpoint;
import dev.glovebox.client.GloveboxClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;

/** The clients that this process has opened. The JVM would wait 300 ms at its exit for one that was left open. */
final class Connections {
    private static final Queue<GloveboxClient> OPEN = new ConcurrentLinkedQueue<>();

    private Connections() {}

    /** To the server that the environment names. */
    static GloveboxClient open() throws IOException {
        return open(Endpoint.required());
    }

    static GloveboxClient open(Endpoint server) throws IOException {
        GloveboxClient client = trustingHost(server).client();
        OPEN.add(client);
        return client;
    }

    /** Java's own list of authorities lacks those that this host's administrator added, and a package has none. */
    static Endpoint trustingHost(Endpoint server) {
        if (server.authorities() != null || !server.url().getScheme().equals("https")) {
            return server;
        }
        return Stream.of("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
                .map(Path::of)
                .filter(Files::isReadable)
                .findFirst()
                .map(bundle -> new Endpoint(server.url(), server.token(), bundle))
                .orElse(server);
    }

    static void closeAll() {
        OPEN.forEach(GloveboxClient::disconnect);
    }
}
