package dev.glovebox.cli;

import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.client.SandboxOptions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "ports",
        description = "List a sandbox's preview URLs, or change which ports have one.",
        footer = {"", "Example:", "  glovebox ports web --add 3000 --remove 8080"})
final class PortsCommand implements Callable<Integer> {
    @Mixin
    private final Api api = new Api();

    @Parameters(paramLabel = "NAME")
    private String name = "";

    @Option(names = "--add", paramLabel = "PORT", split = ",", description = "Repeatable.")
    private final List<Integer> added = new ArrayList<>();

    @Option(names = "--remove", paramLabel = "PORT", split = ",", description = "Its connections are cut. Repeatable.")
    private final List<Integer> removed = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        RemoteSandbox sandbox = api.client().get(name);
        Set<Integer> ports = new TreeSet<>(sandbox.ports().keySet());
        if (!ports.containsAll(removed)) {
            throw new IllegalArgumentException("--remove names a port that has no URL; those that have are " + ports);
        }
        ports.addAll(added);
        removed.forEach(ports::remove);
        RemoteSandbox changed =
                ports.equals(sandbox.ports().keySet()) ? sandbox : sandbox.update(new SandboxOptions().ports(ports));
        Table.print(
                changed.ports().entrySet().stream()
                        .map(port -> Api.object()
                                .put("port", port.getKey())
                                .put("url", port.getValue().toString()))
                        .toList(),
                api.json,
                "no port has a URL; --add gives one");
        return 0;
    }
}
