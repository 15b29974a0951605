package dev.glovebox.sandboxes.disks;

import dev.glovebox.machine.DiskStatus;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.Database;
import dev.glovebox.store.Ids;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Project;
import dev.glovebox.store.SavedDiskTable;
import dev.glovebox.store.SavedDiskTable.Attempt;
import dev.glovebox.store.SavedDiskTable.Head;
import dev.glovebox.store.StoreUnavailableException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's disks, as chunks in the bucket and a cache of copies.
 *
 * <p>Whoever last began writing a disk, on any node, is the only one who can save it. A fetch replaces a copy that is
 * being written only if that was abandoned: no guest uses it, and nobody has a {@link Hold} on it. So a writer keeps its
 * hold until it has saved.
 */
public final class ChunkedDisks implements DiskStore {
    private static final Logger LOG = LoggerFactory.getLogger(ChunkedDisks.class);
    private static final int ID_BYTES = 16;
    /** Far shorter than {@link Garbage} keeps an image that nothing refers to. */
    private static final Duration IMAGE_RENEWAL = Duration.ofHours(1);

    private interface Chore {
        void run() throws IOException, MachineException;
    }

    private final Machine machine;
    private final SavedDiskTable table;
    private final Copies copies;
    private final Uploads uploads;
    private final Downloads downloads;
    private final Evictions evictions;
    private final Garbage garbage;
    private final RestoreGuard guard;
    private final InstantSource clock;
    private final Map<String, Instant> renewedImages = new ConcurrentHashMap<>();

    /**
     * @param grace for which an object stays in the bucket after its last use
     * @throws UncheckedIOException if the server's directory cannot be used
     */
    public ChunkedDisks(
            String node,
            Machine machine,
            Database database,
            BlobStore blobs,
            MasterKey key,
            Path serverDirectory,
            Duration grace,
            InstantSource clock) {
        try {
            this.copies = new Copies(serverDirectory.resolve("disks"), clock);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read which disks this node has", e);
        }
        Transfers transfers = new Transfers();
        this.machine = machine;
        this.table = database.savedDisks();
        this.uploads = new Uploads(database, blobs, key, transfers, clock);
        this.downloads = new Downloads(machine, blobs, key, transfers);
        this.evictions = new Evictions(node, machine, table, copies);
        this.garbage = new Garbage(database, blobs, transfers, grace, clock);
        this.guard = new RestoreGuard(database.bucket(), blobs, clock);
        this.clock = clock;
    }

    @Override
    public void save(Project project, String diskId) throws IOException, MachineException {
        try (Copies.Copy copy = copies.open(diskId);
                Hold _ = copy.lock()) {
            Note note = copy.note();
            Head head = findOrAdd(diskId);
            String version = head.version();
            if (note == null && head.isSaved() && machine.inspectDisk(diskId) == DiskStatus.MISSING) {
                // A repeat, and the copy has been evicted since.
                return;
            }
            if (note == null || !note.isVersion(head)) {
                if (note != null && (note.saved() ? head.isSaved() : !note.isOfUse(head))) {
                    throw overtaken();
                }
                Attempt attempt = attempt(head, Scope.of(project), note == null ? "" : note.writer());
                version = attempt.version();
                copy.note(new Note(false, version, attempt.writer()));
                if (!uploads.send(attempt, () -> machine.exportDisk(diskId))) {
                    throw overtaken();
                }
            }
            keep(copy, version);
        }
    }

    @Override
    public void saveInUse(Project project, String diskId, String savedId, boolean verify)
            throws IOException, MachineException {
        try (Copies.Copy copy = copies.open(savedId);
                Hold _ = copy.lock()) {
            Note note = copy.note();
            Head head = table.find(savedId)
                    .filter(found -> note == null ? found.writer().isEmpty() : !note.saved() && note.isOfUse(found))
                    .orElseThrow(ChunkedDisks::overtaken);
            Attempt attempt = attempt(head, Scope.of(project), note == null ? "" : note.writer());
            if (!uploads.sendInUse(attempt, () -> machine.exportDiskInUse(diskId, savedId), verify)) {
                throw overtaken();
            }
        }
    }

    @Override
    public void expect(String diskId) throws IOException {
        try (Copies.Copy copy = copies.open(diskId);
                Hold _ = copy.lock()) {
            if (copy.note() == null && !findOrAdd(diskId).isSaved()) {
                copy.note(new Note(false, "", ""));
            }
        }
    }

    @Override
    public boolean isSaved(String diskId) {
        return saved(diskId).isPresent();
    }

    @Override
    public Hold fetch(String diskId) throws IOException, MachineException {
        try (Copies.Copy copy = copies.open(diskId);
                Hold _ = copy.lock()) {
            for (Head head = saved(diskId).orElse(null); head != null && !isCurrent(copy, head); ) {
                head = replace(copy, head);
            }
            return copy.hold();
        }
    }

