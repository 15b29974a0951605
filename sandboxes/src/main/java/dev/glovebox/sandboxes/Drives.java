package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.disks.DiskStore;
import dev.glovebox.store.Drive;
import dev.glovebox.store.DriveTable;
import dev.glovebox.store.Ids;
import dev.glovebox.store.KeptDisk;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Page;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import dev.glovebox.store.Status;
import dev.glovebox.store.Storage;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Disks that outlive sandboxes. A drive has one writer at a time, and any number of readers, each of a frozen copy. */
public final class Drives {
    private static final long MIN_BYTES = 1 << 20;
    private static final long DEFAULT_BYTES = 1L << 40;
    private static final int MAX_DRIVES = 10_000;

    public record Found(Drive drive, boolean created) {}

    /** It keeps the disks on this node until it is closed. */
    record Attached(List<GuestSpec.Attachment> disks, List<DiskStore.Hold> holds) implements AutoCloseable {
        @Override
        public void close() {
            holds.forEach(DiskStore.Hold::close);
        }
    }

    private final Node node;
    private final DriveTable table;
    private final DataSize maxSize;
    private final LooseDisks disks;
    private final Function<String, Optional<LiveSession>> sessions;

    /** One for each drive, and then one for its project's names. None is held while a guest is waited for. */
    private final SandboxLocks locks;

    Drives(Node node, DataSize maxSize, LooseDisks disks, Function<String, Optional<LiveSession>> sessions) {
        this.node = node;
        this.locks = new SandboxLocks(node.fleet(), "drive");
        this.table = node.database().drives();
        this.maxSize = maxSize;
        this.disks = disks;
        this.sessions = sessions;
    }

    /** @param maxBytes null for the default, or for whatever it has */
    public Found getOrCreate(Project project, String name, @Nullable Long maxBytes) {
        Checks.name(name);
        if (maxBytes != null && (maxBytes < MIN_BYTES || maxBytes > maxSize.bytes())) {
            throw ApiException.badRequest(
                    "maxSizeBytes must be from %d to %d (%s)".formatted(MIN_BYTES, maxSize.bytes(), maxSize));
        }
        try (var _ = locks.lock(project, "")) {
            return node.database().inTransaction(Lock.project(project), () -> findOrInsert(project, name, maxBytes));
        }
    }

    private Found findOrInsert(Project project, String name, @Nullable Long maxBytes) {
        Optional<Drive> had = table.find(project, name);
        if (had.isPresent() && maxBytes != null && had.get().maxBytes() != maxBytes) {
            throw new ApiException(
                    ErrorCode.DRIVE_ALREADY_EXISTS,
                    "drive '%s' exists with a maxSizeBytes of %d, which cannot change"
                            .formatted(name, had.get().maxBytes()));
        }
        if (had.isEmpty()) {
            table.insert(
                    next(project, name, requireNonNullElse(maxBytes, Math.min(DEFAULT_BYTES, maxSize.bytes())), null));
        }
        return new Found(get(project, name), had.isEmpty());
    }

    public Drive get(Project project, String nameOrId) {
        return table.find(project, nameOrId)
                .orElseThrow(
                        () -> new ApiException(ErrorCode.NOT_FOUND, "this project has no drive '" + nameOrId + "'"));
    }

    public Page<Drive> list(Project project, String namePrefix, DriveTable.Order order, Page.Request request) {
        return table.list(project, namePrefix, order, request);
    }

    public Drive delete(Project project, String nameOrId) {
        String id = get(project, nameOrId).id();
        try (var _ = locks.lock(project, id)) {
            Drive drive = unattached(get(project, id));
            disks.release(drive.id(), () -> table.delete(drive.id()));
            return drive;
        }
    }

    public Drive fork(Project project, String sourceName, String name) {
        Checks.name(name);
        Drive named = get(project, sourceName);
        nodeWriting(named).ifPresent(node.fleet()::requireNode);
        syncWriter(named);
        try (var _ = locks.lock(project, named.id());
                var _ = fetch(written(get(project, named.id())));
                var _ = locks.lock(project, "")) {
            Drive source = get(project, named.id());
            if (table.find(project, name).isPresent()) {
                throw new ApiException(
                        ErrorCode.DRIVE_ALREADY_EXISTS, "this project has a drive named '" + name + "' already");
            }
            Drive fork = next(project, name, source.maxBytes(), source);
            disks.adopt(
                    new KeptDisk(fork.id(), project, null),
                    () -> {
                        node.machine().cloneDisk(source.id(), fork.id());
                        return node.machine().measureDisk(fork.id());
                    },
                    bytes -> {
                        table.insert(fork);
                        table.setBytes(fork.id(), bytes);
                    });
            return fork;
        } catch (MachineException e) {
            throw ApiException.of("fork drive '" + sourceName + "'", e);
        }
    }

