package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.client.CommandOptions;
import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.client.RemoteTerminal;
import java.io.BufferedReader;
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
import java.util.stream.Stream;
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
            "  glovebox ssh --print-config web >> ~/.ssh/glovebox   # with 'Include glovebox' first in ~/.ssh/config",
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

    @Parameters(
            index = "1..*",
            paramLabel = "ARGUMENT",
            parameterConsumer = ProgramOptions.TheRest.class,
            description = "After --, ssh's own options and a command.")
    private final List<String> arguments = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        RemoteSandbox sandbox = Api.resume(Connections.open(), name.replace(SUFFIX, ""));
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
        String user = sandbox.run("/usr/bin/id", "-un").stdout().strip();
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
        String host = sandbox.name() + SUFFIX;
        String entry = "Host " + host + "\n"
                + settings.stream().map(setting -> "  " + setting + "\n").collect(Collectors.joining());
        if (printConfig) {
            System.out.print(entry);
            warnOfForwarding(host);
            return 0;
        }
        // In place of the user's own, none of whose forwarding a guest should get.
        Path config = Files.writeString(Files.createTempFile(key.getParent(), "config", ""), entry);
        config.toFile().deleteOnExit();
        return new ProcessBuilder(Stream.concat(Stream.of("ssh", "-F", config.toString(), host), arguments.stream())
                        .toList())
                .inheritIO()
                .start()
                .waitFor();
    }

    /** ssh takes the first value that it finds for each setting. */
    private static void warnOfForwarding(String host) throws IOException {
        Process ssh =
                new ProcessBuilder("ssh", "-G", host).redirectErrorStream(true).start();
        try (BufferedReader settings = ssh.inputReader(UTF_8)) {
            if (settings.lines().anyMatch(setting -> setting.matches("forward(agent|x11) (?!no$).*"))) {
                Glovebox.say(
                        "warning: your ssh configuration forwards your agent or display. Put this entry before that setting, or the sandbox gets them");
            }
        }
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
