package dev.glovebox.sandboxes.disks;

import dev.glovebox.machine.MachineException;
import dev.glovebox.store.Project;
import java.io.IOException;
import java.util.Set;

/**
 * Where disks and base images outlive a node. Every call is safe to repeat, and none may be made in a transaction unless
 * it says so. A failure that an outage caused has a {@code StoreUnavailableException} behind it.
 */
public interface DiskStore {
    /** Keeps a disk on this node until it is closed. */
    interface Hold extends AutoCloseable {
        @Override
        void close();
    }

    /** Returns once the disk, as this node has it now, would outlive the node. It replaces any earlier version. */
    void save(Project project, String diskId) throws IOException, MachineException;

    /**
     * Saves a disk that a guest is writing, as it is now, and leaves it to that writer. The database must know the id.
     *
     * @param savedId its own, or another that this node has no disk of
     * @param verify whether to ask the bucket for each chunk that it should have already
     */
    void saveInUse(Project project, String diskId, String savedId, boolean verify) throws IOException, MachineException;

    /** For a disk that is about to be made and saved, so that a crash leaves no copy that the sweep does not know of. */
    void expect(String diskId) throws IOException;

    /** Only the database is asked, and this may be part of a transaction. */
    boolean isSaved(String diskId);

    /**
     * Gives this node the disk's last saved version, verified, unless it has that. A disk that was never saved is left as
     * it is, here or not.
     */
    Hold fetch(String diskId) throws IOException, MachineException;

    /** From now until it is saved, this node's copy does not count as the saved version, also after a restart. */
    void beginWriting(String diskId) throws IOException;

    /** Only the database is changed, and this may be part of a transaction. Chunks and copies go later. */
    void forget(String diskId);

    /** Returns whether the build is saved, and then it stays so for weeks even if nothing refers to it. */
    boolean renewImage(String imageId);

    /** Returns once the build would outlive this node. */
    void saveImage(String imageId) throws IOException, MachineException;

    /** Gives this node the build, verified, unless it has it or it was never saved. */
    void fetchImage(String imageId) throws IOException, MachineException;

    /** The nodes that probably have its last saved version. */
    Set<String> holders(String diskId);

    /** For a node that has left, or was lost. */
    void forgetNode(String node);

    /** Compares the bucket's age with the database's, and warns of a restored database. Every sweep does so too. */
    void checkForRestore();

    /**
     * Deletes the chunks that nothing has referred to for the grace period, and this node's stale copies, unless the
     * bucket is ahead of the database. Every node calls it every minute.
     */
    void sweep();

    /** Deletes a copy that can be fetched again, and returns whether there was one. */
    boolean giveWay();
}
