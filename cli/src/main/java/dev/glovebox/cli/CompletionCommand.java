package dev.glovebox.cli;

import java.util.concurrent.Callable;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "completion",
        description = "Print a script that completes commands and flags in bash and zsh.",
        footer = {"", "Example:", "  source <(glovebox completion)"})
final class CompletionCommand implements Callable<Integer> {
    @Parameters(arity = "0..1", paramLabel = "SHELL", description = "bash or zsh; one script serves both.")
    private String shell = "bash";

    @Override
    public Integer call() {
        if (!shell.matches("bash|zsh")) {
            throw new IllegalArgumentException("there is completion for bash and zsh only");
        }
        System.out.print(AutoComplete.bash("glovebox", Glovebox.commandLine()));
        return 0;
    }
}
