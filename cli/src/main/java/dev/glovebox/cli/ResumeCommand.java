package dev.glovebox.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "resume",
        description = "Wake paused sandboxes with their programs, or start stopped ones from their files.",
        footer = {"", "Example:", "  glovebox resume notebook"})
final class ResumeCommand implements Callable<Integer> {
    @Mixin
    private final Api api = new Api();

    @Parameters(arity = "1..*", paramLabel = "NAME")
    private final List<String> names = new ArrayList<>();

    @Override
    public Integer call() throws InterruptedException {
        return api.each(
                names, "resumed", name -> Api.resume(api.client(), name).info().json());
    }
}
