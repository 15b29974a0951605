package dev.glovebox.sandboxes.fleet;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.disks.DiskStore;
import dev.glovebox.store.Database;
import dev.glovebox.store.Drive;
import dev.glovebox.store.NodeTable;
import dev.glovebox.store.Project;
import dev.glovebox.store.Session;
import dev.glovebox.store.Storage;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses the node for a new session: the emptiest, with a lead for those that have its disk and a smaller one for this one. */
public final class Placement {
    /** How many nodes one request may come to, the last of which may be its owner. */
    public static final int MAX_NODES = 6;

    private static final double HOLDER_LEAD = 0.3;
    private static final double OWN_LEAD = 0.1;

    /** Nodes this near the best share a burst, of which their figures show nothing yet. */
    private static final double NEAR = 0.05;

    private final Fleet fleet;
    private final Database database;
    private final DiskStore disks;

    public Placement(Fleet fleet, Database database, DiskStore disks) {
        this.fleet = fleet;
        this.database = database;
        this.disks = disks;
    }

    /**
     * What a session starts from.
     *
     * @param snapshotId null for an image
     */
    public record Needs(Project project, @Nullable String snapshotId, List<Storage.Mount> mounts) {}

    /**
     * @param passed the nodes that the request has come through, or could not reach
     * @throws Elsewhere for a better node, or for the next if this one turns out to be full
     */
    public <T> T place(List<String> passed, Needs needs, Supplier<T> booting) {
        if (fleet.isAlone()) {
            return booting.get();
        }
        Optional<String> writer = writerOfFrozenDrive(needs);
        if (writer.isPresent()) {
            fleet.requireNode(writer.get());
            return booting.get();
        }
        if (passed.isEmpty() || fleet.offer().draining()) {
            choose(passed, needs, true);
        }
        try {
            return booting.get();
        } catch (ApiException e) {
            if (e.code() == ErrorCode.HOST_FULL || e.code() == ErrorCode.SHUTTING_DOWN) {
                choose(passed, needs, false);
            }
            throw e;
        }
    }

    /** Whether work that stays where it is taken should be left to other nodes. */
    public boolean isCrowded() {
        return !fleet.isAlone()
                && fleet.offer().room() == 0
                && others(List.of()).anyMatch(member -> member.offer().room() > 0);
    }

    /** Returns if it is this node. One that said it was full comes last, since that may have changed. */
    private void choose(List<String> passed, Needs needs, boolean mayStay) {
        List<NodeTable.Member> others =
                passed.size() < MAX_NODES - 2 ? others(passed).toList() : List.of();
        Set<String> holders =
                needs.snapshotId() == null || others.isEmpty() ? Set.of() : disks.holders(needs.snapshotId());
        ToDoubleBiFunction<String, NodeTable.Offer> load = (node, offer) -> offer.draining()
                ? 3
                : offer.room() == 0 ? 2 : offer.utilization() - (holders.contains(node) ? HOLDER_LEAD : 0);
        double best = others.stream()
                .mapToDouble(member -> load.applyAsDouble(member.id(), member.offer()))
                .min()
                .orElse(Double.MAX_VALUE);
        if (others.isEmpty() || (mayStay && load.applyAsDouble(fleet.name(), fleet.offer()) - OWN_LEAD <= best)) {
            return;
        }
        List<NodeTable.Member> near = others.stream()
                .filter(member -> load.applyAsDouble(member.id(), member.offer()) <= best + NEAR)
                .toList();
        throw new Elsewhere(
                near.get(ThreadLocalRandom.current().nextInt(near.size())).id(), false);
    }

    private Stream<NodeTable.Member> others(List<String> passed) {
        return fleet.members().stream()
                .filter(member -> !member.id().equals(fleet.name())
                        && !passed.contains(member.id())
                        && !member.offer().address().isEmpty()
                        && !member.offer().draining()
                        && fleet.isResponsive(member));
    }

    /** Only there can a copy have what the writer has synced. */
    private Optional<String> writerOfFrozenDrive(Needs needs) {
        return needs.mounts().stream()
                .filter(Storage.Mount::frozen)
                .flatMap(mount -> database
                        .drives()
                        .find(needs.project(), mount.drive())
                        .map(Drive::sessionId)
                        .flatMap(database.sessions()::find)
                        .stream())
                .map(Session::node)
                .findFirst();
    }
}
