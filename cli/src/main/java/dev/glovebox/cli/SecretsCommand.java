package dev.glovebox.cli;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "secrets",
        description = "Share brokered secrets among a project's workers. Uses GLOVEBOX_URL and GLOVEBOX_TOKEN.",
        footer = {"", "Example:", "  glovebox secrets set API_KEY --domain api.example.com --worker weather"})
final class SecretsCommand {
    @Command(
            name = "set",
            description =
                    "Set or rotate secrets. One that is set again keeps each part of its binding that is not given.")
    void set(
            @Mixin Api api,
            @Mixin BindingOptions binding,
            @Option(
                            names = "--worker",
                            paramLabel = "NAME",
                            split = ",",
                            description = "A worker that may use it; '*' for all. Repeatable.")
                    @Nullable
                    List<String> workers,
            @Parameters(arity = "1..*", paramLabel = "KEY=VALUE", description = VariablesCommand.ASSIGNMENT)
                    List<String> assignments)
            throws IOException, InterruptedException {
        ObjectNode body = binding.json();
        requireNonNullElse(workers, List.<String>of()).forEach(body.putArray("workers")::add);
        VariablesCommand.store(api, "/v1/secrets", body, VariablesCommand.values(assignments));
    }

    @Command(name = "list", aliases = "ls", description = "List their names and bindings.")
    void list(@Mixin Api api, @Option(names = "--user", paramLabel = "USER") @Nullable String user)
            throws IOException, InterruptedException {
        VariablesCommand.print(api, api.get(Api.path("/v1/secrets?user={}", user)));
    }

    @Command(name = "unset", description = "Remove one.")
    void unset(
            @Mixin Api api,
            @Parameters(paramLabel = "KEY") String key,
            @Option(names = "--user", paramLabel = "USER") @Nullable String user)
            throws IOException, InterruptedException {
        api.report(api.send("DELETE", Api.path("/v1/secrets/{}?user={}", key, user), null), "unset " + key);
    }
}
