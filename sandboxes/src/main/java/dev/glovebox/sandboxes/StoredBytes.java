package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import dev.glovebox.store.HoldingsTable;
import dev.glovebox.store.Project;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What a project's snapshots and drives really hold, for its plan and its bill. A block that they share counts once. */
final class StoredBytes {
    /** The first two tell whether anything has changed since, which is far cheaper to learn than the count. */
    private record Count(long summedSizes, int disksHash, long bytes) {}

    private final Node node;
    private final HoldingsTable holdings;
    private final Map<Project, Count> counts = new ConcurrentHashMap<>();

    StoredBytes(Node node) {
        this.node = node;
        this.holdings = node.database().usage().holdings();
    }

    /** It may read where every block lies, so no transaction should wait for it. */
    long of(Project project) {
        return count(project).bytes();
    }

    /** The part of its disks' summed sizes that it really holds. */
    double unsharedRatio(Project project) {
        Count count = count(project);
        return count.summedSizes() == 0 ? 1 : (double) count.bytes() / count.summedSizes();
    }

    private Count count(Project project) {
        long summed = node.database().usage().storedBytes(project);
        List<String> disks = holdings.storedDisks(project);
        Count count = counts.get(project);
        if (count == null || count.summedSizes() != summed || count.disksHash() != disks.hashCode()) {
            count = new Count(summed, disks.hashCode(), Math.min(summed, measure(project, disks, summed)));
            counts.put(project, count);
        }
        return count;
    }

    /** A fleet's disks are in its bucket, where they share whole chunks. */
    private long measure(Project project, List<String> disks, long summed) {
        try {
            return node.fleet().isAlone()
                    ? node.machine().countStorage(disks)
                    : Math.round(summed * holdings.distinctChunkRatio(project));
        } catch (MachineException e) {
            throw ApiException.of("measure the project's storage", e);
        }
    }
}
