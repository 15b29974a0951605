package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.workers.Capability;
import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "rows",
        description = "Print a synced table, in the order of its keys.",
        footer = {"", "Example:", "  glovebox workers rows catalog products --csv > products.csv"})
final class RowsCommand implements Callable<Integer> {
    private static final int SHOWN = 100;
    private static final String KEY = "_key";

    @Mixin
    private final Api api = new Api();

    @Parameters(index = "0", paramLabel = "NAME", description = "The worker.")
    private String worker = "";

    @Parameters(index = "1", paramLabel = "DATABASE")
    private String database = "";

    @Option(names = "--csv", description = "Print CSV. Text that a spreadsheet would run gets an apostrophe before it.")
    private boolean csv;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (csv && api.json) {
            throw new IllegalArgumentException("give --json or --csv, not both");
        }
        JsonNode page = page("", csv || api.json ? 1000 : SHOWN);
        List<String> columns = page.path("columns").findValuesAsText("name");
        if (!csv && !api.json) {
            Table.print(
                    page.path("rows")
                            .valueStream()
                            .map(row -> flat(row, columns))
                            .toList(),
                    false,
                    "no rows");
            if (page.at("/pagination/next").isTextual()) {
                Glovebox.say("there are more; --json and --csv print them all");
            }
            return 0;
        }
        Writer out = new BufferedWriter(new OutputStreamWriter(new FileOutputStream(FileDescriptor.out), UTF_8));
        out.write(
                csv ? Table.csv(Stream.concat(Stream.of(KEY), columns.stream()).map(TextNode::valueOf)) : "[");
        for (String separator = "\n"; ; page = page(page.at("/pagination/next").asText(), 1000)) {
            for (JsonNode row : page.path("rows")) {
                out.write(
                        csv
                                ? Table.csv(Stream.concat(
                                        Stream.of(row.path("key")),
                                        columns.stream().map(row.path("properties")::path)))
                                : separator + row);
                separator = ",\n";
            }
            if (!page.at("/pagination/next").isTextual()) {
                out.append(csv ? "" : "\n]\n").flush();
                return 0;
            }
        }
    }

    private JsonNode page(String cursor, int limit) throws IOException, InterruptedException {
        return api.get(Api.path(
                "/v1/workers/{}/databases/{}/rows?limit={}&cursor={}",
                worker,
                Capability.slug(database),
                limit,
                cursor));
    }

    private static ObjectNode flat(JsonNode row, List<String> columns) {
        ObjectNode flat = Api.object().set(KEY, row.path("key"));
        columns.forEach(column -> flat.set(column, row.path("properties").path(column)));
        return flat;
    }
}
