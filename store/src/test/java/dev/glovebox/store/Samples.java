package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** Records for the tests to store. */
final class Samples {
    static final Project PROJECT = new Project("team", "project");
    static final Project OTHER = new Project("other", "project");
    static final Instant NOW = Instant.ofEpochMilli(1_000_000);
    static final Instant LATER = NOW.plusSeconds(3600);
    static final Base BASE = new Base("image", "image-1", "/", null);
    static final Page.Request ALL = new Page.Request(100, false, null);

    /** What PostgreSQL's text or JSON would choke on, beside what looks like its escapes. */
    static final String AWKWARD = "a\0b\1\1\2 \\u0000 \\\0 \uffff0041 é😀";

    private Samples() {}

    static Sandbox sandbox(String name) {
        return sandbox(PROJECT, name, Map.of("é", "\"$.x"));
    }

    static Sandbox sandbox(Project project, String name, Map<String, String> tags) {
        SandboxSettings settings =
                new SandboxSettings(true, 2, 4096, 1000, Map.of(), tags, SandboxSettings.NetworkMode.DENY_ALL);
        return new Sandbox(
                "box_" + name,
                project,
                name,
                BASE,
                null,
                settings,
                false,
                "sbx_1",
                Status.PENDING,
                NOW,
                NOW,
                NOW,
                Duration.ZERO,
                Duration.ZERO,
                Traffic.NONE);
    }

    /** Stores it with a running session, named as it is but for the prefix. */
    static void start(Database database, Sandbox sandbox) {
        database.sandboxes().insert(sandbox);
        database.sessions().insert("sbx_" + sandbox.name(), sandbox, null, "node", new Secret("key"), NOW);
        database.sessions().markRunning("sbx_" + sandbox.name(), "authority", NOW);
    }

    static Snapshot snapshot(String id, String parentId, Instant at) {
        return new Snapshot(
                id, PROJECT, "box_one", "sbx_one", parentId, BASE, false, false, 1L << 30, null, at, at, at);
    }

    static Drive drive(String name) {
        return new Drive("drive_" + name, PROJECT, name, 1L << 40, false, null, null, null, null, NOW, NOW);
    }

    static Token token(String id) {
        return new Token(id, PROJECT, "label", List.of("read", "exec"), NOW, LATER, null, null);
    }

    static RowTable.Change row(String key, String properties) {
        return new RowTable.Change("db", key, "{\"properties\":{" + properties + "}}", null);
    }
}
