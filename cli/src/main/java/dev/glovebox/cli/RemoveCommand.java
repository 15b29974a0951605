package dev.glovebox.cli;

import dev.glovebox.client.RemoteSandbox;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "rm",
        aliases = "remove",
        description = "Delete sandboxes. Their snapshots stay until they expire.",
        footer = {"", "Example:", "  glovebox rm --snapshots web"})
final class RemoveCommand implements Callable<Integer> {
    @Mixin
    private final Api api = new Api();

    @Option(names = "--snapshots", description = "Delete those too, unless another sandbox would resume from one.")
    private boolean withSnapshots;

    @Parameters(arity = "1..*", paramLabel = "NAME")
    private final List<String> names = new ArrayList<>();

    @Override
    public Integer call() throws InterruptedException {
        return api.each(names, "deleted", name -> {
            RemoteSandbox sandbox = api.client().get(name);
            sandbox.delete(withSnapshots);
            return sandbox.info().json();
        });
    }
}
