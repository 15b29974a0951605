package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;

/** Stands before a PostgreSQL on loopback, and can cut a connection in place of the news that it has committed. */
final class LossyProxy implements Closeable {
    private static final String COMMITTED = "C\0\0\0\013COMMIT\0";

    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final AtomicInteger commitsToGo = new AtomicInteger();

    LossyProxy(int databasePort) throws IOException {
        Thread.startVirtualThread(() -> {
            try {
                while (true) {
                    Socket client = listener.accept();
                    Socket database = new Socket(InetAddress.getLoopbackAddress(), databasePort);
                    Thread.startVirtualThread(() -> pass(client, database));
                    Thread.startVirtualThread(() -> pass(database, client));
                }
            } catch (IOException _) {
                // It has been closed.
            }
        });
    }

    int port() {
        return listener.getLocalPort();
    }

    /** Returns false if the work did not have that many. */
    boolean losingCommit(int number, Runnable work) {
        commitsToGo.set(number);
        work.run();
        return commitsToGo.getAndSet(0) <= 0;
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void pass(Socket from, Socket to) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] bytes = new byte[65_536];
            for (int count; (count = from.getInputStream().read(bytes)) > 0; ) {
                if (new String(bytes, 0, count, ISO_8859_1).contains(COMMITTED) && commitsToGo.decrementAndGet() == 0) {
                    return;
                }
                to.getOutputStream().write(bytes, 0, count);
            }
        } catch (IOException _) {
            // The other direction has ended it.
        }
    }
}
