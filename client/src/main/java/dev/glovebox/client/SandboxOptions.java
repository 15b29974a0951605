package dev.glovebox.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.net.URI;
import java.time.Duration;
import java.util.Collection;

/** What a sandbox is to be. What is not set has the server's default, or in an update stays as it is. */
public final class SandboxOptions {
    private final ObjectNode json = Trees.object();

    /** Sets nothing yet. */
    public SandboxOptions() {}

    /** Names it; otherwise the server does. */
    public SandboxOptions name(String name) {
        json.put("name", name);
        return this;
    }

    /** Starts it from a built-in image, an imported one or a registry's. */
    public SandboxOptions image(String image) {
        json.put("image", image);
        return this;
    }

    /** Starts it from a snapshot. */
    public SandboxOptions snapshot(String id) {
        json.putObject("source").put("type", "snapshot").put("snapshotId", id);
        return this;
    }

    /** Has it clone a repository into its working directory first. */
    public SandboxOptions git(URI repository) {
        json.putObject("source").put("type", "git").put("url", repository.toString());
        return this;
    }

    /** Says whether its files are saved when it stops, as they are by default. */
    public SandboxOptions persistent(boolean persistent) {
        json.put("persistent", persistent);
        return this;
    }

    /** Sets how long each session lasts, unless it is extended. */
    public SandboxOptions timeout(Duration timeout) {
        json.put("timeout", timeout.toMillis());
        return this;
    }

    /** Gives it 1 vCPU or an even number, with 2 GiB of memory for each. */
    public SandboxOptions vcpus(int count) {
        json.withObjectProperty("resources").put("vcpus", count);
        return this;
    }

    /** Gives it less memory than its vCPUs would. */
    public SandboxOptions memoryMegabytes(long megabytes) {
        json.withObjectProperty("resources").put("memory", megabytes);
        return this;
    }

    /** Adds a variable, which its commands can read. For a secret, see {@link NetworkPolicy#withHeader}. */
    public SandboxOptions env(String name, String value) {
        json.withObjectProperty("env").put(name, value);
        return this;
    }

    /** Adds a tag, by which it can be listed and billed. */
    public SandboxOptions tag(String key, String value) {
        json.withObjectProperty("tags").put(key, value);
        return this;
    }

    /** Gives these ports preview URLs, in place of any others. */
    public SandboxOptions ports(Collection<Integer> ports) {
        ports.forEach(json.putArray("ports")::add);
        return this;
    }

    /** Mounts a drive for writing, or else a frozen copy of it. */
    public SandboxOptions mount(String drive, String path, boolean writable) {
        json.withObjectProperty("mounts")
                .putObject(path)
                .put("drive", drive)
                .put("mode", writable ? "read-write" : "snapshot");
        return this;
    }

    /** Sets what it may reach, in place of the project's default. */
    public SandboxOptions policy(NetworkPolicy policy) {
        json.set("networkPolicy", policy.json());
        return this;
    }

    ObjectNode json() {
        return json.deepCopy();
    }
}
