package dev.glovebox.cli;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@link Settings} reads this option from the parser, before any field is of use. */
final class ConfigOption {
    @Option(
            names = "--config",
            paramLabel = "FILE",
            description = "A file of settings, one 'name = value' a line. Flags and GLOVEBOX_* variables win over it.")
    @Nullable
    Path file;
}
