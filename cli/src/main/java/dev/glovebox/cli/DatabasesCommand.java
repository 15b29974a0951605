package dev.glovebox.cli;

import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "databases", description = "List a worker's tables, and mirror them to Notion.")
final class DatabasesCommand {
    @Command(name = "list", aliases = "ls", description = "List them, with the state of their mirrors.")
    void list(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        api.table(
                api.get(Api.path("/v1/workers/{}/databases", name)).path("databases"),
                "it has no databases",
                "key",
                "title",
                "rows",
                "notion=/mirror/notionDatabaseId",
                "up to date=/mirror/upToDate",
                "error=/mirror/error");
    }

    @Command(name = "attach", description = "Mirror one to a Notion database, with the worker's NOTION_API_TOKEN.")
    void attach(
            @Mixin Api api,
            @Mixin Part table,
            @Parameters(index = "2", paramLabel = "NOTION_DATABASE", description = "Its id or URL.") String target)
            throws IOException, InterruptedException {
        api.report(
                api.send("PUT", table.path("databases", "/mirror"), Api.object().put("notionDatabase", target))
                        .path("database"),
                "mirroring " + table.key + "; 'databases list' shows how far");
    }

    @Command(name = "detach", description = "Stop that. The pages stay in Notion.")
    void detach(@Mixin Api api, @Mixin Part table) throws IOException, InterruptedException {
        api.report(
                api.send("DELETE", table.path("databases", "/mirror"), null).path("database"),
                table.key + " is not mirrored");
    }
}
