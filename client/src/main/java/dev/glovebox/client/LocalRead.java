package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Proxy;
import java.net.Socket;
import java.net.URI;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A GET to a server on this machine, over a bare socket. The JDK's clients take several times as long to start as such a request takes, which is most of the time of a short-lived program. */
final class LocalRead {
    private static final int MAX_HEAD_BYTES = 64 * 1024;
    private static final int PATIENCE_MILLIS = 5 * 60_000;

    private LocalRead() {}

    static boolean serves(URI url) {
        return "http".equals(url.getScheme())
                && url.getPort() > 0
                && ("127.0.0.1".equals(url.getHost()) || "localhost".equals(url.getHost()));
    }

    /** In HTTP/1.0, whose body is never in chunks, and ends with the connection. */
    static Response get(URI url, String token) throws IOException {
        Socket socket = new Socket(Proxy.NO_PROXY);
        try {
            socket.connect(new InetSocketAddress(url.getHost(), url.getPort()), PATIENCE_MILLIS);
            socket.setSoTimeout(PATIENCE_MILLIS);
            socket.getOutputStream()
                    .write(("GET " + url.getRawPath() + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery())
                                    + " HTTP/1.0\r\nHost: " + url.getRawAuthority() + "\r\nAuthorization: Bearer "
                                    + token + "\r\n\r\n")
                            .getBytes(UTF_8));
            InputStream in = new BufferedInputStream(socket.getInputStream());
            StringBuilder head = new StringBuilder();
            while (head.length() < 4 || head.indexOf("\r\n\r\n", head.length() - 4) < 0) {
                int next = in.read();
                if (next < 0 || head.length() > MAX_HEAD_BYTES) {
                    throw new ProtocolException("it did not answer in HTTP");
                }
                head.append((char) next);
            }
            Matcher status = Pattern.compile("HTTP/1\\.. (\\d{3})").matcher(head);
            if (!status.lookingAt()) {
                throw new ProtocolException("it did not answer in HTTP");
            }
            return new Response(
                    Integer.parseInt(status.group(1)),
                    name -> {
                        Matcher header =
                                Pattern.compile("(?i)\n" + name + ": *(.*)").matcher(head);
                        return header.find() ? header.group(1) : null;
                    },
                    in);
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }
}
