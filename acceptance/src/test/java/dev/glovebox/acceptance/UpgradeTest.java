package dev.glovebox.acceptance;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs the last release, and then this build on what it left. */
@Tag("slow")
class UpgradeTest {
    @Test
    void whatTheLastReleaseStoredOpensWholeOnSqliteAndPostgresql() {
        assumeTrue(
                Files.exists(Path.of("../.build/release/.build/current")),
                "the last release is not built: scripts/test builds it in a clone whose history has its commit");
        NetworkLab.run("upgrade", "gvisor");
    }
}
