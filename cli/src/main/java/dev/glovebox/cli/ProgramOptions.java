package dev.glovebox.cli;

import dev.glovebox.client.CommandOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Stack;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The flags and arguments that say where and how a program runs in an existing sandbox. */
final class ProgramOptions {
    @Option(
            names = {"-w", "--workdir"},
            paramLabel = "DIR",
            description = "Default: the sandbox's working directory.")
    private String directory = "";

    @Option(names = "--sudo", description = "Run it as root.")
    private boolean sudo;

    @Mixin
    private final VariableOptions variables = new VariableOptions();

    @Parameters(index = "0", paramLabel = "NAME", description = "The sandbox, which is resumed if it has stopped.")
    String name = "";

    @Parameters(
            index = "1..*",
            paramLabel = "COMMAND",
            parameterConsumer = TheRest.class,
            description = "The program and its arguments.")
    final List<String> line = new ArrayList<>();

    /** From a program's name on, every flag is the program's. */
    static final class TheRest implements CommandLine.IParameterConsumer {
        @Override
        @SuppressWarnings("JdkObsolete")
        public void consumeParameters(
                Stack<String> arguments, CommandLine.Model.ArgSpec target, CommandLine.Model.CommandSpec command) {
            List<String> line = target.getValue();
            while (!arguments.isEmpty()) {
                line.add(arguments.pop());
            }
        }
    }

    /** @param usual what runs if no program was given */
    CommandOptions command(Map<String, String> environment, String... usual) {
        CommandOptions command = CommandOptions.of(line.isEmpty() ? List.of(usual) : line)
                .directory(directory)
                .sudo(sudo);
        environment.forEach(command::env);
        variables.values().forEach(command::env);
        return command;
    }
}
