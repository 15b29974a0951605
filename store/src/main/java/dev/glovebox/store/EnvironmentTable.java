package dev.glovebox.store;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.type.TypeReference;
import java.util.Map;
import java.util.Optional;

/** The variables of sandboxes, sealed. They are apart from the sandboxes' rows, so that only a command loads them. */
public final class EnvironmentTable {
    static final TypeReference<Map<String, String>> VARIABLES = new TypeReference<>() {};

    private final Database database;

    EnvironmentTable(Database database) {
        this.database = database;
    }

    /** Empty if their sandbox has been deleted, or they were sealed under another master key. */
    public Optional<Map<String, String>> open(Project project, Environment environment) {
        return switch (environment) {
            case Environment.Given given -> Optional.of(given.variables());
            case Environment.Stored stored ->
                database.texts("SELECT sealed FROM environments WHERE sandbox_id = ?", stored.sandboxId()).stream()
                        .findFirst()
                        .flatMap(text -> database.key().open(owner(project), text))
                        .map(EnvironmentTable::parse);
        };
    }

    /** For a sandbox that has none yet. Another sandbox's are copied, and must be of the same project. */
    void insert(String sandboxId, Project project, Environment environment) {
        if (environment instanceof Environment.Stored source) {
            if (database.execute(
                            "INSERT INTO environments (sandbox_id, sealed) SELECT ?, sealed FROM environments WHERE sandbox_id = ?",
                            sandboxId,
                            source.sandboxId())
                    == 0) {
                throw new IllegalStateException("the variables to copy were deleted meanwhile");
            }
        } else if (environment instanceof Environment.Given(var variables) && !variables.isEmpty()) {
            database.execute(
                    "INSERT INTO environments (sandbox_id, sealed) VALUES (?, ?)",
                    sandboxId,
                    database.key().seal(owner(project), Columns.json(variables)));
        }
    }

    void delete(String sandboxId) {
        database.execute("DELETE FROM environments WHERE sandbox_id = ?", sandboxId);
    }

    private static Map<String, String> parse(String json) {
        try {
            return Columns.JSON.readValue(json, VARIABLES);
        } catch (JsonProcessingException _) {
            // The cause would quote them.
            throw new IllegalStateException("a sandbox's variables are from a newer Glovebox");
        }
    }

    private static String owner(Project project) {
        return "environment " + project.team() + "/" + project.name();
    }
}
