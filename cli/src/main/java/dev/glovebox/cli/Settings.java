package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Supplies each setting that has no flag on the command line: from its {@code GLOVEBOX_*} variable, or else the settings
 * file. The settings are the options of {@code serve}, and mean the same in every command that has them.
 */
final class Settings implements CommandLine.IDefaultValueProvider {
    /** What separates the values of a setting that has several. */
    static final String LIST = "[,\\s]+";

    private static final String PREFIX = "GLOVEBOX_";
    private static final String FILE = "config";

    static final class Invalid extends RuntimeException {
        Invalid(String message) {
            super(message);
        }
    }

    private final Map<String, String> environment;
    private @Nullable Map<String, String> file;

    Settings(Map<String, String> environment) {
        this.environment = environment;
    }

    static String variable(String setting) {
        return PREFIX + setting.toUpperCase(Locale.ROOT).replace('-', '_');
    }

    @Override
    public @Nullable String defaultValue(ArgSpec argument) {
        if (!(argument instanceof OptionSpec option)) {
            return null;
        }
        Set<String> known = names(option.command().root(), _ -> true);
        String name = SettingsFile.normal(option.longestName());
        // A project's own ranges are not the server's.
        if (!known.contains(name)
                || (option.isMultiValue() && option.command().qualifiedName().contains(" project "))) {
            return null;
        }
        if (file == null) {
            refuseMisspeltVariables(known);
            file = readFile(option.command(), known);
        }
        String value = environment.getOrDefault(variable(name), "");
        return value.isEmpty() ? file.get(name) : value;
    }

    static Set<String> names(CommandSpec root, Predicate<OptionSpec> which) {
        return requireNonNull(root.subcommands().get("serve")).getCommandSpec().options().stream()
                .filter(which)
                .filter(option -> !option.hidden() && !option.usageHelp() && !option.versionHelp())
                .map(option -> SettingsFile.normal(option.longestName()))
                .filter(name -> !name.equals(FILE))
                .collect(Collectors.toSet());
    }

    /** Other programs use the prefix too, so only a near miss is refused. */
    private void refuseMisspeltVariables(Set<String> known) {
        for (String name : environment.keySet()) {
            if (name.startsWith(PREFIX)) {
                SettingsFile.nearest(SettingsFile.normal(name), known)
                        .map(Settings::variable)
                        .filter(near -> !near.equals(name))
                        .ifPresent(near -> {
                            throw new Invalid("there is no setting " + name + "; did you mean " + near + "?");
                        });
            }
        }
    }

    private Map<String, String> readFile(CommandSpec command, Set<String> known) {
        OptionSpec flag = command.findOption("--" + FILE);
        String path = flag != null && !flag.stringValues().isEmpty()
                ? flag.stringValues().getLast()
                : environment.getOrDefault(variable(FILE), "");
        try {
            return path.isEmpty()
                    ? Map.of()
                    : SettingsFile.parse(
                            TextFiles.read(Path.of(path)), known, names(command.root(), OptionSpec::isMultiValue));
        } catch (IOException e) {
            throw new Invalid("cannot read the settings: " + Glovebox.describe(e));
        } catch (IllegalArgumentException e) {
            throw new Invalid(path + ", " + e.getMessage());
        }
    }
}
