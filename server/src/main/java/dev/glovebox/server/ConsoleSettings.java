package dev.glovebox.server;

import dev.glovebox.machine.Isolation;
import dev.glovebox.store.Database;
import java.time.InstantSource;

/** What the console shows and changes that the API does not. */
public record ConsoleSettings(String version, Isolation isolation, Database database, InstantSource clock) {}
