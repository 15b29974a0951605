package dev.glovebox.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A program to run, and how. No shell is involved. */
public final class CommandOptions {
    private final ObjectNode json = Trees.object();

    private CommandOptions(List<String> line) {
        if (line.isEmpty()) {
            throw new IllegalArgumentException("a command needs a program");
        }
        line.subList(1, line.size()).forEach(json.put("command", line.get(0)).putArray("args")::add);
    }

    /** Takes the program and its arguments. */
    public static CommandOptions of(String... line) {
        return of(List.of(line));
    }

    /** Takes the program and its arguments. */
    public static CommandOptions of(List<String> line) {
        return new CommandOptions(line);
    }

    /** Starts it there, in place of the sandbox's working directory. */
    public CommandOptions directory(String directory) {
        json.put("cwd", directory);
        return this;
    }

    /** Adds a variable to the sandbox's. */
    public CommandOptions env(String name, String value) {
        json.withObjectProperty("env").put(name, value);
        return this;
    }

    /** Says whether it runs as root. */
    public CommandOptions sudo(boolean asRoot) {
        json.put("sudo", asRoot);
        return this;
    }

    /** Says whether it waits for {@link RemoteCommand#feed}. Otherwise its input is empty. */
    public CommandOptions stdin(boolean attached) {
        json.put("attachStdin", attached);
        return this;
    }

    /** Kills it after this long; null for no limit but the session's. It does not apply to a terminal. */
    public CommandOptions timeout(@Nullable Duration timeout) {
        json.put("timeout", timeout == null ? null : timeout.toMillis());
        return this;
    }

    ObjectNode json() {
        return json.deepCopy();
    }
}
