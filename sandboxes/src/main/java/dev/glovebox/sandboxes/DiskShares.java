package dev.glovebox.sandboxes;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.DiskSpace;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.HoldingsTable;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Project;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps any one project from taking all of this host's disk.
 *
 * <p>A project may hold a set percentage of the room that it could have, which is what it holds and what is free above
 * the reserve. So however many projects fill their shares, each leaves some for the next. Over its share a project gets
 * no new sandboxes, and the helper rations the writes of those that run.
 */
public final class DiskShares {
    private static final Duration PERIOD = Duration.ofMillis(200);
    private static final Duration MAX_AGE = Duration.ofMinutes(1);
    /** A project that may be over its share is measured again after so many times as long as the last time took. */
    private static final int REST_FACTOR = 10;
    /** A project may resume sandboxes, to delete files, until it leaves this many times less than it should. */
    private static final int RESUME_LENIENCY = 4;

    /** @param evictable what a node's copies of saved disks take, which give way to anybody */
    private record Holding(long bytes, long evictable, long freeThen, Instant at, Instant restUntil) {
        /** All that has been taken since may be this project's. */
        boolean mayLeaveLessThan(double part, DiskSpace now) {
            long taken = Math.max(0, freeThen - now.free());
            return leavesLessThan(part, bytes + taken, now.free() + evictable - now.reserve());
        }
    }

    private final Node node;
    private final Sessions sessions;
    private final HoldingsTable table;
    /** The part of its possible room that a project must leave to the others. */
    private final double toLeave;

    private final Map<String, Project> jobs = new ConcurrentHashMap<>();
    private final Map<Project, Holding> holdings = new ConcurrentHashMap<>();
    private volatile Set<String> rationed = Set.of();
    private volatile @Nullable DiskSpace lastSpace;

    DiskShares(Node node, Sessions sessions) {
        this.node = node;
        this.sessions = sessions;
        this.table = node.database().usage().holdings();
        this.toLeave = 1 - node.limits().projectDiskShare() / 100.0;
    }

    void start() {
        node.timers().every(PERIOD, this::check);
    }

    /** Why the host takes no new work, if its disk is the reason. */
    public Optional<String> hostProblem() {
        return Optional.ofNullable(lastSpace)
                .filter(space -> space.free() < space.reserve())
                .map(_ -> node.limits().hostDiskReached().message());
    }

    /** Why a running session's programs are being held up, if they are. */
    Optional<Notice> noticeFor(String sessionId) {
        DiskSpace space = lastSpace;
        boolean waits = (space != null && space.waiting().contains(sessionId))
                || sessions.find(sessionId).filter(LiveSession::outputWaits).isPresent();
        return waits
                ? Optional.of(new Notice(
                        Notice.Limit.HOST_DISK, shortage(sessionId).message() + ", so the sandbox is waiting for room"))
                : Optional.empty();
    }

    /** Why that guest lacks room, or lacked it when it was ended. */
    Notice shortage(String guestId) {
        return rationed.contains(guestId) && hostProblem().isEmpty()
                ? node.limits().diskShareReached()
                : node.limits().hostDiskReached();
    }

    /** Counts a guest that has no session towards a project, until the returned action is run. */
    Runnable count(String guestId, Project project) {
        jobs.put(guestId, project.principal());
        return () -> jobs.remove(guestId);
    }

    /** A host that is full refuses by itself, after it has tried to make room. */
    void admit(Project project, boolean resume) {
        DiskSpace space = lastSpace;
        double part = resume ? toLeave / RESUME_LENIENCY : toLeave;
        if (space == null || hostProblem().isPresent() || !isCrowded(space)) {
            return;
        }
        try {
            DiskSpace now = node.machine().measureSpace(false);
            Map<Project, List<String>> guests = guests();
            if (leavesLessThan(part, project, guests, now)) {
                throw new ApiException(
                        ErrorCode.HOST_FULL,
                        "%s; it holds %s here. Delete snapshots, drives or sandboxes to make room"
                                .formatted(
                                        node.limits().diskShareReached().message(),
                                        DataSize.megabytes(
                                                holding(project, guests, now).bytes() >> 20)));
            }
        } catch (MachineException e) {
            throw ApiException.of("measure the project's storage", e);
        }
    }

