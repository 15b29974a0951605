package dev.glovebox.cli;

import dev.glovebox.machine.helper.Backups;
import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.store.Database;
import dev.glovebox.store.DatabaseCopy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The unprivileged half of {@code glovebox backup}. */
public final class BackupProcess {
    private BackupProcess() {}

    public static void main(String[] arguments) {
        Path directory = Path.of(Unprivileged.DATA);
        try (Database database = Database.openWithoutMigrating(directory)) {
            Files.write(
                    directory.resolve(Backups.CONTENTS),
                    DatabaseCopy.write(database, directory.resolve(Backups.DATABASE_COPY)));
        } catch (IOException | RuntimeException e) {
            Glovebox.say(Glovebox.describe(e));
            System.exit(1);
        }
    }
}
