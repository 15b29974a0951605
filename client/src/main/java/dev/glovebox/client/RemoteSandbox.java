package dev.glovebox.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox, and one of its sessions. Closing one that was created or forked here deletes it, unless it is {@linkplain #keep kept}; closing one that was looked up does nothing. Once the session has stopped, calls that need it throw {@link GloveboxException.Conflict}, and {@link GloveboxClient#resume} gives the next.
 */
public final class RemoteSandbox implements Closeable {

    /**
     * What a command printed, as UTF-8.
     *
     * @param exitCode 128 + n after signal n
     * @param stdout its standard output
     * @param stderr its standard error, which ends with any limit that it met
     * @param limit that limit, as the API names it; empty if none
     */
    public record Output(int exitCode, String stdout, String stderr, String limit) {}

    private final Transport transport;
    private final JsonNode reply;
    private final String path;
    private final String session;
    private volatile boolean owned;

    RemoteSandbox(Transport transport, JsonNode reply, boolean owned) {
        this.transport = transport;
        this.reply = reply;
        this.owned = owned;
        this.path = "/v2/sandboxes/" + name();
        this.session = "/v2/sandboxes/sessions/" + reply.at("/session/id").asText();
    }

    /** Returns its name. */
    public String name() {
        return reply.at("/sandbox/name").asText();
    }

    /** Returns it as it was when this was made. */
    public SandboxInfo info() {
        return SandboxInfo.of(reply.path("sandbox"));
    }

    /** Returns where commands start, and relative paths too. */
    public String directory() {
        return reply.at("/session/cwd").asText();
    }

    /** Returns the session's timeout when this was made. */
    public Duration timeout() {
        return Duration.ofMillis(reply.at("/session/timeout").asLong());
    }

    /** Returns the preview URL of each port, with its token if it needs one. */
    public SortedMap<Integer, URI> ports() {
        SortedMap<Integer, URI> urls = new TreeMap<>();
        reply.path("routes")
                .forEach(route -> urls.put(
                        route.path("port").asInt(),
                        URI.create(route.path("url").asText()
                                + (route.has("token")
                                        ? "/?glovebox_token="
                                                + route.path("token").asText()
                                        : ""))));
        return urls;
    }

    /** Lets it outlive {@link #close}. */
    public RemoteSandbox keep() {
        owned = false;
        return this;
    }

    /** Makes the session last longer. */
    public void extendTimeout(Duration extension) throws IOException, InterruptedException {
        transport.change("POST", session + "/extend-timeout", Trees.object().put("duration", extension.toMillis()));
    }

    /** Makes the session last at least this long from now, if it would not. */
    public void keepFor(Duration time) throws IOException, InterruptedException {
        Response response = transport.repeatable(transport.request(session));
        // By the server's clock.
        long now = Optional.of(response.header("Date"))
                .filter(date -> !date.isEmpty())
                .map(date -> ZonedDateTime.parse(date, DateTimeFormatter.RFC_1123_DATE_TIME)
                        .toInstant())
                .orElseGet(Instant::now)
                .toEpochMilli();
        JsonNode current = response.json().path("session");
        Duration lacking = time.minusMillis(
                current.path("startedAt").asLong() + current.path("timeout").asLong() - now);
        if (lacking.toMillis() > 0) {
            extendTimeout(lacking);
        }
    }

    /** Runs a program to its end. For more than 16 MiB on either stream it throws; {@link #start} streams any amount. */
    public Output run(String... line) throws IOException, InterruptedException {
        return run(CommandOptions.of(line));
    }

    /** Does the same, with options. */
    public Output run(CommandOptions command) throws IOException, InterruptedException {
        return start(command).capture();
    }

    /** Starts a program, whose output {@link RemoteCommand#await} streams. */
    public RemoteCommand start(CommandOptions command) throws IOException, InterruptedException {
        return RemoteCommand.start(transport, session + "/cmd", command.json());
    }

    /** Does the same. A null timeout means none but the session's. */
    public RemoteCommand start(List<String> line, boolean withStdin, @Nullable Duration timeout)
            throws IOException, InterruptedException {
        return start(CommandOptions.of(line).stdin(withStdin).timeout(timeout));
    }

    /** Starts a program in the background. */
    public RemoteCommand detach(CommandOptions command) throws IOException, InterruptedException {
        return command(transport
                .change("POST", session + "/cmd", command.json())
                .at("/command/id")
                .asText());
    }

    /** Returns one of the session's commands, whose output is replayed from its start. */
    public RemoteCommand command(String id) {
        return new RemoteCommand(transport, session + "/cmd", id);
    }

    /** Lists the session's commands as the API gives them, oldest first. */
    public List<JsonNode> commands() throws IOException, InterruptedException {
        return transport.get(session + "/cmd").path("commands").valueStream().toList();
    }

    /** Starts a program on a terminal of this size, whose screen goes to the stream. */
    public RemoteTerminal openTerminal(CommandOptions command, int columns, int rows, OutputStream screen)
            throws IOException, InterruptedException {
        return interact(command.json().put("cols", columns).put("rows", rows), screen, screen);
    }

    /** Starts a program on pipes, for a protocol that goes both ways. */
    public RemoteTerminal openPipes(CommandOptions command, OutputStream stdout, OutputStream stderr)
            throws IOException, InterruptedException {
        return interact(command.json().put("tty", false), stdout, stderr);
    }

    /** Writes a file, and any directories that it needs. */
    public void write(String file, byte[] content) throws IOException, InterruptedException {
        unpack(TarFile.of(absolute(file), content.length, new ByteArrayInputStream(content)));
    }

    /** Streams a local file there. */
    public void write(String file, Path local) throws IOException, InterruptedException {
        try (InputStream content = Files.newInputStream(local)) {
            unpack(TarFile.of(absolute(file), Files.size(local), content));
        }
    }

    /** Unpacks a tar archive, gzipped or not, whose names start at the root directory. */
    public void unpack(InputStream archive) throws IOException, InterruptedException {
        transport.upload(transport.request(session + "/fs/write").header("x-cwd", "/"), archive);
    }

    /** Streams a file. The stream fails, and does not just end, if the file is cut short. */
    public InputStream read(String file) throws IOException, InterruptedException {
        return transport
                .patiently(transport.request(
                        "POST", session + "/fs/read", Trees.object().put("path", file)))
                .body();
    }

    /** Makes a directory, and its parents. */
    public void makeDirectory(String directory) throws IOException, InterruptedException {
        transport.change("POST", session + "/fs/mkdir", Trees.object().put("path", directory));
    }

    /** Changes what the options set, and returns the sandbox as it then is. A policy and ports apply at once. */
    public RemoteSandbox update(SandboxOptions options) throws IOException, InterruptedException {
        return patch(options.json());
    }

    /** Replaces its network policy, which cuts the connections that the new one does not allow. */
    public void setPolicy(NetworkPolicy policy) throws IOException, InterruptedException {
        update(new SandboxOptions().policy(policy));
    }

    /** Stops it, and makes its next session start from that snapshot. Both happen, or neither. */
    public void rollBack(String snapshotId) throws IOException, InterruptedException {
        transport.change("POST", path + "/rollback", Trees.object().put("snapshotId", snapshotId));
    }

    /** Ends the session with a snapshot. The lifetime counts from its last use: null for the default, zero for ever. */
    public Snapshots.Snapshot snapshot(@Nullable Duration lifetime) throws IOException, InterruptedException {
        return Snapshots.Snapshot.of(transport
                .change(
                        "POST",
                        session + "/snapshot",
                        Trees.object().put("expiration", lifetime == null ? null : lifetime.toMillis()))
                .path("snapshot"));
    }

    /** Moves the session to disk with its programs. The next call that needs them wakes it. */
    public SandboxInfo pause() throws IOException, InterruptedException {
        return SandboxInfo.of(transport.change("POST", session + "/pause", null).path("sandbox"));
    }

    /** Returns whether {@link GloveboxClient#resume} started it from its files, so that none of its programs run. */
    public boolean restarted() {
        return reply.path("resumed").asBoolean();
    }

    /** Returns what the server had to say of the session when this was made, such as that it lost its programs. */
    public Optional<String> notice() {
        return Optional.ofNullable(reply.at("/session/notice").textValue());
    }

    /** Ends the session. A persistent sandbox keeps its files. */
    public SandboxInfo stop() throws IOException, InterruptedException {
        return SandboxInfo.of(transport.change("POST", session + "/stop", null).path("sandbox"));
    }

    /** Deletes it, and if asked those of its snapshots that no other sandbox would resume from. */
    public void delete(boolean withSnapshots) throws IOException, InterruptedException {
        transport
                .once(transport
                        .request(path + "?deleteOrphanSnapshots=" + withSnapshots)
                        .timeout(Duration.ofMinutes(2))
                        .DELETE())
                .json();
        owned = false;
    }

    @Override
    public void close() throws IOException {
        try {
            if (owned) {
                delete(false);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }

    private RemoteSandbox patch(JsonNode change) throws IOException, InterruptedException {
        return new RemoteSandbox(
                transport,
                ((ObjectNode) transport.change("PATCH", path, change)).set("session", reply.path("session")),
                false);
    }

    private RemoteTerminal interact(ObjectNode start, OutputStream stdout, OutputStream stderr)
            throws IOException, InterruptedException {
        return new RemoteTerminal(
                transport,
                transport
                        .repeatable(transport.request("POST", session + "/interactive", null))
                        .json()
                        .path("token")
                        .asText(),
                start,
                stdout,
                stderr);
    }

    private String absolute(String file) {
        return file.startsWith("/") ? file : directory() + "/" + file;
    }
}
