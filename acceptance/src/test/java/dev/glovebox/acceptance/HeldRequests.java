package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The connections of clients that are slow: they send what they are given, and read no more than a status line. */
final class HeldRequests implements AutoCloseable {
    private static final int STATUS_BYTES = "HTTP/1.1 200".length();

    private final InetSocketAddress server;
    private final List<Socket> sockets = new ArrayList<>();
    private final List<Socket> unanswered = new ArrayList<>();
    private final Map<Integer, Integer> statuses = new TreeMap<>();

    HeldRequests(String url) {
        this.server =
                new InetSocketAddress(URI.create(url).getHost(), URI.create(url).getPort());
    }

    static byte[] head(String methodAndPath, String token, long bodyBytes, String... headers) {
        List<String> lines = new ArrayList<>(List.of(headers));
        if (lines.stream().noneMatch(line -> line.startsWith("Host:"))) {
            lines.add("Host: glovebox.test");
        }
        return "%s HTTP/1.1\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n%s\r\n\r\n"
                .formatted(methodAndPath, token, bodyBytes, String.join("\r\n", lines))
                .getBytes(UTF_8);
    }

    /** Sends the parts on each of so many new connections, as far as the server takes them. */
    void open(int count, byte[]... parts) {
        for (int i = 0; i < count; i++) {
            Socket socket = connect();
            Thread.startVirtualThread(() -> {
                try {
                    for (byte[] part : parts) {
                        socket.getOutputStream().write(part);
                    }
                } catch (IOException _) {
                    // One end has closed it.
                }
            });
        }
    }

    Socket connect() {
        try {
            Socket socket = new Socket();
            sockets.add(socket);
            unanswered.add(socket);
            // Small, so that the server has to hold what is not read.
            socket.setReceiveBufferSize(4096);
            socket.connect(server);
            return socket;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** How many have got each status so far. */
    Map<Integer, Integer> statuses() throws IOException {
        for (Socket socket : List.copyOf(unanswered)) {
            if (socket.getInputStream().available() >= STATUS_BYTES) {
                String line = new String(socket.getInputStream().readNBytes(STATUS_BYTES), ISO_8859_1);
                statuses.merge(Integer.valueOf(line.substring(STATUS_BYTES - 3)), 1, Integer::sum);
                unanswered.remove(socket);
            }
        }
        return statuses;
    }

    int answered() throws IOException {
        return statuses().values().stream().mapToInt(Integer::intValue).sum();
    }

    @Override
    public void close() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
