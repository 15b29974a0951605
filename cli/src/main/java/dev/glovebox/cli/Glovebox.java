package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.machine.DataSize;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.store.StoreUnavailableException;
import java.io.Console;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The {@code glovebox} command. */
@Command(
        name = "glovebox",
        description = "Runs untrusted code in sandboxes with their own kernel.",
        mixinStandardHelpOptions = true,
        versionProvider = Glovebox.Version.class,
        scope = CommandLine.ScopeType.INHERIT)
public final class Glovebox {
    static final int FAILED = 1;
    static final int MISUSED = 2;

    private static final List<Class<?>> COMMANDS = List.of(
            RunCommand.class,
            CreateCommand.class,
            ListCommand.class,
            ExecCommand.class,
            ShellCommand.class,
            SshCommand.class,
            CopyCommand.class,
            LogsCommand.class,
            PauseCommand.class,
            ResumeCommand.class,
            StopCommand.class,
            RemoveCommand.class,
            ForkCommand.class,
            SnapshotsCommand.class,
            DrivesCommand.class,
            PolicyCommand.class,
            PortsCommand.class,
            AuditCommand.class,
            UsageCommand.class,
            WorkersCommand.class,
            ToolsCommand.class,
            SecretsCommand.class,
            McpCommand.class,
            EnvCommand.class,
            CompletionCommand.class,
            ServeCommand.class,
            ConsoleCommand.class,
            TokenCommand.class,
            ProjectCommand.class,
            ImagesCommand.class,
            BackupCommand.class,
            RestoreCommand.class,
            MigrateCommand.class,
            DoctorCommand.class);

    private Glovebox() {}

    public static void main(String[] arguments) {
        int exitCode = commandLine(arguments.length == 0 ? "" : arguments[0]).execute(arguments);
        Connections.closeAll();
        System.exit(exitCode);
    }

    static CommandLine commandLine() {
        return commandLine("");
    }

    /** Reading a command's options takes time, so it has only the one that is named, if any is, and the settings' own. */
    private static CommandLine commandLine(String name) {
        CommandLine line = new CommandLine(new Glovebox());
        Optional<Class<?>> named = COMMANDS.stream()
                .filter(type ->
                        requireNonNull(type.getAnnotation(Command.class)).name().equals(name))
                .findFirst();
        named.map(type -> Stream.of(type, ServeCommand.class).distinct())
                .orElseGet(COMMANDS::stream)
                .forEach(line::addSubcommand);
        line.getCommandSpec()
                .usageMessage()
                .footer(
                        "",
                        "The commands from create to env use the server in GLOVEBOX_URL and GLOVEBOX_TOKEN.",
                        "Exit codes: 1 failed, 2 misused, 3 not found, 4 not allowed, 5 over a limit, 6 in conflict, 7 unreachable.");
        line
                // An argument such as @scope/package is meant for the sandbox.
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .registerConverter(DataSize.class, converting(DataSize::parse))
                .registerConverter(Cidr.class, converting(Cidr::parse))
                .registerConverter(Duration.class, converting(Durations::parse))
                .setParameterExceptionHandler((e, _) -> misused(e))
                .setExecutionExceptionHandler((e, failed, _) -> failed(e, failed));
        line.setDefaultValueProvider(new Settings(System.getenv()));
        Optional.ofNullable(line.getSubcommands().get("run")).ifPresent(run -> run.setStopAtPositional(true));
        return line;
    }

    /** Progress and errors go to stderr, since stdout is the result. */
    static void say(String message) {
        System.err.println("glovebox: " + message);
    }

    /** Whether {@link #say} reaches a person, and not a log. */
    static boolean saysToTerminal() throws IOException {
        return Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString().matches("/dev/(pts/\\d+|tty\\d*)");
    }

    static boolean isOnTerminal() {
        return Optional.ofNullable(System.console()).filter(Console::isTerminal).isPresent();
    }

    static String version() {
        return String.valueOf(Glovebox.class.getPackage().getImplementationVersion());
    }

    static String describe(Exception e) {
        return switch (e) {
            case NoSuchFileException missing -> missing.getFile() + ": no such file or directory";
            case AccessDeniedException denied -> denied.getFile() + ": permission denied";
            case FileAlreadyExistsException existing -> existing.getFile() + ": a file is in the way";
            case UncheckedIOException wrapper -> describe(requireNonNull(wrapper.getCause()));
            case IOException _, IllegalArgumentException _, ApiException _, StoreUnavailableException _ ->
                requireNonNullElse(e.getMessage(), e.toString());
            default -> e.toString();
        };
    }

    private static int failed(Exception e, CommandLine command) {
        say(describe(e));
        if (command.getCommandSpec().qualifiedName().matches("glovebox (run|exec|shell|ssh)")) {
            return Foreground.exitCode(e);
        }
        // The others have always failed with 1.
        return command.getMixins().values().stream().anyMatch(Api.class::isInstance) ? Api.exitCode(e) : FAILED;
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
            return new String[] {"glovebox " + version()};
        }
    }
}
