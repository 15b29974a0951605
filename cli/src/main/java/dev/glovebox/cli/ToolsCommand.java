package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "tools",
        description =
                "Find, read about and call workers' tools, for an agent with a shell. Uses GLOVEBOX_URL and GLOVEBOX_TOKEN.",
        footer = {
            "",
            "Example:",
            "  glovebox tools list",
            "  glovebox tools describe hello.greet",
            "  glovebox tools call hello.greet -d '{\"name\": \"world\"}'"
        })
final class ToolsCommand {
    @Command(name = "list", aliases = "ls", description = "Print their names and short descriptions.")
    void list(
            @Mixin Api api,
            @Parameters(paramLabel = "WORD", description = "Only those with all these words.") @Nullable
                    List<String> words)
            throws IOException, InterruptedException {
        List<JsonNode> tools = api.all(
                Api.path("/v1/tools?query={}", words == null ? null : String.join(" ", words)),
                "tools",
                Integer.MAX_VALUE);
        if (api.json || tools.isEmpty()) {
            api.table(tools, "no tools");
        } else {
            tools.forEach(tool -> System.out.println(Table.printable(
                    tool.path("name").asText() + ": " + tool.path("description").asText())));
        }
    }

    @Command(name = "describe", description = "Print one's whole description and its schemas.")
    void describe(@Mixin Api api, @Parameters(paramLabel = "WORKER.KEY") String name)
            throws IOException, InterruptedException {
        api.show(api.get(Api.path("/v1/tools/{}", name)).path("tool"));
    }

    @Command(name = "call", description = "Call one. The result is JSON on stdout, and the logs go to stderr.")
    int call(@Mixin Api api, @Mixin RunOptions options, @Parameters(paramLabel = "WORKER.KEY") String name)
            throws IOException, InterruptedException {
        String[] parts = name.split("\\.", 2);
        if (parts.length < 2) {
            throw new IllegalArgumentException("a tool's name is WORKER.KEY, as 'glovebox tools list' shows it");
        }
        return options.run(api, parts[0], parts[1]);
    }
}
