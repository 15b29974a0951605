package dev.glovebox.sandboxes.disks;

import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.SparseFile;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.SavedDiskTable.Head;
import java.io.IOException;
import java.util.concurrent.Semaphore;

/** Brings a version from the bucket to root, which has the last word on it. */
final class Downloads {
    private static final int AT_ONCE = 8;

    private final Machine machine;
    private final BlobStore blobs;
    private final MasterKey key;
    private final Transfers transfers;
    private final Semaphore turns = new Semaphore(AT_ONCE, true);

    Downloads(Machine machine, BlobStore blobs, MasterKey key, Transfers transfers) {
        this.machine = machine;
        this.blobs = blobs;
        this.key = key;
        this.transfers = transfers;
    }

    /** @throws java.nio.file.NoSuchFileException if the bucket lacks a part */
    void receive(Head head) throws IOException, MachineException {
        Scope scope = new Scope(blobs, key, head.scope());
        turns.acquireUninterruptibly();
        try {
            ManifestPage first = page(scope, head, 0);
            machine.importFile(first.attestation(), draft -> {
                ManifestPage page = first;
                for (long number = 1; ; number++) {
                    transfers.forEach(page.entries(), entry -> draft.write(entry.index(), chunk(scope, entry)));
                    if (page.last()) {
                        return;
                    }
                    page = page(scope, head, number);
                }
            });
        } finally {
            turns.release();
        }
    }

    private static ManifestPage page(Scope scope, Head head, long number) throws IOException {
        ManifestPage page =
                ManifestPage.decode(scope.get(ObjectKeys.page(head.version(), number), ManifestPage.MAX_BYTES));
        if (!page.attestation().id().equals(head.id())) {
            throw new IOException("the database has another disk's version for " + head.id());
        }
        return page;
    }

    private static byte[] chunk(Scope scope, ManifestPage.Entry entry) throws IOException {
        return switch (entry) {
            case ManifestPage.Inline inline -> inline.chunk();
            case ManifestPage.Stored stored ->
                scope.get(ObjectKeys.chunk(stored.name(), stored.generation()), SparseFile.MAX_CHUNK_BYTES);
        };
    }
}
