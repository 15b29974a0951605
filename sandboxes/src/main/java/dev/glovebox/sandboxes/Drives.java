package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.Drive;
import dev.glovebox.store.DriveTable;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Page;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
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

    private final Node node;
    private final DriveTable table;
    private final DataSize maxSize;
    private final LooseDisks disks;
    private final Function<String, Optional<LiveSession>> sessions;

    /** One for each project, held only briefly: never while a guest is waited for. */
    private final SandboxLocks locks = new SandboxLocks();

    Drives(Node node, DataSize maxSize, LooseDisks disks, Function<String, Optional<LiveSession>> sessions) {
        this.node = node;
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
        try (var _ = locks.lock(project, "")) {
            Drive drive = unattached(get(project, nameOrId));
            disks.release(drive.id(), () -> table.delete(drive.id()));
            return drive;
        }
    }

    public Drive fork(Project project, String sourceName, String name) {
        Checks.name(name);
        syncWriter(get(project, sourceName));
        try (var _ = locks.lock(project, "")) {
            Drive source = written(get(project, sourceName));
            if (table.find(project, name).isPresent()) {
                throw new ApiException(
                        ErrorCode.DRIVE_ALREADY_EXISTS, "this project has a drive named '" + name + "' already");
            }
            Drive fork = next(project, name, source.maxBytes(), source);
            disks.adopt(
                    fork.id(),
                    () -> {
                        node.machine().cloneDisk(source.id(), fork.id());
                        return fork;
                    },
                    table::insert);
            return fork;
        } catch (MachineException e) {
            throw ApiException.of("fork drive '" + sourceName + "'", e);
        }
    }

    /** Makes the session the writer of those that it may write. Its record's end, or deletion, frees them. */
    List<GuestSpec.Attachment> attach(Sandbox sandbox, LiveSession live) throws MachineException {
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
        List<GuestSpec.Attachment> attachments = new ArrayList<>();
        for (Storage.Mount mount : mounts) {
            try (var _ = locks.lock(project, "")) {
                Drive drive = get(project, mount.drive());
                if (mount.frozen()) {
                    written(drive);
                } else {
                    if (!unattached(drive).written()) {
                        node.machine()
                                .createDisk(
                                        drive.id(),
                                        new DataSize(drive.maxBytes()),
                                        live.image().uid(),
                                        live.image().gid());
                    }
                    table.attach(drive.id(), live.session().id(), node.clock().instant());
                }
                attachments.add(new GuestSpec.Attachment(drive.id(), mount.frozen(), null));
            }
        }
        return attachments;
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
