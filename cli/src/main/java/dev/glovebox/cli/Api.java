package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.GloveboxException;
import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.machine.DataSize;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What the commands that only talk to a server share: its client, and --json. */
final class Api {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    private @Nullable GloveboxClient client;

    /** Each part is escaped, and put where the template has {}. A null one is empty. */
    static String path(String template, @Nullable Object... parts) {
        Iterator<@Nullable Object> next = Arrays.asList(parts).iterator();
        return Pattern.compile("\\{}")
                .matcher(template)
                .replaceAll(_ -> URLEncoder.encode(Objects.toString(next.next(), ""), UTF_8)
                        .replace("+", "%20"));
    }

    static ObjectNode object() {
        return JsonNodeFactory.instance.objectNode();
    }

    GloveboxClient client() throws IOException {
        client = client != null ? client : Connections.open();
        return client;
    }

    JsonNode get(String path) throws IOException, InterruptedException {
        return client().send("GET", path, null);
    }

    JsonNode send(String method, String path, @Nullable JsonNode body) throws IOException, InterruptedException {
        return client().send(method, path, body);
    }

    /**
     * Follows a listing's cursor.
     *
     * @param path with a query
     */
    List<JsonNode> all(String path, String key, int most) throws IOException, InterruptedException {
        List<JsonNode> items = new ArrayList<>();
        for (String cursor = ""; cursor != null && items.size() < most; ) {
            JsonNode page = get(path + path("&cursor={}", cursor));
            page.path(key).forEach(items::add);
            cursor = page.at("/pagination/next").textValue();
        }
        return items.stream().limit(most).toList();
    }

    /** @param columns each a key, or HEADING=/pointer; --json prints the items whole */
    void table(Iterable<JsonNode> items, String whenEmpty, String... columns) {
        List<ObjectNode> rows = new ArrayList<>();
        for (JsonNode item : items) {
            ObjectNode row = object();
            for (String column : columns) {
                String[] parts = column.split("=", 2);
                JsonNode value = parts.length > 1 ? item.at(parts[1]) : item.path(column);
                row.set(
                        parts[0],
                        !value.isNumber()
                                ? value
                                : column.endsWith("At")
                                        ? TextNode.valueOf(Table.time(value))
                                        : column.endsWith("Bytes")
                                                ? TextNode.valueOf(new DataSize(value.asLong()).toString())
                                                : value);
            }
            rows.add(json ? (ObjectNode) item : row);
        }
        Table.print(rows, json, whenEmpty);
    }

    interface Action {
        JsonNode on(String name) throws IOException, InterruptedException;
    }

    /** Goes on after a failure, and returns the exit code of the last. With --json it prints a list. */
    int each(List<String> names, String done, Action action) throws InterruptedException {
        ArrayNode replies = JsonNodeFactory.instance.arrayNode();
        int exitCode = 0;
        for (String name : names) {
            try {
                replies.add(action.on(name));
                if (!json) {
                    Glovebox.say(done + " " + name);
                }
            } catch (IOException e) {
                Glovebox.say(Glovebox.describe(e));
                exitCode = exitCode(e);
            }
        }
        if (json) {
            System.out.println(replies);
        }
        return exitCode;
    }

    static int exitCode(Exception failure) {
        return switch (failure) {
            case IllegalArgumentException _ -> Glovebox.MISUSED;
            case GloveboxException.NotFound _ -> 3;
            case GloveboxException.NotAllowed _ -> 4;
            case GloveboxException.LimitReached _ -> 5;
            case GloveboxException.Conflict _ -> 6;
            case GloveboxException.Unreachable _ -> 7;
            default -> Glovebox.FAILED;
        };
    }

    /** The reply for programs, or the message for people. */
    void report(JsonNode reply, String message) {
        if (json) {
            System.out.println(reply);
        } else {
            Glovebox.say(message);
        }
    }

    void show(JsonNode value) {
        System.out.println(json ? value.toString() : value.toPrettyString());
    }

    /** Runs something of a worker's, with its logs on stderr and its result on stdout. Returns the exit code. */
    int run(String path, JsonNode body) throws IOException, InterruptedException {
        JsonNode outcome =
                client().follow(path, new ByteArrayInputStream(body.toString().getBytes(UTF_8)), System.err::print);
        if (outcome.has("error")) {
            return failed(outcome);
        }
        System.out.println(outcome.path("result"));
        return 0;
    }

    int failed(JsonNode outcome) {
        JsonNode error = outcome.path("error");
        if (json) {
            System.out.println(outcome);
        }
        Glovebox.say("%s: %s [%s%s]"
                .formatted(
                        error.path("code").asText(),
                        error.path("message")
                                .asText()
                                .lines()
                                .map(Table::printable)
                                .collect(Collectors.joining("\n")),
                        error.path("retryable").asBoolean() ? "retryable" : "not retryable as it is",
                        outcome.path("run").has("id")
                                ? "; " + outcome.at("/run/id").asText()
                                : ""));
        return 1;
    }

    /** Resumes or wakes a sandbox, and says so if it has just lost its programs. */
    static RemoteSandbox resume(GloveboxClient client, String name) throws IOException, InterruptedException {
        RemoteSandbox sandbox = client.resume(name);
        sandbox.notice().filter(_ -> sandbox.restarted()).map(Table::printable).ifPresent(Glovebox::say);
        return sandbox;
    }
}
