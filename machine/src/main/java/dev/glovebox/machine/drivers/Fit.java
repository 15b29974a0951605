package dev.glovebox.machine.drivers;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.Isolation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that saved memory takes for granted about the host.
 *
 * @param parts by the name that a user would know each by
 */
public record Fit(Map<String, String> parts) {
    private static @Nullable String cpu;

    static Fit of(Isolation isolation, Path runtime, Map<String, String> more) throws IOException {
        Map<String, String> parts = new TreeMap<>(more);
        parts.put("isolation", isolation.label());
        parts.put("runtime version", Files.size(runtime) + " " + Files.getLastModifiedTime(runtime));
        parts.put("CPU", cpu());
        return new Fit(parts);
    }

    static String digest(byte[] content) {
        return UUID.nameUUIDFromBytes(content).toString();
    }

    /** Names what has changed since, if anything has. */
    public Optional<String> changeSince(@Nullable Fit earlier) {
        if (earlier == null) {
            return Optional.of("Glovebox version");
        }
        return Stream.concat(Stream.of("isolation"), parts.keySet().stream())
                .filter(name -> !Objects.equals(parts.get(name), earlier.parts.get(name)))
                .findFirst();
    }

    private static synchronized String cpu() throws IOException {
        if (cpu == null) {
            try (Stream<String> lines = Files.lines(Path.of("/proc/cpuinfo"))) {
                cpu = digest(lines.takeWhile(line -> !line.isEmpty())
                        .filter(line -> line.matches("(vendor_id|cpu family|model|flags)\\s*:.*"))
                        .collect(Collectors.joining())
                        .getBytes(UTF_8));
            }
        }
        return cpu;
    }
}
