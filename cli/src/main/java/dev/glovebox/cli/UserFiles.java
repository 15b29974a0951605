package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.UUID;

/** What the client commands keep in the user's data directory. */
final class UserFiles {
    private UserFiles() {}

    static Path directory() throws IOException {
        Map<String, String> environment = System.getenv();
        String dataHome = environment.getOrDefault("XDG_DATA_HOME", "");
        Path base = dataHome.isEmpty()
                ? Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")), ".local", "share")
                : Path.of(dataHome);
        return Files.createDirectories(base.resolve("glovebox").toAbsolutePath());
    }

    static byte[] resource(String name) throws IOException {
        try (InputStream in = requireNonNull(UserFiles.class.getResourceAsStream(name))) {
            return in.readAllBytes();
        }
    }

    /**
     * Its path depends on its content, so that an upgrade never changes the file under a shell that uses it.
     *
     * @param path with a place for that
     */
    static Path install(String resource, String path) throws IOException {
        byte[] content = resource(resource);
        Path file = directory()
                .resolve(path.replace(
                        "{}", UUID.nameUUIDFromBytes(content).toString().substring(0, 8)));
        return Files.move(
                Files.write(
                        Files.createTempFile(
                                Files.createDirectories(requireNonNull(file.getParent())), "redirect", ".draft"),
                        content),
                file,
                StandardCopyOption.ATOMIC_MOVE);
    }
}
