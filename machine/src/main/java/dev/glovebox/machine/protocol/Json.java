package dev.glovebox.machine.protocol;

import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** JSON for the helper's messages and small files. */
public final class Json {
    private static final JsonMapper MAPPER =
            JsonMapper.builder().disable(MapperFeature.AUTO_DETECT_IS_GETTERS).build();

    private Json() {}

    public static byte[] write(Object value) throws IOException {
        return MAPPER.writeValueAsBytes(value);
    }

    public static <T> T read(byte[] bytes, Class<T> type) throws IOException {
        return MAPPER.readValue(bytes, type);
    }

    /** Replaces the file in one step. */
    public static void save(Path file, Object value) throws IOException {
        Path draft = file.resolveSibling(
                file.getFileName() + "." + ProcessHandle.current().pid() + ".draft");
        Files.write(draft, write(value));
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    }

    public static <T> T load(Path file, Class<T> type) throws IOException {
        return read(Files.readAllBytes(file), type);
    }
}
