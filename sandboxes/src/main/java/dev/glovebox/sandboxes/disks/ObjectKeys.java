package dev.glovebox.sandboxes.disks;

import dev.glovebox.store.ChunkTable;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where things are in the bucket. Each kind is spread over 256 directories, which can be listed one at a time. */
final class ObjectKeys {
    static final int SHARDS = 256;

    private static final String CHUNKS = "chunks/";
    private static final String MANIFESTS = "manifests/";
    private static final Pattern CHUNK = Pattern.compile(CHUNKS + "../([0-9a-f]{64})-([0-9a-f]{32})");
    private static final Pattern PAGE = Pattern.compile(MANIFESTS + "../([0-9a-f]{32})-[0-9]+");

    private ObjectKeys() {}

    static String chunk(String name, String generation) {
        return CHUNKS + name.substring(0, 2) + "/" + name + "-" + generation;
    }

    static String chunk(ChunkTable.Chunk chunk) {
        return chunk(chunk.name(), chunk.generation());
    }

    static String page(String version, long number) {
        return MANIFESTS + version.substring(0, 2) + "/" + version + "-" + number;
    }

    static String chunksIn(int shard) {
        return CHUNKS + "%02x/".formatted(shard);
    }

    static String pagesIn(int shard) {
        return MANIFESTS + "%02x/".formatted(shard);
    }

    static Optional<ChunkTable.Chunk> chunkAt(String key) {
        Matcher parts = CHUNK.matcher(key);
        return parts.matches()
                ? Optional.of(new ChunkTable.Chunk(parts.group(1), parts.group(2), true))
                : Optional.empty();
    }

    static Optional<String> versionAt(String key) {
        Matcher parts = PAGE.matcher(key);
        return parts.matches() ? Optional.of(parts.group(1)) : Optional.empty();
    }
}
