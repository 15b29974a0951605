package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.machine.protocol.Json;
import dev.glovebox.store.Records;
import dev.glovebox.store.StoreSettings;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Mixin;

/** For the commands that work on a server's records, wherever those are. */
final class RecordsOptions {
    /** What such a command's unprivileged half gets. */
    record Job(StoreSettings store, String task) {
        static Job read() throws IOException {
            return Json.read(System.in.readAllBytes(), Job.class);
        }

        Records open() throws IOException {
            return Records.open(Path.of(Unprivileged.DATA), store);
        }

        <T> T task(Class<T> type) throws IOException {
            return Json.read(task.getBytes(UTF_8), type);
        }
    }

    @Mixin
    private final DataOption data = new DataOption();

    @Mixin
    private final StoreOptions store = new StoreOptions();

    RecordsOptions existing() throws IOException {
        if (!store.namesDatabase()) {
            data.existing();
        }
        return this;
    }

    /** Returns its exit code. */
    int runJailed(Class<?> main, Object task) throws IOException, InterruptedException {
        StoreSettings settings = store.withoutBlobs(System.getenv());
        return data.runJailed(
                main, settings, new Job(settings, new String(Json.write(task), UTF_8)), DataOption.SHORT_JOB);
    }
}