    @Override
    public void beginWriting(String diskId) throws IOException {
        try (Copies.Copy copy = copies.open(diskId);
                Hold _ = copy.lock()) {
            Note note = copy.note();
            String writer = note == null || note.writer().isEmpty() ? Ids.randomHex(ID_BYTES) : note.writer();
            table.giveTo(diskId, writer);
            copy.note(new Note(false, "", writer));
        }
    }

    @Override
    public void forget(String diskId) {
        table.forget(diskId);
    }

    @Override
    public boolean renewImage(String imageId) {
        Instant now = clock.instant();
        if (renewedImages
                .getOrDefault(imageId, Instant.EPOCH)
                .plus(IMAGE_RENEWAL)
                .isAfter(now)) {
            return true;
        }
        boolean saved = table.renewImage(imageId, now);
        if (saved) {
            renewedImages.put(imageId, now);
        }
        return saved;
    }

    @Override
    public void saveImage(String imageId) throws IOException, MachineException {
        try (Copies.Copy turn = copies.open(imageId);
                Hold _ = turn.lock()) {
            Head head = findOrAdd(imageId);
            if (!head.isSaved()) {
                // If it is refused, another node may have been quicker.
                var _ = uploads.send(attempt(head, Scope.BASE_IMAGES, ""), () -> machine.exportImage(imageId));
            }
            if (!renewImage(imageId)) {
                throw new IOException("saving its base image took too long");
            }
        }
    }

    @Override
    public void fetchImage(String imageId) throws IOException, MachineException {
        if (hasImage(imageId)) {
            return;
        }
        try (Copies.Copy turn = copies.open(imageId);
                Hold _ = turn.lock()) {
            Optional<Head> head = saved(imageId);
            if (head.isPresent() && !hasImage(imageId)) {
                downloads.receive(head.get());
            }
        }
    }

    @Override
    public Set<String> holders(String diskId) {
        return table.holders(diskId);
    }

    @Override
    public void forgetNode(String node) {
        table.removeCopies(node);
    }

    @Override
    public void sweep() {
        tryTo("compare the bucket with the database", () -> {
            if (guard.check()) {
                tryTo("delete stale copies of disks", evictions::dropStale);
                tryTo("delete unused chunks", garbage::collect);
            }
        });
        tryTo("evict copies of disks", evictions::keepRoom);
    }

    @Override
    public void checkForRestore() {
        tryTo("compare the bucket with the database", guard::check);
    }

    @Override
    public boolean giveWay() {
        try {
            return evictions.giveWay();
        } catch (IOException | MachineException e) {
            LOG.warn("cannot evict a copy of a disk", e);
            return false;
        }
    }

    private boolean isCurrent(Copies.Copy copy, Head head) throws IOException, MachineException {
        Note note = copy.note();
        if (note == null || !note.isOfUse(head)) {
            return false;
        }
        DiskStatus status = machine.inspectDisk(head.id());
        if (status == DiskStatus.MISSING) {
            return false;
        }
        if (!note.isVersion(head)) {
            return status == DiskStatus.IN_USE || copy.isHeld();
        }
        copy.note(Note.savedAs(head.version()));
        copy.touch();
        return true;
    }

    /** Returns the version to try instead, if this one was replaced and collected while it was being read. */
    private @Nullable Head replace(Copies.Copy copy, Head head) throws IOException, MachineException {
        if (copy.note() == null) {
            // So that a crash leaves no copy that the sweep does not know of.
            copy.note(Note.STALE);
        }
        try {
            downloads.receive(head);
        } catch (NoSuchFileException e) {
            Head next = saved(head.id()).orElse(null);
            if (next != null && next.version().equals(head.version())) {
                throw new IOException("the bucket has lost the object " + e.getFile(), e);
            }
            return next;
        }
        keep(copy, head.version());
        return null;
    }

    private void keep(Copies.Copy copy, String version) throws IOException {
        copy.note(Note.savedAs(version));
        copy.touch();
        tryTo("record a copy of a disk", () -> evictions.announce(version));
    }

    private Optional<Head> saved(String id) {
        return table.find(id).filter(Head::isSaved);
    }

    private Head findOrAdd(String id) {
        return table.find(id).orElseGet(() -> {
            table.add(id);
            return new Head(id, "", "", "");
        });
    }

    private boolean hasImage(String imageId) {
        try {
            machine.describeImage(imageId);
            return true;
        } catch (MachineException _) {
            return false;
        }
    }

    private static Attempt attempt(Head head, String scope, String writer) {
        return new Attempt(head.id(), Ids.randomHex(ID_BYTES), scope, head.version(), writer);
    }

    private static IOException overtaken() {
        return new IOException("it was deleted or taken over by another node meanwhile, or saving it took too long");
    }

    /** The stores log their own outages. */
    private static void tryTo(String action, Chore chore) {
        try {
            chore.run();
        } catch (IOException | MachineException | RuntimeException e) {
            if (StoreUnavailableException.behind(e).isEmpty()) {
                LOG.warn("cannot {}", action, e);
            }
        }
    }
}
