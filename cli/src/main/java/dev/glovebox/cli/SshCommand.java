package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.client.CommandOptions;
import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.client.RemoteTerminal;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The connection is as safe as the API's, which carries it. So the host key, which is new each time, is not checked. */
@Command(
        name = "ssh",
        description = "Reach a sandbox with OpenSSH, through the API. No port is opened.",
        footer = {
            "",
            "Examples:",
            "  glovebox ssh web",
            "  glovebox ssh --print-config web >> ~/.ssh/config",
            "  scp report.csv web.glovebox:"
        })
final class SshCommand implements Callable<Integer> {
    private static final String SUFFIX = ".glovebox";

    @Option(
            names = "--print-config",
            description = "Print the entry for the host NAME.glovebox, with which scp and editors work too.")
    private boolean printConfig;

    @Option(names = "--proxy", description = "Speak SSH on standard input and output, as that entry's ProxyCommand.")
    private boolean proxy;

    @Parameters(index = "0", paramLabel = "NAME", description = "The sandbox, which is resumed if it has stopped.")
    private String name = "";

    @Parameters(index = "1..*", paramLabel = "ARGUMENT", description = "After --, ssh's own options and a command.")
    private final List<String> arguments = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        RemoteSandbox sandbox = Connections.open().resume(name.replace(SUFFIX, ""));
        Path key = key();
        if (proxy) {
            Foreground.keepAlive(sandbox, false);
            CommandOptions sshd = CommandOptions.of(
                    "bash",
                    "-c",
                    new String(UserFiles.resource("sshd.sh"), UTF_8),
                    "sshd",
                    Files.readString(Path.of(key + ".pub")).strip());
            try (RemoteTerminal pipes = sandbox.openPipes(
                    sshd, new FileOutputStream(FileDescriptor.out), new FileOutputStream(FileDescriptor.err))) {
                Foreground.inBackground(
                        new CompletableFuture<>(), () -> pipes.feed(new FileInputStream(FileDescriptor.in)));
                return pipes.await();
            }
        }
        String user = sandbox.run("id", "-un").stdout().strip();
        // The guest chose it, and it goes in the user's own configuration.
        if (!user.matches("\\w[\\w.-]{0,31}")) {
            throw new IOException("the sandbox's user has no name that ssh can use");
        }
        List<String> settings = List.of(
                "User " + user,
                "ProxyCommand "
                        + Installation.selfCommand().stream()
                                .map(SshCommand::quoted)
                                .collect(Collectors.joining(" ")) + " ssh --proxy " + sandbox.name(),
                "IdentityFile " + quoted(key.toString()),
                "IdentitiesOnly yes",
                "ForwardAgent no",
                "ForwardX11 no",
                "StrictHostKeyChecking no",
                "UserKnownHostsFile " + (File.separatorChar == '/' ? "/dev/null" : "NUL"),
                "LogLevel ERROR");
        if (printConfig) {
            System.out.println("Host " + sandbox.name() + SUFFIX);
            settings.forEach(setting -> System.out.println("  " + setting));
            return 0;
        }
        List<String> line = new ArrayList<>(List.of("ssh"));
        settings.forEach(setting -> line.addAll(List.of("-o", setting)));
        line.addAll(List.of("-o", "HostName " + sandbox.name() + SUFFIX, "sandbox"));
        line.addAll(arguments);
        return new ProcessBuilder(line).inheritIO().start().waitFor();
    }

    /** It opens nothing by itself, since only a token reaches the server that takes it. */
    private static Path key() throws IOException, InterruptedException {
        Path directory = UserFiles.directory().resolve("ssh");
        if (!Files.exists(directory)) {
            Path draft = Files.createTempDirectory(UserFiles.directory(), "ssh");
            if (new ProcessBuilder(
                                    "ssh-keygen",
                                    "-q",
                                    "-t",
                                    "ed25519",
                                    "-N",
                                    "",
                                    "-C",
                                    "glovebox",
                                    "-f",
                                    draft.resolve("key").toString())
                            .redirectError(ProcessBuilder.Redirect.INHERIT)
                            .start()
                            .waitFor()
                    != 0) {
                throw new IOException("ssh-keygen cannot make a key in " + draft);
            }
            // It fails if another process got there first, whose key then serves.
            var _ = draft.toFile().renameTo(directory.toFile());
        }
        return directory.resolve("key");
    }

    private static String quoted(String word) {
        if (word.matches("(?s).*[\"$`\n].*")) {
            throw new IllegalArgumentException("ssh cannot use the path " + word);
        }
        return '"' + word.replace("%", "%%") + '"';
    }
}
