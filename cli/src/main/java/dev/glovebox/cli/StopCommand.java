package dev.glovebox.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "stop",
        description = "End sandboxes' sessions. A persistent one keeps its files, and resumes on its next use.",
        footer = {"", "Example:", "  glovebox stop web worker-1"})
final class StopCommand implements Callable<Integer> {
    @Mixin
    private final Api api = new Api();

    @Parameters(arity = "1..*", paramLabel = "NAME")
    private final List<String> names = new ArrayList<>();

    @Override
    public Integer call() throws InterruptedException {
        return api.each(names, "stopped", name -> api.client().get(name).stop().json());
    }
}
