package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.client.Endpoint;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;

/** A server of one command's own, in a temporary data directory. It ends, with all it holds, when this process does. */
final class EmbeddedServer implements AutoCloseable {
    private final Process process;

    /** @param options for {@code serve}, which also reads its usual variables and settings file */
    EmbeddedServer(List<String> options) throws IOException {
        List<String> command = new ArrayList<>(List.of(Installation.launcher(), "serve", "--embedded"));
        command.addAll(options);
        process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    Endpoint awaitReady() throws IOException {
        String line = process.inputReader(UTF_8).readLine();
        if (line == null || !line.startsWith("http://")) {
            throw new IOException("the embedded server did not start");
        }
        return new Endpoint(
                URI.create(line.substring(0, line.indexOf(' '))), line.substring(line.indexOf(' ') + 1), null);
    }

    @Override
    public void close() throws IOException {
        process.getOutputStream().close();
        process.onExit().join();
    }
}
