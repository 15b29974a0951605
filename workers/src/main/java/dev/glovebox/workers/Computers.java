package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.ImageName;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.CommandRequest;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.NewSandbox;
import dev.glovebox.sandboxes.SandboxLocks;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.fleet.Placement;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Previews;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.Session;
import dev.glovebox.store.Status;
import dev.glovebox.store.Storage;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gives agents named sandboxes that keep their files. Each is an ordinary sandbox of the project, made on first use,
 * stopped when it has been idle and resumed by the next call. All that is returned is cut to fit a context window.
 */
public final class Computers {
    public static final int MAX_CHARACTERS = 24_000;

    private static final Duration IDLE = Duration.ofMinutes(15);
    private static final Duration CHORE_LIMIT = Duration.ofMinutes(2);
    private static final int MAX_ENTRIES = 500;
    private static final Storage LATEST_ONLY = new Storage(null, new Storage.KeepLast(1, null, true), List.of());

    public record Ran(int exitCode, String output) {}

    /** @param nextOffset null at the end of the file */
    public record Excerpt(String text, @Nullable Long nextOffset) {}

    private final Platform platform;
    private final Sandboxes sandboxes;
    private final Builds builds;
    private final SandboxLocks locks;

    Computers(Platform platform, Builds builds) {
        this.platform = platform;
        this.locks = new SandboxLocks(platform.fleet(), "computer");
        this.sandboxes = platform.sandboxes();
        this.builds = builds;
    }

    /** For before any other call. If another node runs the computer, or is the better place for it, that is thrown. */
    public void locate(Project project, String name, List<String> passed) {
        sandboxes.requireHere(project, name);
        Optional<Sandbox> known = platform.database().sandboxes().find(project, name);
        if (known.filter(sandbox -> sandbox.status() == Status.RUNNING
                        || wasLostWhole(sandbox)
                        // The error comes only once, so it must reach the call.
                        || platform.database().autosaves().hasLoss(sandbox.sessionId()))
                .isPresent()) {
            return;
        }
        try {
            var _ = sandboxes
                    .placement()
                    .place(
                            passed,
                            new Placement.Needs(
                                    project,
                                    known.map(Sandbox::currentSnapshotId).orElse(null),
                                    known.map(sandbox ->
                                                    sandbox.settings().storage().mounts())
                                            .orElse(List.of())),
                            () -> ready(project, name, Duration.ZERO));
        } catch (ApiException _) {
            // The call meets it again, and reports it as a tool's error.
        }
    }

    public Ran bash(Project project, String name, String script, String directory, Duration limit)
            throws IOException, InterruptedException {
        return run(ready(project, name, limit), directory, limit, script);
    }

    /** @param offset in bytes */
    public Excerpt read(Project project, String name, String path, long offset) throws IOException {
        try (InputStream in =
                sandboxes.files(ready(project, name, Duration.ZERO)).read("", path)) {
            in.skipNBytes(offset);
            byte[] bytes = in.readNBytes(MAX_CHARACTERS + 1);
            int end = Math.min(bytes.length, MAX_CHARACTERS);
            // Back to the first byte of a character.
            while (end < bytes.length && end > MAX_CHARACTERS - 3 && (bytes[end] & 0xc0) == 0x80) {
                end--;
            }
            String text = new String(bytes, 0, end, UTF_8);
            if (text.indexOf(0) >= 0) {
                throw ApiException.badRequest(
                        "'" + path + "' is not text; look at it with a command such as file or base64");
            }
            return new Excerpt(text, end < bytes.length ? offset + end : null);
        } catch (EOFException e) {
            throw ApiException.badRequest("offset is beyond the end of the file");
        }
    }

    /** A file that exists keeps its mode. */
    public void write(Project project, String name, String path, String content)
            throws IOException, InterruptedException {
        Clip errors = new Clip(1000);
        CommandRequest request = new CommandRequest(
                "bash",
                List.of(
                        "-c",
                        "mkdir -p -- \"$(dirname -- \"$0\")\" && " + (content.isEmpty() ? ": " : "cat ") + ">\"$0\"",
                        path),
                "",
                Map.of(),
                false,
                !content.isEmpty(),
                allowed(CHORE_LIMIT));
        if (Programs.run(
                                sandboxes.commands(ready(project, name, CHORE_LIMIT)),
                                request,
                                content.getBytes(UTF_8),
                                errors::add)
                        .exitCode()
                != 0) {
            throw new ApiException(ErrorCode.FILE_ERROR, errors.toString().strip());
        }
    }

    public String list(Project project, String name, String path, int depth) throws IOException, InterruptedException {
        return chore(
                ready(project, name, CHORE_LIMIT), """
                cd -- "$1" || exit
                find . -mindepth 1 -maxdepth "$2" \\( -type d -printf '%P/\\n' \\( -name node_modules -o -name .git \\) -prune \\) \\
                  -o -type l -printf '%P -> %l\\n' -o ! -type d -printf '%P (%s bytes)\\n' |
                  sort | awk -v most="$3" 'NR <= most; END { if (NR > most) print "[… " NR - most " more entries …]" }'""", path, Integer.toString(depth), Integer.toString(MAX_ENTRIES));
    }

