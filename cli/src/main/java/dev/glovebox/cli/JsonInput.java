package dev.glovebox.cli;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** JSON on the command line, in a file after an at sign, or on standard input for a dash. */
final class JsonInput {
    private static final int MAX_BYTES = 2 * 1024 * 1024;

    private JsonInput() {}

    static @Nullable JsonNode read(String flag, @Nullable String given) throws IOException {
        if (given == null) {
            return null;
        }
        String text = given;
        if (given.equals("-") || given.startsWith("@")) {
            try (InputStream in = SnapshotsCommand.open(Path.of(given.replaceFirst("^@", "")))) {
                byte[] bytes = in.readNBytes(MAX_BYTES + 1);
                if (bytes.length > MAX_BYTES) {
                    throw new IOException(flag + " may have at most " + MAX_BYTES + " bytes");
                }
                text = TextFiles.decode(bytes);
            }
        }
        try {
            return JsonMapper.builder()
                    .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                    .build()
                    .readValue(text, JsonNode.class);
        } catch (JsonProcessingException e) {
            throw new IOException(flag + " is not valid JSON: " + e.getOriginalMessage(), e);
        }
    }
}
