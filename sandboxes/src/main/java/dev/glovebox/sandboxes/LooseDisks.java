package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import dev.glovebox.store.KeptDisk;
import dev.glovebox.store.Lock;
import dev.glovebox.store.LooseDiskTable;
import dev.glovebox.store.Outages;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Moves disks into and out of the database's keeping so that no crash leaks one or leaves a record without its own. */
final class LooseDisks {
    private static final Logger LOG = LoggerFactory.getLogger(LooseDisks.class);

    interface Making<T> {
        T run() throws MachineException;
    }

    private final Node node;
    private final LooseDiskTable table;
    private final Pool pool;

    LooseDisks(Node node, Pool pool) {
        this.pool = pool;
        this.node = node;
        this.table = node.database().looseDisks();
    }

    /** Makes the disk, saves it, and then records it. */
    <T> void adopt(KeptDisk disk, Making<T> making, Consumer<T> recording) throws MachineException {
        String id = disk.id();
        table.add(id, node.name());
        boolean recorded = false;
        try {
            node.disks().expect(id);
            T made = making.run();
            node.disks().save(disk.project(), id, disk.base());
            node.database().atomically(Lock.disk(id), () -> {
                recording.accept(made);
                table.remove(id);
            });
            recorded = true;
        } finally {
            if (!recorded) {
                deleteIfLoose(id);
            }
        }
    }

    /** Removes the disk's record, and then the disk. */
    void release(String id, Runnable forgetting) {
        releaseIf(id, () -> {
            forgetting.run();
            return true;
        });
    }

    /** The same, unless that finds that the record must stay. */
    void releaseIf(String id, BooleanSupplier forgetting) {
        try {
            node.database().atomically(Lock.disk(id), () -> {
                if (forgetting.getAsBoolean()) {
                    table.add(id, node.name());
                }
            });
        } finally {
            deleteIfLoose(id);
        }
    }

    /** Runs once, before any request. */
    void recover() {
        table.of(node.name()).forEach(this::delete);
    }

    void delete(String id) {
        pool.forget(id);
        node.disks().store().forget(id);
        try {
            node.machine().deleteDisk(id);
            table.remove(id);
        } catch (MachineException e) {
            LOG.warn("cannot delete the disk {}; the next server will try again", id, e);
        }
    }

    /** A transaction that failed may have committed all the same, so only the database knows. */
    private void deleteIfLoose(String id) {
        Outages.nowOrLater(() -> {
            if (table.has(id)) {
                delete(id);
            }
        });
    }
}
