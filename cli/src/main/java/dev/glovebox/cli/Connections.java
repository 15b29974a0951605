package dev.glovebox.cli;

import dev.glovebox.client.Endpoint;
import dev.glovebox.client.GloveboxClient;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** The clients that this process has opened. The JVM would wait 300 ms at its exit for one that was left open. */
final class Connections {
    private static final Queue<GloveboxClient> OPEN = new ConcurrentLinkedQueue<>();

    private Connections() {}

    /** To the server that the environment names. */
    static GloveboxClient open() throws IOException {
        return open(Endpoint.required());
    }

    static GloveboxClient open(Endpoint server) throws IOException {
        GloveboxClient client = server.client();
        OPEN.add(client);
        return client;
    }

    static void closeAll() {
        OPEN.forEach(GloveboxClient::disconnect);
    }
}