    /** Makes the session the writer of those that it may write. Its record's end, or deletion, frees them. */
    Attached attach(Sandbox sandbox, LiveSession live) throws MachineException, IOException {
        Project project = sandbox.project();
        List<Storage.Mount> mounts = sandbox.settings().storage().mounts();
        for (Storage.Mount mount : mounts) {
            // A 404 from a resume would tell the clients that the sandbox itself is gone.
            if (sandbox.status() != Status.PENDING
                    && table.find(project, mount.drive()).isEmpty()) {
                throw new ApiException(
                        ErrorCode.SANDBOX_START_FAILED,
                        "sandbox '%s' mounts drive '%s', which was deleted; update its mounts"
                                .formatted(sandbox.name(), mount.drive()));
            }
        }
        mounts.stream().filter(Storage.Mount::frozen).forEach(mount -> syncWriter(get(project, mount.drive())));
        Attached attached = new Attached(new ArrayList<>(), new ArrayList<>());
        try {
            for (Storage.Mount mount : mounts) {
                String id = get(project, mount.drive()).id();
                try (var _ = locks.lock(project, id)) {
                    Drive drive = mount.frozen() ? current(written(get(project, id))) : unattached(get(project, id));
                    attached.holds().add(fetch(drive));
                    if (!mount.frozen()) {
                        beginWriting(drive, live);
                    }
                    attached.disks().add(new GuestSpec.Attachment(id, mount.frozen(), null));
                }
            }
            return attached;
        } catch (MachineException | IOException | RuntimeException e) {
            attached.close();
            throw e;
        }
    }

    /** For a session whose guest has ended, before its record does. */
    void saveThoseOf(Project project, String sessionId) throws MachineException {
        for (String id : node.fleet().isAlone() ? List.<String>of() : table.writtenBy(sessionId)) {
            node.disks().save(project, id, null);
            try {
                table.setBytes(id, node.machine().measureDisk(id));
            } catch (MachineException e) {
                // Once it is saved, the copy may be evicted.
                if (e.kind() != MachineException.Kind.NO_DISK) {
                    throw e;
                }
            }
        }
    }

    private void beginWriting(Drive drive, LiveSession live) throws MachineException, IOException {
        if (!drive.written()) {
            // From any node that was lost as it did this.
            node.disks().store().beginWriting(drive.id());
            node.machine()
                    .createDisk(
                            drive.id(),
                            new DataSize(drive.maxBytes()),
                            live.image().uid(),
                            live.image().gid());
            // So that it has a version to go back to if this node is lost.
            node.disks().save(drive.project(), drive.id(), null);
        }
        node.disks().store().beginWriting(drive.id());
        table.attach(drive.id(), live.session().id(), node.clock().instant());
    }

    /** One that is being written here is newer than what was saved. */
    private DiskStore.Hold fetch(Drive drive) throws MachineException {
        return node.disks()
                .fetch(!drive.written() || nodeWriting(drive).equals(Optional.of(node.name())) ? null : drive.id());
    }

    /** Only its writer's node has what that has synced. */
    private Drive current(Drive drive) {
        if (!node.fleet().isAlone()
                && nodeWriting(drive)
                        .filter(writer -> !writer.equals(node.name()))
                        .isPresent()) {
            throw new ApiException(
                    ErrorCode.DRIVE_ATTACHED,
                    "drive '%s' is being written on another node, by sandbox '%s'; try again, or mount a fork of it"
                            .formatted(drive.name(), drive.sandboxName()));
        }
        return drive;
    }

    private Optional<String> nodeWriting(Drive drive) {
        return Optional.ofNullable(drive.sessionId())
                .flatMap(node.database().sessions()::find)
                .map(Session::node);
    }

    private Drive next(Project project, String name, long maxBytes, @Nullable Drive parent) {
        if (table.count(project) >= MAX_DRIVES) {
            throw new ApiException(ErrorCode.LIMIT_REACHED, "a project may have at most " + MAX_DRIVES + " drives");
        }
        Instant now = node.clock().instant();
        return new Drive(
                Ids.next("drive", now),
                project,
                name,
                maxBytes,
                parent != null,
                parent == null ? null : parent.id(),
                parent == null ? null : requireNonNullElse(parent.rootId(), parent.id()),
                null,
                null,
                now,
                now);
    }

    private void syncWriter(Drive drive) {
        Optional.ofNullable(drive.sessionId()).flatMap(sessions).ifPresent(writer -> {
            try {
                // A paused one has written all out.
                if (!writer.presence().isPaused()) {
                    writer.agent().sync();
                }
            } catch (IOException _) {
                // It is starting or stopping, or hostile. The copy is then as after a power loss.
            }
        });
    }

    private static Drive written(Drive drive) {
        if (!drive.written()) {
            throw new ApiException(
                    ErrorCode.DRIVE_NOT_INITIALIZED, "drive '" + drive.name() + "' has never been mounted for writing");
        }
        return drive;
    }

    private static Drive unattached(Drive drive) {
        if (drive.sessionId() != null) {
            throw new ApiException(
                    ErrorCode.DRIVE_ATTACHED,
                    "drive '%s' is mounted for writing by sandbox '%s'".formatted(drive.name(), drive.sandboxName()));
        }
        return drive;
    }
}
