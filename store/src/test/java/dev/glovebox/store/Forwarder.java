package dev.glovebox.store;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Passes connections on to a port on loopback. Like a name in DNS, it can be pointed elsewhere without ending any. */
final class Forwarder implements Closeable {
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private volatile int target;

    /** @param requests gets a copy of what clients send */
    Forwarder(int port, OutputStream requests) throws IOException {
        target = port;
        Thread.startVirtualThread(() -> {
            while (!listener.isClosed()) {
                try {
                    Socket client = listener.accept();
                    Thread.startVirtualThread(() -> serve(client, requests));
                } catch (IOException _) {
                    // The listener has been closed.
                }
            }
        });
    }

    int port() {
        return listener.getLocalPort();
    }

    void pointAt(int port) {
        target = port;
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void serve(Socket client, OutputStream requests) {
        try (client;
                Socket server = new Socket(InetAddress.getLoopbackAddress(), target)) {
            Thread.startVirtualThread(() -> pass(client, server, requests));
            pass(server, client, OutputStream.nullOutputStream());
        } catch (IOException _) {
            // The server is down, which the client learns from its connection's end.
        }
    }

    private static void pass(Socket from, Socket to, OutputStream copy) {
        try (to) {
            to.setTcpNoDelay(true);
            byte[] bytes = new byte[65_536];
            for (int count; (count = from.getInputStream().read(bytes)) > 0; ) {
                copy.write(bytes, 0, count);
                to.getOutputStream().write(bytes, 0, count);
            }
        } catch (IOException _) {
            // The other direction has ended it.
        }
    }
}
