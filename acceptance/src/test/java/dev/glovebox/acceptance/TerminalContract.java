package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.client.CommandOptions;
import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.client.RemoteTerminal;
import dev.glovebox.client.SandboxOptions;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.util.Random;
import org.junit.jupiter.api.Test;

interface TerminalContract extends OnDriver {
    @Test
    default void aTerminalResizesInterruptsAndHangsUp() throws IOException, InterruptedException {
        try (RemoteSandbox sandbox =
                new GloveboxClient(URI.create(api().url()), api().token(), null).create(new SandboxOptions())) {
            ByteArrayOutputStream screen = new ByteArrayOutputStream();
            CommandOptions program = CommandOptions.of(
                    "sh",
                    "-c", // gVisor of July 2024 has no /dev/tty.
                    "trap 'stty size' WINCH; stty size%s; while sleep 0.2; do :; done"
                            .formatted(isMicroVm() ? " </dev/tty" : ""),
                    "waiter");
            try (RemoteTerminal terminal = sandbox.openTerminal(program, 80, 20, screen)) {
                Eventually.holds(() -> assertThat(screen.toString(UTF_8)).contains("20 80\r\n"));
                terminal.resize(90, 30);
                Eventually.holds(() -> assertThat(screen.toString(UTF_8)).contains("30 90"));
                terminal.feed(new ByteArrayInputStream(new byte[] {3}));
                assertThat(terminal.await()).isEqualTo(130);
            }
            screen.reset();
            try (RemoteTerminal _ = sandbox.openTerminal(program, 80, 20, screen)) {
                Eventually.holds(() -> assertThat(screen.size()).isPositive());
            }
            assertThat(sandbox.run("timeout", "30", "sh", "-c", "while pgrep -f 'waite[r]'; do sleep 0.1; done")
                            .exitCode())
                    .isZero();
            screen.reset();
            try (RemoteTerminal pipes = sandbox.openPipes(CommandOptions.of("cat"), screen, screen)) {
                byte[] bytes = new byte[3_000_000];
                new Random(1).nextBytes(bytes);
                pipes.feed(new ByteArrayInputStream(bytes));
                assertThat(pipes.await()).isZero();
                assertThat(screen.toByteArray()).isEqualTo(bytes);
            }
        }
    }
}
