package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.client.SandboxInfo;
import dev.glovebox.machine.DataSize;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "ls",
        aliases = "list",
        description = "List the project's sandboxes, newest first.",
        footer = {"", "Example:", "  glovebox ls --status running --tag team=search"})
final class ListCommand implements Callable<Integer> {
    @Mixin
    private final Api api = new Api();

    @Option(names = "--status", paramLabel = "STATUS", description = "Only those that are running, stopped or failed.")
    private String status = "";

    @Option(names = "--tag", paramLabel = "KEY=VALUE", description = "Only those with this tag.")
    private String tag = "";

    @Option(names = "--prefix", paramLabel = "TEXT", description = "Only those whose names start so.")
    private String prefix = "";

    @Override
    public Integer call() throws IOException, InterruptedException {
        print(
                api.client()
                        .list(Map.of(
                                "status",
                                status.toLowerCase(Locale.ROOT),
                                "tags",
                                tag.replaceFirst("=", ":"),
                                "namePrefix",
                                prefix)),
                api.json);
        return 0;
    }

    static void print(List<SandboxInfo> sandboxes, boolean json) {
        Table.print(
                sandboxes.stream()
                        .map(sandbox -> json ? (ObjectNode) sandbox.json() : row(sandbox.json()))
                        .toList(),
                json,
                "no sandboxes; 'glovebox create' starts one");
    }

    private static ObjectNode row(JsonNode sandbox) {
        ObjectNode row = Api.object()
                .put("name", sandbox.path("name").asText())
                .put(
                        "status",
                        sandbox.path("paused").asBoolean()
                                ? "paused"
                                : sandbox.path("status").asText())
                .put(
                        "image",
                        sandbox.path("image")
                                .asText(sandbox.path("runtime").asText())
                                .replace("vercel/sandbox/", ""))
                .put("vcpus", sandbox.path("vcpus").asInt())
                .put(
                        "memory",
                        DataSize.megabytes(sandbox.path("memory").asLong()).toString())
                .put("created", Table.time(sandbox.path("createdAt")))
                .put("stops", Table.time(sandbox.path("expiresAt")));
        ArrayNode tags = row.putArray("tags");
        sandbox.path("tags").forEachEntry((key, value) -> tags.add(key + "=" + value.asText()));
        return row;
    }
}
