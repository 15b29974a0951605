package dev.glovebox.cli;

import dev.glovebox.gateway.Gateway;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.machine.protocol.Json;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.server.JsonLogs;
import dev.glovebox.store.Stores;
import java.io.IOException;
import java.nio.file.Path;
import java.time.InstantSource;

/** The unprivileged half of {@code glovebox serve --drain}: it adopts the sandboxes only to stop them, and never listens. */
public final class DrainProcess {
    private DrainProcess() {}

    public static void main(String[] arguments) {
        Runtime runtime = Runtime.getRuntime();
        try {
            ServerProcess.Task task = Json.read(System.in.readAllBytes(), ServerProcess.Task.class);
            Path directory = Path.of(Unprivileged.DATA);
            InstantSource clock = InstantSource.system();
            Machine machine = Machine.inherited(() -> runtime.halt(1));
            try (Stores stores =
                    new Stores(directory, task.store(), task.fleet().lease(), () -> runtime.halt(1))) {
                Gateway gateway = new Gateway(task.gateway(), clock);
                Sandboxes sandboxes =
                        new Sandboxes(machine, gateway, stores, directory, task.limits(), task.storage(), clock);
                sandboxes.shutDown(false);
                ServerProcess.leaveFleet(sandboxes, stores, directory);
            }
            JsonLogs.flush();
            Glovebox.say("no sandbox is running now");
            runtime.halt(0);
        } catch (IOException | RuntimeException e) {
            Glovebox.say(Glovebox.describe(e));
            runtime.halt(1);
        }
    }
}
