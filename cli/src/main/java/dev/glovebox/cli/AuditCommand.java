package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "audit",
        description = "Print what a sandbox did and tried, from the server in GLOVEBOX_URL and GLOVEBOX_TOKEN.",
        footer = {"", "Example:", "  glovebox audit web --follow"})
final class AuditCommand implements Callable<Integer> {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSX").withZone(ZoneOffset.UTC);

    @Parameters(paramLabel = "NAME", description = "The sandbox, which may have been deleted since.")
    private String name = "";

    @Option(names = "--json", description = "Print one JSON object a line.")
    private boolean json;

    @Option(
            names = {"-f", "--follow"},
            description = "Go on as records are added, until the sandbox is deleted.")
    private boolean follow;

    private long last;

    @Override
    public Integer call() throws IOException, InterruptedException {
        Connections.open().readAudit(name, follow, this::print);
        return 0;
    }

    private void print(JsonNode record) {
        long number = record.path("seq").asLong();
        if (number > last + 1) {
            Glovebox.say((number - last - 1) + " records here are no longer kept");
        }
        last = number;
        System.out.println(json ? record.toString() : line(record));
        if (System.out.checkError()) {
            throw new UncheckedIOException(new IOException("the output was closed"));
        }
    }

    static String line(JsonNode record) {
        String place = record.has("host")
                ? record.path("host").asText()
                : record.path("address").asText();
        String what = Stream.of(
                        record.path("protocol").asText(),
                        place + (record.has("port") ? ":" + record.path("port").asText() : ""),
                        record.has("host") && record.has("address")
                                ? "(" + record.path("address").asText() + ")"
                                : "",
                        record.path("detail").asText())
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining(" "));
        String line = "%s  %-10s %-7s  %s  [%s]"
                .formatted(
                        TIME.format(Instant.ofEpochMilli(record.path("time").asLong())),
                        record.path("kind").asText(),
                        record.path("verdict").asText(),
                        what,
                        record.path("rule").asText());
        return Table.printable(line);
    }
}
