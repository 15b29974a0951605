package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.machine.DataSize;
import dev.glovebox.sandboxes.Limits;
import dev.glovebox.store.Usage;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "usage",
        sortOptions = false,
        description =
                "Show what was used and what it costs, beside what billing by the wall clock would. An operator's token sees every project.",
        footer = {"", "Example:", "  glovebox usage --by tag --from 2026-01-01 --to 2026-01-31 --csv"})
final class UsageCommand implements Callable<Integer> {
    @Option(
            names = "--by",
            paramLabel = "GROUP",
            description = "project, tag, worker or day. What has several tags counts under each. Default: project.")
    private Usage.Grouping by = Usage.Grouping.PROJECT;

    @Option(names = "--from", paramLabel = "DAY", description = "In UTC. Default: the first of the month.")
    private String from = "";

    @Option(names = "--to", paramLabel = "DAY", description = "The last day that counts. Default: today.")
    private String to = "";

    @Option(names = "--prices", paramLabel = "FILE", description = "A price sheet, in place of the server's.")
    private @Nullable Path sheet;

    @Option(names = "--csv", description = "Print CSV.")
    private boolean csv;

    @Mixin
    private final Api api = new Api();

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (csv && api.json) {
            throw new IllegalArgumentException("give --json or --csv, not both");
        }
        String group = by.name().toLowerCase(Locale.ROOT);
        Map<String, String> parameters = new HashMap<>(Map.of("by", group, "from", from, "to", to));
        if (sheet != null) {
            PriceSheet.read(sheet)
                    .amounts()
                    .forEach((item, price) -> parameters.put(
                            item.label(), BigDecimal.valueOf(price).toPlainString()));
        }
        JsonNode report = api.client().usage(parameters);
        JsonNode rows = report.path("usage");
        if (api.json) {
            System.out.println(report);
        } else if (csv) {
            List<String> columns = Stream.of(
                            "team",
                            "project",
                            group,
                            "activeCpuHours",
                            "vcpuHours",
                            "memoryGbHours",
                            "creations",
                            "ingressBytes",
                            "egressBytes",
                            "snapshotGbMonths",
                            "driveGbMonths",
                            "cost",
                            "wallClockCost")
                    .distinct()
                    .toList();
            System.out.print(Table.csv(columns.stream().map(TextNode::valueOf)));
            rows.forEach(row -> System.out.print(Table.csv(columns.stream().map(row::path))));
        } else {
            Glovebox.say("from %s to %s"
                    .formatted(report.path("from").asText(), report.path("to").asText()));
            Table.print(rows.valueStream().map(row -> forPeople(row, group)).toList(), false, "nothing was used");
        }
        return 0;
    }

    private static ObjectNode forPeople(JsonNode row, String group) {
        return Api.object()
                .put(group, row.path(group).asText())
                .put(
                        "project",
                        row.path("team").asText() + "/" + row.path("project").asText())
                .put("active cpu", hours(row.path("activeCpuHours")))
                .put("vcpu time", hours(row.path("vcpuHours")))
                .put("memory gb-h", number(row.path("memoryGbHours").asDouble()))
                .put("created", row.path("creations").asLong())
                .put("in", new DataSize(row.path("ingressBytes").asLong()).toString())
                .put("out", new DataSize(row.path("egressBytes").asLong()).toString())
                .put(
                        "stored gb-mo",
                        number(row.path("snapshotGbMonths").asDouble()
                                + row.path("driveGbMonths").asDouble()))
                .put("cost", number(row.path("cost").asDouble()))
                .put("by wall clock", number(row.path("wallClockCost").asDouble()));
    }

    private static String hours(JsonNode hours) {
        return Limits.words(Duration.ofMillis(Math.round(hours.asDouble() * 36_000) * 100));
    }

    private static String number(double value) {
        return String.format(Locale.ROOT, value < 1 ? "%.4f" : "%.2f", value);
    }
}
