package dev.glovebox.sandboxes.audit;

import static java.util.Objects.requireNonNull;

import dev.glovebox.sandboxes.fleet.Folders;
import dev.glovebox.store.Database;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** The trails of all sandboxes, which are kept for a while after their sandboxes are deleted. */
public final class AuditTrails {
    private static final long KEPT_BYTES_PER_PROJECT = 1L << 30;
    private static final int SWEEP_BATCH = 1000;

    private final Path root;
    private final Database database;
    private final Duration retention;
    private final InstantSource clock;
    private final Consumer<Path> onChange;

    /** There must be one object for a trail while anyone uses it, and none need stay after that. */
    private final Map<String, WeakReference<AuditTrail>> inUse = new ConcurrentHashMap<>();

    public AuditTrails(Path root, Database database, Duration retention, InstantSource clock, Consumer<Path> onChange) {
        this.onChange = onChange;
        this.root = root;
        this.database = database;
        this.retention = retention;
        this.clock = clock;
    }

    public AuditTrail of(String sandboxId) {
        AtomicReference<AuditTrail> held = new AtomicReference<>();
        inUse.compute(sandboxId, (_, known) -> {
            try {
                AuditTrail trail = known == null ? null : known.get();
                held.set(trail != null ? trail : new AuditTrail(folder(sandboxId), clock, onChange, () -> {}));
                return new WeakReference<>(held.get());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        return requireNonNull(held.get());
    }

    public Path folder(String sandboxId) {
        return root.resolve(sandboxId);
    }

    /** Seals the trail for those who have it. The next to ask gets it anew, from its files. */
    public void release(String sandboxId) {
        Optional.ofNullable(inUse.remove(sandboxId)).map(WeakReference::get).ifPresent(AuditTrail::close);
    }

    /** It can be read once, after which the folder is deleted. */
    public AuditTrail openCopy(Path folder) throws IOException {
        AuditTrail copy = new AuditTrail(folder, clock, _ -> {}, () -> Folders.delete(folder));
        copy.close();
        return copy;
    }

    /** That of the sandbox with the name, or else of the last one that had it. */
    public Optional<AuditTrail> find(Project project, String name) throws IOException {
        Optional<Sandbox> sandbox = database.sandboxes().find(project, name);
        if (sandbox.isPresent()) {
            return Optional.of(of(sandbox.get().id()));
        }
        Optional<AuditTrail> kept = database.keptTrails().latest(project, name).map(this::of);
        if (kept.isPresent()) {
            kept.get().seal();
        }
        return kept;
    }

    /** For a sandbox that is being deleted. */
    public void keep(Sandbox sandbox) {
        try {
            database.keptTrails()
                    .insert(
                            sandbox.id(),
                            sandbox.project(),
                            sandbox.name(),
                            of(sandbox.id()).seal(),
                            clock.instant());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Deletes the kept trails whose time or room has run out.
     *
     * @param erasing gets the sandbox's id of each
     */
    public void sweep(Consumer<String> erasing) {
        inUse.keySet().forEach(id -> inUse.computeIfPresent(id, (_, known) -> known.get() == null ? null : known));
        List<String> batch;
        do {
            batch = database.keptTrails()
                    .expired(clock.instant().minus(retention), KEPT_BYTES_PER_PROJECT, SWEEP_BATCH);
            batch.forEach(erasing.andThen(this::deleteFiles));
            database.keptTrails().delete(batch);
        } while (batch.size() == SWEEP_BATCH);
    }

    private void deleteFiles(String sandboxId) {
        try {
            Folders.delete(folder(sandboxId));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
