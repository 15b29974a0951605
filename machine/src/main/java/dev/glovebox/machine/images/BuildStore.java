package dev.glovebox.machine.images;

import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/**
 * The builds that one data directory uses. Each is made in the shared cache, and taken into the data directory before
 * anything runs on it, so that nothing stored or running depends on the cache.
 *
 * @param own the same as the shared one, for work that stores nothing
 */
record BuildStore(Cache own, Cache shared) {
    private static final Duration DEADLINE = Duration.ofHours(1);

    /** The cache's current build, which may be a rebuilt one, or else the one that was used last. */
    Optional<Path> find(Cache.Recipe recipe) throws IOException {
        Optional<Path> newest = shared.find(recipe);
        return newest.isPresent() ? Optional.of(keep(recipe, newest.get())) : own.find(recipe);
    }

    /** @param context variables that the recipe's script needs, worked out only if it runs */
    Path get(Cache.Recipe recipe, boolean rebuild, Stage.Task<Map<String, String>> context) throws IOException {
        Optional<Path> found = rebuild ? Optional.empty() : find(recipe);
        return found.isPresent() ? found.get() : keep(recipe, shared.get(recipe, rebuild, context));
    }

    Path build(String id) throws IOException {
        return own.has(id) ? own.build(id) : keep(shared.build(id));
    }

    private Path keep(Cache.Recipe recipe, Path build) throws IOException {
        if (own.equals(shared)) {
            return build;
        }
        Path kept = keep(build);
        if (!own.find(recipe).equals(Optional.of(kept))) {
            own.makeCurrent(recipe, kept);
        }
        return kept;
    }

    private Path keep(Path build) throws IOException {
        Path kept = own.place(build.getFileName().toString());
        if (Files.isDirectory(kept)) {
            return kept;
        }
        // With one place for all, each clears away what a crash left of the last.
        Path draft = Files.createDirectories(own.resolve("drafts")).resolve("copy");
        try (Descriptor lock = Descriptor.open(own.resolve("copy.lock"), Descriptor.READ_WRITE | Descriptor.CREATE)) {
            lock.lock();
            if (!Files.isDirectory(kept)) {
                try {
                    copy(build.toRealPath(), draft);
                    Program.of("sync", "--file-system", draft).runFor(DEADLINE, 0);
                    Files.move(draft, kept, StandardCopyOption.ATOMIC_MOVE);
                    Host.force(own.resolve("builds"));
                } finally {
                    Host.deleteTree(draft);
                }
            }
        }
        return kept;
    }

    /** A build never changes, so on one filesystem the two can share their files, and the host's cache of them. */
    private static void copy(Path build, Path draft) throws IOException {
        try {
            copy(build, draft, "--link");
        } catch (IOException otherFilesystem) {
            copy(build, draft, "--reflink=auto");
        }
    }

    private static void copy(Path build, Path draft, String how) throws IOException {
        Host.deleteTree(draft);
        Program.of("setpriv", "--pdeathsig=KILL", "cp", "--archive", how, "--", build, draft)
                .runFor(DEADLINE, 0);
    }
}
