package dev.glovebox.cli;

import dev.glovebox.client.NetworkPolicy;
import dev.glovebox.server.PolicyFields;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A network policy from flags or from a file. */
final class PolicyChoice {
    @Mixin
    private final PolicyOptions flags = new PolicyOptions();

    @Option(names = "--deny-all", description = "Let it reach nothing.")
    private boolean denyAll;

    @Option(
            names = {"--policy", "--file"},
            paramLabel = "FILE",
            description = "The network policy as JSON, in place of those flags.")
    private @Nullable Path file;

    Optional<NetworkPolicy> given() throws IOException {
        if (Stream.of(flags.isGiven(), denyAll, file != null)
                        .filter(given -> given)
                        .count()
                > 1) {
            throw new IllegalArgumentException("give one of --policy, --deny-all and the flags that allow");
        }
        return denyAll
                ? Optional.of(NetworkPolicy.denyAll())
                : file != null
                        ? Optional.of(NetworkPolicy.parse(checked(file)))
                        : flags.isGiven()
                                ? Optional.of(NetworkPolicy.parse(flags.json(System.getenv())))
                                : Optional.empty();
    }

    NetworkPolicy required() throws IOException {
        return given().orElseThrow(() ->
                new IllegalArgumentException("give --allow, --allow-all, --inject, --deny-all or --policy"));
    }

    /** Here, because a key that is given twice would not reach the server. */
    private static String checked(Path file) throws IOException {
        String text = TextFiles.read(file);
        try {
            PolicyFields.parse(text);
            return text;
        } catch (IllegalArgumentException e) {
            throw new IOException(file + ": " + e.getMessage(), e);
        }
    }
}
