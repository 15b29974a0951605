package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A reply whose body is still to be read.
 *
 * @param headers gives null for one that is absent
 */
record Response(int status, Function<String, @Nullable String> headers, InputStream body) {
    private static final int MAX_JSON_BYTES = 32 * 1024 * 1024;

    /** Empty if it is absent. */
    String header(String name) {
        return requireNonNullElse(headers.apply(name), "");
    }

    Response successful() throws IOException {
        if (status / 100 != 2) {
            throw refusal(lenient());
        }
        return this;
    }

    GloveboxException refusal(JsonNode json) {
        return GloveboxException.of(status, json, header("X-Request-Id"));
    }

    JsonNode json() throws IOException {
        try (body) {
            return Trees.read(body.readNBytes(MAX_JSON_BYTES));
        }
    }

    JsonNode lenient() throws IOException {
        try {
            return json();
        } catch (JsonProcessingException notOurs) {
            return MissingNode.getInstance();
        }
    }

    void readLines(Consumer<JsonNode> reader) throws IOException {
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(body, UTF_8))) {
            for (String line; (line = lines.readLine()) != null; ) {
                if (!line.isBlank()) {
                    reader.accept(Trees.read(line));
                }
            }
        }
    }
}
