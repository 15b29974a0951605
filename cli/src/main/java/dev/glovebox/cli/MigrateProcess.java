package dev.glovebox.cli;

import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.machine.protocol.Json;
import dev.glovebox.store.Relocation;
import dev.glovebox.store.StoreSettings;
import java.io.IOException;
import java.nio.file.Path;

/** The unprivileged half of {@code glovebox migrate}. */
public final class MigrateProcess {
    private MigrateProcess() {}

    public static void main(String[] arguments) {
        try {
            new Relocation(
                            Path.of(Unprivileged.DATA),
                            Json.read(System.in.readAllBytes(), StoreSettings.class),
                            Glovebox::say)
                    .run();
        } catch (IOException | RuntimeException e) {
            Glovebox.say(Glovebox.describe(e));
            System.exit(1);
        }
    }
}
