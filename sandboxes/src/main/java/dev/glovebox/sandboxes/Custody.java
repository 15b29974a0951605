package dev.glovebox.sandboxes;

import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.sandboxes.fleet.Folders;
import dev.glovebox.sandboxes.fleet.Journal;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.SandboxTable;
import dev.glovebox.store.Session;
import dev.glovebox.store.StoreUnavailableException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Moves a sandbox's audit trail and output between nodes. One node at a time, its custodian, adds to them, and copies
 * them to the blob store. It is that from the start of a session until the blob store has all of it, so an outage there
 * stops nothing that runs. A node that finds a custodian who never finished starts a new part of the trail.
 */
final class Custody {
    private static final String GAP =
            "the node that had this trail could not hand it over, so its last records may be missing";
    private static final Duration COPY_LIFETIME = Duration.ofMinutes(10);

    private final Node node;
    private final Fleet fleet;
    private final Journal journal;
    private final SandboxTable table;
    private final Path copies;

    /** @param copies where other nodes' trails lie while they are read */
    Custody(Node node, Journal journal, Path copies) {
        this.node = node;
        this.fleet = node.fleet();
        this.journal = journal;
        this.table = node.database().sandboxes();
        this.copies = copies;
    }

    /** The caller holds the sandbox's lock. */
    void take(String sandboxId) {
        Optional<String> custodian = fleet.isAlone() ? Optional.of(fleet.name()) : table.custodian(sandboxId);
        if (custodian.equals(Optional.of(fleet.name()))) {
            return;
        }
        Path folder = node.trails().folder(sandboxId);
        try {
            journal.send(folder);
            journal.drop(folder);
            journal.restore(folder, folder);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        node.trails().release(sandboxId);
        if (custodian.isPresent()) {
            node.trails().of(sandboxId).beginAfterGap(GAP);
        }
        table.setCustodian(sandboxId, fleet.name());
    }

    /** The caller holds the lock of a sandbox that has no session here. If this cannot be done now, it is done later. */
    void handOverIfPossible(String sandboxId) {
        try {
            if (!fleet.isAlone() && !journal.isFailing()) {
                handOver(sandboxId);
            }
        } catch (IOException | StoreUnavailableException _) {
            // The store has logged it.
        }
    }

    /** For a sandbox that has been deleted. What fails here goes when its trail expires. */
    void eraseOutput(String sandboxId) {
        try {
            if (!fleet.isAlone() && !journal.isFailing()) {
                discard(node.output().folder(sandboxId));
            }
        } catch (IOException | StoreUnavailableException _) {
            // Likewise.
        }
    }

    /** For a trail that has expired. */
    void erase(String sandboxId) {
        try {
            if (!fleet.isAlone()) {
                discard(node.output().folder(sandboxId));
                discard(node.trails().folder(sandboxId));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Hands over all that no session here adds to. */
    void handOverRest(Set<String> runningSandboxes, Function<Sandbox, SandboxLocks.Held> locking) throws IOException {
        Set<String> ids = Stream.concat(
                        Folders.list(node.trails().folder("")).stream(),
                        Folders.list(node.output().folder("")).stream())
                .map(folder -> folder.getFileName().toString())
                .filter(id -> !runningSandboxes.contains(id))
                .collect(Collectors.toSet());
        for (String id : ids) {
            Optional<Sandbox> sandbox = table.find(id);
            try (var _ = sandbox.map(locking).orElse(null)) {
                if (node.database()
                        .sessions()
                        .unfinishedOf(id)
                        .filter(session -> session.node().equals(fleet.name()))
                        .isEmpty()) {
                    handOver(id);
                }
            }
        }
        for (Path copy : Folders.list(copies)) {
            if (copy.toFile().lastModified()
                    < node.clock().instant().minus(COPY_LIFETIME).toEpochMilli()) {
                Folders.delete(copy);
            }
        }
    }

    /** For the files that an earlier server left, of which it may not have sent all. */
    void resume(String sandboxId) throws IOException {
        Folders.list(node.trails().folder(sandboxId)).forEach(journal::touch);
        Folders.list(node.output().folder(sandboxId)).forEach(journal::touch);
    }

    /** One that no node has is a copy, which does not grow. */
    Optional<AuditTrail> trail(Project project, String name) throws IOException {
        if (fleet.isAlone()) {
            return node.trails().find(project, name);
        }
        String id = table.find(project, name)
                .map(Sandbox::id)
                .or(() -> node.database().keptTrails().latest(project, name))
                .orElse(null);
        if (id == null) {
            return Optional.empty();
        }
        Optional<String> custodian = table.custodian(id);
        custodian.ifPresent(fleet::preferNode);
        if (custodian.equals(Optional.of(fleet.name()))
                || (table.find(id).isEmpty() && Files.exists(node.trails().folder(id)))) {
            return node.trails().find(project, name);
        }
        Path copy = copies.resolve(Ids.randomHex(8));
        journal.restore(node.trails().folder(id), copy);
        return Optional.of(node.trails().openCopy(copy, custodian.map(_ -> GAP)));
    }

    /** Empty content if there is none, as a power loss or a lost node can leave it. */
    Journal.Content output(Session session, String commandId) throws IOException {
        Path file = node.output().file(session.sandboxId(), commandId);
        try {
            FileChannel channel = FileChannel.open(file);
            return new Journal.Content(channel.size(), Channels.newInputStream(channel));
        } catch (NoSuchFileException _) {
            if (fleet.isAlone()) {
                return new Journal.Content(0, InputStream.nullInputStream());
            }
            table.custodian(session.sandboxId()).filter(session.node()::equals).ifPresent(fleet::preferNode);
            return journal.open(file);
        }
    }

    /** The bucket keeps it for the grace period, in which a restored database may come to need it again. */
    private void discard(Path folder) throws IOException {
        node.database().bucket().discard(journal.keysOf(folder), node.clock().instant());
    }

    private void handOver(String sandboxId) throws IOException {
        List<Path> folders =
                List.of(node.trails().folder(sandboxId), node.output().folder(sandboxId));
        node.trails().release(sandboxId);
        for (Path folder : folders) {
            journal.send(folder);
        }
        table.clearCustodian(sandboxId, fleet.name());
        for (Path folder : folders) {
            journal.drop(folder);
        }
    }
}
