package dev.glovebox.sandboxes.disks;

import dev.glovebox.machine.DiskSpace;
import dev.glovebox.machine.DiskStatus;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.SavedDiskTable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Gatherers;

/** Deletes this node's copies of disks: those that are of no more use, and when room is short, those least used. */
final class Evictions {
    private static final int BATCH = 1000;
    private static final Duration PAUSE = Duration.ofMillis(20);
    private static final int PAUSES = 10;

    private final String node;
    private final Machine machine;
    private final SavedDiskTable table;
    private final Copies copies;
    /** The versions that the database still takes this node to have. */
    private final Set<String> evicted = ConcurrentHashMap.newKeySet();

    private volatile boolean announced;

    Evictions(String node, Machine machine, SavedDiskTable table, Copies copies) {
        this.node = node;
        this.machine = machine;
        this.table = table;
        this.copies = copies;
    }

    /** For a version that this node has just saved or fetched. */
    void announce(String version) {
        evicted.remove(version);
        table.addCopies(node, List.of(version));
    }

    void dropStale() throws IOException, MachineException {
        for (List<Copies.Listed> batch :
                copies.idle().stream().gather(Gatherers.windowFixed(BATCH)).toList()) {
            Map<String, SavedDiskTable.Head> heads =
                    table.find(batch.stream().map(Copies.Listed::id).toList());
            List<String> current = new ArrayList<>();
            for (Copies.Listed listed : batch) {
                SavedDiskTable.Head head = heads.get(listed.id());
                if (!listed.note().isOfUse(head)) {
                    delete(listed);
                } else if (head != null && listed.note().isVersion(head)) {
                    current.add(head.version());
                    settle(listed);
                }
            }
            // A node that was given up for lost was struck from the holders.
            if (!announced) {
                table.addCopies(node, current);
            }
        }
        announced = true;
        List<String> gone = List.copyOf(evicted);
        if (!gone.isEmpty()) {
            table.removeCopies(node, gone);
            gone.forEach(evicted::remove);
        }
    }

    /** Aims at twice the reserve. Copies share blocks, so the next call may find that more must go. */
    void keepRoom() throws IOException, MachineException {
        DiskSpace space = machine.measureSpace();
        long missing = 2 * space.reserve() - space.free();
        for (Copies.Listed listed : missing > 0 ? evictable() : List.<Copies.Listed>of()) {
            if (missing > 0) {
                long bytes = bytes(listed);
                missing -= delete(listed) ? bytes : 0;
            }
        }
    }

    /** Deletes nothing unless it is disk that is short, and by no more than the copies take. */
    boolean giveWay() throws IOException, MachineException {
        DiskSpace space = machine.measureSpace();
        long missing = space.wanted() - space.free();
        if (missing <= 0 || !takeAtLeast(missing)) {
            return false;
        }
        for (Copies.Listed listed : evictable()) {
            if (delete(listed)) {
                // The pool hands blocks back a moment later, and the caller would have all copies deleted meanwhile.
                for (int i = 0; i < PAUSES && machine.measureSpace().free() < space.wanted(); i++) {
                    LockSupport.parkNanos(PAUSE.toNanos());
                }
                return true;
            }
        }
        return false;
    }

    private boolean takeAtLeast(long bytes) throws MachineException {
        long total = 0;
        for (Copies.Listed listed : evictable()) {
            total += bytes(listed);
            if (total >= bytes) {
                return true;
            }
        }
        return false;
    }

    private List<Copies.Listed> evictable() {
        return copies.idle().stream().filter(listed -> listed.note().saved()).toList();
    }

    private long bytes(Copies.Listed listed) throws MachineException {
        try {
            return machine.measureDisk(listed.id());
        } catch (MachineException e) {
            if (e.kind() != MachineException.Kind.NO_DISK) {
                throw e;
            }
            return 0;
        }
    }

    /** For one whose save was committed, but not answered. */
    private void settle(Copies.Listed listed) throws IOException, MachineException {
        copies.changeIfIdle(listed, copy -> {
            copy.note(Note.savedAs(listed.note().version()));
            return true;
        });
    }

    private boolean delete(Copies.Listed listed) throws IOException, MachineException {
        return copies.changeIfIdle(listed, copy -> {
            if (machine.inspectDisk(listed.id()) == DiskStatus.IN_USE) {
                return false;
            }
            machine.deleteDisk(listed.id());
            copy.dropNote();
            evicted.add(listed.note().version());
            return true;
        });
    }
}
