package dev.glovebox.cli;

import dev.glovebox.client.CommandOptions;
import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.client.RemoteTerminal;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.EnumSet;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jline.terminal.Attributes;
import org.jline.terminal.Terminal;
import org.jline.terminal.TerminalBuilder;
import org.jline.utils.OSUtils;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "shell",
        sortOptions = false,
        description = "Open a terminal in a sandbox. Its session is extended for as long as that is open.",
        footer = {"", "Examples:", "  glovebox shell web", "  glovebox shell --sudo web -- top"})
final class ShellCommand implements Callable<Integer> {
    @Mixin
    private final ProgramOptions program = new ProgramOptions();

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (!Glovebox.isOnTerminal()) {
            throw new IOException("this needs a terminal; 'glovebox exec' takes pipes and files");
        }
        // A guest seldom has the description of a rarer terminal.
        String kind = System.getenv().getOrDefault("TERM", "");
        CommandOptions command = program.command(
                kind.matches("(xterm|screen|tmux)(-256color)?|linux|vt100|dumb") ? Map.of("TERM", kind) : Map.of(),
                "sh",
                "-c",
                "command -v bash >/dev/null && exec bash; exec sh");
        RemoteSandbox sandbox = Api.resume(Connections.open(), program.name);
        Foreground.keepAlive(sandbox, false);
        // Closing it, which a signal does too, puts the terminal's modes back.
        try (Terminal local = TerminalBuilder.builder()
                .system(true)
                .dumb(false)
                .ffm(true)
                .graphemeCluster(false)
                .build()) {
            Attributes raw = new Attributes(local.enterRawMode());
            raw.setLocalFlags(EnumSet.noneOf(Attributes.LocalFlag.class));
            raw.setInputFlags(EnumSet.noneOf(Attributes.InputFlag.class));
            raw.setOutputFlag(Attributes.OutputFlag.OPOST, false);
            raw.setControlChar(Attributes.ControlChar.VMIN, 1);
            raw.setControlChar(Attributes.ControlChar.VTIME, 0);
            local.setAttributes(raw);
            try (RemoteTerminal remote = sandbox.openTerminal(
                    command, local.getSize().getColumns(), local.getSize().getRows(), local.output())) {
                local.handle(
                        Terminal.Signal.WINCH,
                        _ -> Foreground.inBackground(
                                new CompletableFuture<>(),
                                () -> remote.resize(
                                        local.getSize().getColumns(),
                                        local.getSize().getRows())));
                Foreground.inBackground(new CompletableFuture<>(), () -> remote.feed(keys(local)));
                return remote.await();
            }
        }
    }

    /** A Windows console gives events, of which JLine makes bytes. */
    private static InputStream keys(Terminal local) {
        return OSUtils.IS_WINDOWS ? local.input() : new FileInputStream(FileDescriptor.in);
    }
}
