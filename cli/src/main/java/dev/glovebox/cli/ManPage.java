package dev.glovebox.cli;

import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Run by scripts/package. It prints glovebox(1) from the commands' own help, so that the two cannot disagree. */
public final class ManPage {
    private static final String END = """
            .SH FILES
            .TP
            .I /etc/glovebox/glovebox.conf
            The settings of the service, and of every command that runs as root.
            .TP
            .I /var/lib/glovebox
            The database, disks and output.
            .TP
            .I /var/cache/glovebox
            Images.
            .SH SEE ALSO
            The manual, in
            .I share/doc/glovebox
            beside the directory that holds this command.
            """;

    private final StringBuilder page = new StringBuilder();

    private ManPage() {}

    public static void main(String[] arguments) {
        System.out.print(of(Glovebox.commandLine()));
    }

    static String of(CommandLine root) {
        return new ManPage().write(root);
    }

    private String write(CommandLine root) {
        CommandSpec spec = root.getCommandSpec();
        page.append(".TH GLOVEBOX 1 \"\" \"%s\"\n.nh\n.ad l\n.SH NAME\n".formatted(spec.version()[0]));
        page.append("glovebox \\- ");
        text(spec.usageMessage().description());
        page.append(".SH SYNOPSIS\n.B glovebox\n.I COMMAND\n.RI [ OPTIONS ]\n.SH DESCRIPTION\n");
        text(spec.usageMessage().footer());
        page.append(".SH OPTIONS\n");
        spec.options().forEach(this::argument);
        page.append(".SH COMMANDS\n");
        subcommands(root).forEach(this::command);
        return page.append(END).toString();
    }

    private void command(CommandLine command) {
        CommandSpec spec = command.getCommandSpec();
        page.append(".SS \"").append(escape(spec.qualifiedName())).append("\"\n");
        text(spec.usageMessage().description());
        page.append(".PP\n");
        // Breaking lines is left to man.
        spec.usageMessage().width(10_000);
        text(new Help(spec, Help.defaultColorScheme(Help.Ansi.OFF)).synopsis(0));
        if (spec.aliases().length > 0) {
            text("", "Also: " + String.join(", ", spec.aliases()));
        }
        Stream.<ArgSpec>concat(
                        spec.positionalParameters().stream(),
                        spec.options().stream().filter(option -> !option.usageHelp() && !option.versionHelp()))
                .filter(argument -> !argument.hidden())
                .forEach(this::argument);
        text(spec.usageMessage().footer());
        subcommands(command).forEach(this::command);
    }

    private void argument(ArgSpec argument) {
        String label = "\\fI" + escape(argument.paramLabel()) + "\\fR";
        page.append(".TP\n");
        if (argument instanceof OptionSpec option) {
            page.append("\\fB")
                    .append(escape(String.join(", ", option.names())))
                    .append("\\fR");
            label = option.arity().max() == 0 ? "" : " " + label;
        }
        page.append(label).append('\n');
        text(argument.description());
    }

    /** As in the help, an empty line starts a paragraph, and an indented one is an example. */
    private void text(String... lines) {
        for (String line : lines) {
            if (line.isEmpty()) {
                page.append(".PP\n");
            } else if (line.startsWith(" ")) {
                page.append(".EX\n").append(escape(line)).append("\n.EE\n");
            } else {
                page.append("\\&").append(escape(line.strip())).append('\n');
            }
        }
    }

    private static List<CommandLine> subcommands(CommandLine parent) {
        return parent.getSubcommands().values().stream()
                .distinct()
                .filter(command -> !command.getCommandSpec().usageMessage().hidden())
                .toList();
    }

    private static String escape(String text) {
        StringBuilder escaped = new StringBuilder();
        text.codePoints()
                .forEach(character -> escaped.append(
                        switch (character) {
                            case '\\' -> "\\e";
                            case '-' -> "\\-";
                            case '\'' -> "\\(aq";
                            default ->
                                character < 128 ? Character.toString(character) : "\\[u%04X]".formatted(character);
                        }));
        return escaped.toString();
    }
}