    private void check() {
        try {
            DiskSpace space = node.machine().measureSpace(false);
            lastSpace = space;
            Set<String> over = new HashSet<>();
            Map<Project, List<String>> guests = isCrowded(space) ? guests() : Map.of();
            for (Project project : guests.keySet()) {
                if (leavesLessThan(toLeave, project, guests, space)) {
                    over.addAll(guests.getOrDefault(project, List.of()));
                }
            }
            apply(over);
            holdings.values()
                    .removeIf(holding ->
                            holding.at().plus(MAX_AGE).isBefore(node.clock().instant()));
        } catch (MachineException e) {
            throw ApiException.of("measure the host's disk", e);
        }
    }

    private void apply(Set<String> over) throws MachineException {
        Set<String> before = rationed;
        Set<String> after = new HashSet<>();
        for (String id : before) {
            if (!over.contains(id)) {
                ration(id, false);
            }
        }
        for (String id : over) {
            if (before.contains(id) || ration(id, true)) {
                after.add(id);
            }
        }
        rationed = after;
    }

    /** Returns false for a guest that has not started yet, or has ended. */
    private boolean ration(String guestId, boolean overShare) throws MachineException {
        try {
            node.machine().ration(guestId, overShare);
            sessions.find(guestId).ifPresent(live -> live.setOverShare(overShare));
            return true;
        } catch (MachineException e) {
            if (e.kind() != MachineException.Kind.NOT_RUNNING) {
                throw e;
            }
            return false;
        }
    }

    /** Whether a project would be over its share if all that is on the disk were its own. Mostly none would. */
    private boolean isCrowded(DiskSpace space) {
        return leavesLessThan(toLeave, space.total() - space.free(), space.free() - space.reserve());
    }

    private boolean leavesLessThan(double part, Project project, Map<Project, List<String>> guests, DiskSpace space)
            throws MachineException {
        Holding known = holdings.get(project);
        return (known == null || known.mayLeaveLessThan(part, space))
                && holding(project, guests, space).mayLeaveLessThan(part, space);
    }

    private static boolean leavesLessThan(double part, long held, long room) {
        return Math.max(0, room) < part * (held + Math.max(0, room));
    }

    private Holding holding(Project project, Map<Project, List<String>> guests, DiskSpace space)
            throws MachineException {
        Instant start = node.clock().instant();
        Holding known = holdings.get(project);
        if (known != null && start.isBefore(known.restUntil())) {
            return known;
        }
        List<String> ids = new ArrayList<>(guests.getOrDefault(project, List.of()));
        long evictable = 0;
        if (node.fleet().isAlone()) {
            ids.addAll(table.storedDisks(project));
            ids.addAll(table.imageDisks(project));
        } else {
            List<String> all = guests.values().stream().flatMap(List::stream).toList();
            evictable = Math.max(0, space.pool() - node.machine().countStorage(all));
        }
        long bytes = node.machine().countStorage(ids)
                + table.sandboxes(project).stream()
                        .mapToLong(node.output()::bytes)
                        .sum();
        Instant end = node.clock().instant();
        Holding measured = new Holding(
                bytes,
                evictable,
                space.free(),
                end,
                end.plus(Duration.between(start, end).multipliedBy(REST_FACTOR)));
        holdings.put(project, measured);
        return measured;
    }

    private Map<Project, List<String>> guests() {
        Map<Project, List<String>> guests = new HashMap<>(table.sessions(node.name()));
        jobs.forEach((id, project) ->
                guests.computeIfAbsent(project, _ -> new ArrayList<>()).add(id));
        return guests;
    }
}
