package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.machine.DataSize;
import dev.glovebox.sandboxes.ApiException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The {@code glovebox} command. */
@Command(
        name = "glovebox",
        description = "Runs untrusted code in sandboxes with their own kernel.",
        mixinStandardHelpOptions = true,
        versionProvider = Glovebox.Version.class,
        scope = CommandLine.ScopeType.INHERIT,
        subcommands = {
            RunCommand.class,
            ServeCommand.class,
            TokenCommand.class,
            ProjectCommand.class,
            EnvCommand.class,
            AuditCommand.class,
            PolicyCommand.class,
            SnapshotsCommand.class,
            WorkersCommand.class,
            ToolsCommand.class,
            SecretsCommand.class,
            McpCommand.class,
            ImagesCommand.class,
            BackupCommand.class,
            RestoreCommand.class,
            DoctorCommand.class
        })
public final class Glovebox {
    private static final int FAILED = 1;
    private static final int MISUSED = 2;

    private Glovebox() {}

    public static void main(String[] arguments) {
        System.exit(commandLine().execute(arguments));
    }

    static CommandLine commandLine() {
        CommandLine line = new CommandLine(new Glovebox())
                // An argument such as @scope/package is meant for the sandbox.
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .registerConverter(DataSize.class, converting(DataSize::parse))
                .registerConverter(Cidr.class, converting(Cidr::parse))
                .registerConverter(Duration.class, converting(Durations::parse))
                .setParameterExceptionHandler((e, _) -> misused(e))
                .setExecutionExceptionHandler((e, failed, _) -> failed(e, failed));
        line.setDefaultValueProvider(new Settings(System.getenv()));
        requireNonNull(line.getSubcommands().get("run")).setStopAtPositional(true);
        return line;
    }

    /** Progress and errors go to stderr, since stdout is the result. */
    static void say(String message) {
        System.err.println("glovebox: " + message);
    }

    static String describe(Exception e) {
        return switch (e) {
            case NoSuchFileException missing -> missing.getFile() + ": no such file or directory";
            case AccessDeniedException denied -> denied.getFile() + ": permission denied";
            case FileAlreadyExistsException existing -> existing.getFile() + ": a file is in the way";
            case UncheckedIOException wrapper -> describe(requireNonNull(wrapper.getCause()));
            case IOException _, IllegalArgumentException _, ApiException _ ->
                requireNonNullElse(e.getMessage(), e.toString());
            default -> e.toString();
        };
    }

    private static int failed(Exception e, CommandLine command) {
        say(describe(e));
        return command.getCommand() instanceof RunCommand ? RunCommand.FAILED : FAILED;
    }

    private static int misused(CommandLine.ParameterException e) {
        if ("Missing required subcommand".equals(e.getMessage())) {
            e.getCommandLine().usage(System.err);
            return MISUSED;
        }
        say(
                e.getCause() instanceof Settings.Invalid invalid
                        ? String.valueOf(invalid.getMessage())
                        : String.valueOf(e.getMessage()));
        CommandLine.UnmatchedArgumentException.printSuggestions(
                e, e.getCommandLine().getErr());
        say("see '" + e.getCommandLine().getCommandSpec().qualifiedName() + " --help'");
        return MISUSED;
    }

    private static <T> CommandLine.ITypeConverter<T> converting(Function<String, T> parser) {
        return text -> {
            try {
                return parser.apply(text);
            } catch (IllegalArgumentException e) {
                throw new CommandLine.TypeConversionException(e.getMessage());
            }
        };
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"glovebox " + Glovebox.class.getPackage().getImplementationVersion()};
        }
    }
}
