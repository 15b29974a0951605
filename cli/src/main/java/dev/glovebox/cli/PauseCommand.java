package dev.glovebox.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "pause",
        description = "Move sandboxes to disk with their running programs. Each wakes on its next use.",
        footer = {"", "Example:", "  glovebox pause notebook && glovebox resume notebook"})
final class PauseCommand implements Callable<Integer> {
    @Mixin
    private final Api api = new Api();

    @Parameters(arity = "1..*", paramLabel = "NAME")
    private final List<String> names = new ArrayList<>();

    @Override
    public Integer call() throws InterruptedException {
        return api.each(names, "paused", name -> api.client().get(name).pause().json());
    }
}
