package dev.glovebox.cli;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "env",
        description = "Set a worker's variables and secrets. A value is never shown again.",
        footer = {
            "",
            "Examples:",
            "  glovebox workers env set weather UNITS=metric",
            "  glovebox workers env set weather API_KEY --domain api.example.com"
        })
final class VariablesCommand {
    static final String ASSIGNMENT = "A KEY with no value takes your variable of that name.";

    private static final String ENV = "/v1/workers/{}/env";

    /** The flags that say which variables are secrets. */
    static final class Kinds {
        @Option(
                names = "--declared-domains",
                description = "Bind each declared credential to the domains that the serving version asks for.")
        boolean declared;

        @Option(
                names = "--plain",
                paramLabel = "KEY",
                split = ",",
                description = "Let the worker read this one, though it looks like a secret. Repeatable.")
        final List<String> plain = new ArrayList<>();

        ObjectNode addTo(ObjectNode body) {
            plain.forEach(name -> body.withArrayProperty("plain").add(name));
            return body.put("declaredDomains", declared);
        }
    }

    @Command(
            name = "set",
            description = "Set variables. With --domain they are secrets, and stay so when they are set again.")
    void set(
            @Mixin Api api,
            @Mixin BindingOptions binding,
            @Mixin Kinds kinds,
            @Parameters(index = "0", paramLabel = "NAME") String name,
            @Parameters(index = "1..*", arity = "1..*", paramLabel = "KEY=VALUE", description = ASSIGNMENT)
                    List<String> assignments)
            throws IOException, InterruptedException {
        store(api, Api.path(ENV, name), kinds.addTo(binding.json()), values(assignments));
    }

    @Command(
            name = "push",
            description = "Set every variable that has a value in a .env file. Others are left as they are.")
    void push(
            @Mixin Api api,
            @Mixin Kinds kinds,
            @Parameters(index = "0", paramLabel = "NAME") String name,
            @Parameters(
                            index = "1",
                            arity = "0..1",
                            defaultValue = ".env",
                            paramLabel = "FILE",
                            description = "Default: .env.")
                    Path positional,
            @Option(names = "--file", paramLabel = "FILE", description = "The same.") @Nullable Path named)
            throws IOException, InterruptedException {
        Path file = requireNonNullElse(named, positional);
        try {
            Map<String, String> values = DotEnv.parse(TextFiles.read(file));
            // As in a template that is only partly filled in.
            List.copyOf(values.keySet()).stream()
                    .filter(key -> values.remove(key, ""))
                    .forEach(key -> Glovebox.say("left out " + key + ", which has no value"));
            store(api, Api.path(ENV, name), kinds.addTo(Api.object()), values);
        } catch (IllegalArgumentException e) {
            throw new IOException(file + ", " + e.getMessage(), e);
        }
    }

    @Command(name = "list", aliases = "ls", description = "List their names, and where each secret may go.")
    void list(
            @Mixin Api api,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--user", paramLabel = "USER") @Nullable String user)
            throws IOException, InterruptedException {
        print(api, api.get(Api.path(ENV + "?user={}", name, user)));
    }

    @Command(name = "unset", description = "Remove one.")
    void unset(
            @Mixin Api api,
            @Parameters(paramLabel = "NAME") String name,
            @Parameters(paramLabel = "KEY") String key,
            @Option(names = "--user", paramLabel = "USER") @Nullable String user)
            throws IOException, InterruptedException {
        api.report(api.send("DELETE", Api.path(ENV + "/{}?user={}", name, key, user), null), "unset " + key);
    }

    static Map<String, String> values(List<String> assignments) {
        Map<String, String> values = new LinkedHashMap<>();
        for (String assignment : assignments) {
            String[] parts = assignment.split("=", 2);
            String value = parts.length > 1 ? parts[1] : System.getenv(parts[0]);
            if (value == null) {
                // Without the argument, which may be a value in the wrong place.
                throw new IllegalArgumentException("give KEY=VALUE, or the KEY of a variable that you have exported");
            }
            values.put(parts[0], value);
        }
        return values;
    }

    static void store(Api api, String path, ObjectNode body, Map<String, String> values)
            throws IOException, InterruptedException {
        values.forEach(body.putObject("values")::put);
        print(api, api.send("POST", path, body));
    }

    static void print(Api api, JsonNode reply) {
        api.table(
                reply.path("variables"),
                "no variables",
                "name",
                "brokered",
                "domains",
                "workers",
                "updated=/updatedAt");
    }
}