    public Previews expose(Project project, String name, int port) {
        ready(project, name, Duration.ZERO);
        return sandboxes
                .update(
                        project,
                        name,
                        settings -> settings.withPreviews(settings.previews()
                                .withPorts(Stream.concat(
                                                settings.previews().routes().stream()
                                                        .map(Previews.Route::port),
                                                Stream.of(port))
                                        .toList())),
                        null,
                        null)
                .sandbox()
                .settings()
                .previews();
    }

    /** Deploys a folder of the computer. */
    public Builds.Result deploy(Project project, String name, String path, String worker, Caller caller)
            throws IOException, InterruptedException {
        Registry.checkName(worker);
        Sandboxes.View computer = ready(project, name, CHORE_LIMIT);
        String archive = "/tmp/glovebox-source-" + Ids.randomHex(8);
        try {
            chore(
                    computer,
                    "cd -- \"$1\" && tar --create --gzip --file \"$2\" \"${@:3}\" .",
                    Stream.concat(
                                    Stream.of(path, archive),
                                    Builds.LEFT_OUT.stream().map(pattern -> "--exclude=" + pattern))
                            .toArray(String[]::new));
            try (InputStream source = sandboxes.files(computer).read("", archive)) {
                return builds.deploy(project, worker, source, null, caller);
            }
        } finally {
            run(ready(project, name, CHORE_LIMIT), "", CHORE_LIMIT, "rm -f " + archive);
        }
    }

    private String chore(Sandboxes.View computer, String script, String... arguments)
            throws IOException, InterruptedException {
        Ran ran = run(computer, "", CHORE_LIMIT, script, arguments);
        if (ran.exitCode() != 0) {
            throw new ApiException(
                    ErrorCode.FILE_ERROR, ran.output().strip().replaceFirst("^bash: line \\d+: cd: ", ""));
        }
        return ran.output();
    }

    /** Its two streams are joined in the guest, so that they come in order. */
    private Ran run(Sandboxes.View computer, String directory, Duration limit, String script, String... arguments)
            throws IOException, InterruptedException {
        Clip output = new Clip(MAX_CHARACTERS);
        List<String> line = Stream.concat(Stream.of("-c", "exec 2>&1; " + script, "bash"), Stream.of(arguments))
                .toList();
        int exitCode = Programs.run(
                        sandboxes.commands(computer),
                        new CommandRequest("bash", line, directory, Map.of(), false, false, allowed(limit)),
                        new byte[0],
                        output::add)
                .exitCode();
        return new Ran(exitCode, output.toString());
    }

    /** Running, and with time for the work and a pause after it, as far as the operator's longest session allows. */
    private Sandboxes.View ready(Project project, String name, Duration work) {
        try (var _ = locks.lock(project, name)) {
            Sandboxes.View view;
            try {
                Sandbox known = sandboxes.get(project, name).sandbox();
                if (!known.settings().persistent()) {
                    throw new ApiException(
                            ErrorCode.CONFLICT,
                            "sandbox '" + name
                                    + "' is not persistent, so it would lose its files; choose another name");
                }
                if (wasLostWhole(known)) {
                    sandboxes.delete(project, name, false);
                    throw new ApiException(
                            ErrorCode.SNAPSHOT_NOT_FOUND,
                            "computer '" + name
                                    + "' was lost with its node, and all its files; the next call makes an empty one");
                }
                view = sandboxes.resume(project, name, () -> {}).view();
            } catch (ApiException e) {
                if (e.code() != ErrorCode.NOT_FOUND) {
                    throw e;
                }
                SandboxSettings usual = sandboxes.defaults(project);
                view = sandboxes.create(
                        project,
                        new NewSandbox(
                                name,
                                ImageName.UNIVERSAL.reference(),
                                null,
                                null,
                                SandboxSettings.plain(
                                        true,
                                        usual.vcpus(),
                                        usual.memoryMegabytes(),
                                        sandboxes.quotas().cap(project, IDLE),
                                        LATEST_ONLY),
                                null));
            }
            Duration wanted = Duration.between(
                    view.session().deadline(), platform.now().plus(work).plus(IDLE));
            Duration more = sandboxes
                    .quotas()
                    .cap(project, view.session().timeout().plus(wanted))
                    .minus(view.session().timeout());
            return more.toSeconds() > 0 ? sandboxes.extendTimeout(view, more) : view;
        }
    }

    private boolean wasLostWhole(Sandbox sandbox) {
        return sandbox.currentSnapshotId() == null
                && platform.database()
                        .sessions()
                        .find(sandbox.sessionId())
                        .map(Session::notice)
                        .map(Notice::limit)
                        .equals(Optional.of(Notice.Limit.NODE_LOST));
    }

    private Duration allowed(Duration wanted) {
        return sandboxes.limits().cap(wanted);
    }
}
