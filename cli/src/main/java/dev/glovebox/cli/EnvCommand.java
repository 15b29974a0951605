package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import picocli.CommandLine.Command;

@Command(
        name = "env",
        description =
                "Print shell commands that point Vercel's Node clients at the server in GLOVEBOX_URL and GLOVEBOX_TOKEN.",
        footer = {
            "",
            "GLOVEBOX_CA_FILE names the certificate authority of a server that has a private one.",
            "",
            "Example:",
            "  eval \"$(glovebox env)\""
        })
final class EnvCommand implements Callable<Integer> {
    private static final Pattern EARLIER_PRELOAD =
            Pattern.compile("\\s*--require \"(?:[^\"\\\\]|\\\\.)*glovebox-redirect-[0-9a-f]+\\.cjs\"");

    @Override
    public Integer call() throws IOException {
        Map<String, String> environment = System.getenv();
        Remote remote = Remote.required();
        String quoted =
                installPreload(environment).toString().replace("\\", "\\\\").replace("\"", "\\\"");
        String others = EARLIER_PRELOAD
                .matcher(environment.getOrDefault("NODE_OPTIONS", ""))
                .replaceAll("");

        export("GLOVEBOX_URL", remote.url().toString());
        if (remote.authorities() != null) {
            export("GLOVEBOX_CA_FILE", remote.authorities().toString());
        }
        export("VERCEL_OIDC_TOKEN", remote.token().reveal());
        // The CLI prefers this one, so a real Vercel token left in it would be sent here.
        export("VERCEL_AUTH_TOKEN", remote.token().reveal());
        export("VERCEL_TELEMETRY_DISABLED", "1");
        export("SANDBOX_SKIP_VERSION_CHECK", "1");
        export("NODE_OPTIONS", (others + " --require \"" + quoted + "\"").strip());
        return 0;
    }

    private static void export(String name, String value) {
        System.out.println("export " + name + "='" + value.replace("'", "'\\''") + "'");
    }

    /** Named by its content, so that an upgrade never changes the file under a shell that uses it. */
    private static Path installPreload(Map<String, String> environment) throws IOException {
        byte[] script;
        try (InputStream in = requireNonNull(EnvCommand.class.getResourceAsStream("redirect.cjs"))) {
            script = in.readAllBytes();
        }
        String dataHome = environment.getOrDefault("XDG_DATA_HOME", "");
        Path base = dataHome.isEmpty()
                ? Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")), ".local", "share")
                : Path.of(dataHome);
        Path directory = Files.createDirectories(base.resolve("glovebox").toAbsolutePath());
        Path file = directory.resolve(
                "glovebox-redirect-" + UUID.nameUUIDFromBytes(script).toString().substring(0, 8) + ".cjs");
        return Files.move(
                Files.write(Files.createTempFile(directory, "redirect", ".draft"), script),
                file,
                StandardCopyOption.ATOMIC_MOVE);
    }
}
