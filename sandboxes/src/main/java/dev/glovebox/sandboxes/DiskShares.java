package dev.glovebox.sandboxes;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.DiskSpace;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.HoldingsTable;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Project;
import dev.glovebox.store.Snapshot;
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

    /** A project that holds less is never over its share, and a smaller gain of free space is no reason to count. */
    private static final long SMALL_BYTES = 64L << 20;

    private static final long STARTING_BYTES = SMALL_BYTES / 2;

    /** @param evictable what a node's copies of saved disks take, which give way to anybody */
    private record Holding(long bytes, long evictable, long freeThen, Instant at, Instant restUntil) {
        /** The free space below which it would leave less than that part, if all that is taken since is its own. */
        long floor(double part, long reserve) {
            long share = reserve - evictable + Math.round(part * (bytes + freeThen + evictable - reserve));
            return Math.min(share, freeThen + bytes - SMALL_BYTES);
        }
    }

    private final Node node;
    private final Sessions sessions;
    private final HoldingsTable table;
    /** The part of its possible room that a project must leave to the others. */
    private final double toLeave;

    private final Map<String, Project> jobs = new ConcurrentHashMap<>();
    private final Map<Project, Holding> holdings = new ConcurrentHashMap<>();
    /** When each guest's project was last over its share. A guest that is ended for it may take the excess with it. */
    private final Map<String, Instant> lastOver = new ConcurrentHashMap<>();

    private volatile Set<String> rationed = Set.of();
    private volatile @Nullable DiskSpace lastSpace;
    private volatile long helperFloor;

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
        return lastOver.containsKey(guestId) && hostProblem().isEmpty()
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
        if (space == null || hostProblem().isPresent() || space.free() >= highestFloor(space)) {
            return;
        }
        try {
            DiskSpace now = node.machine().measureSpace(false);
            Map<Project, List<String>> guests = guests();
            if (now.free() - STARTING_BYTES < floor(part, project, guests, now)) {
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
            boolean crowded = space.free() < highestFloor(space);
            Map<Project, List<String>> guests = crowded ? guests() : Map.of();
            long nextFloor = crowded ? 0 : highestFloor(space);
            for (Project project : guests.keySet()) {
                long floor = floor(toLeave, project, guests, space);
                if (space.free() < floor) {
                    over.addAll(guests.getOrDefault(project, List.of()));
                } else {
                    nextFloor = Math.max(nextFloor, floor);
                }
            }
            apply(over);
            if (nextFloor != helperFloor) {
                node.machine().setDiskFloor(nextFloor);
                helperFloor = nextFloor;
            }
            Instant now = node.clock().instant();
            over.forEach(id -> lastOver.put(id, now));
            lastOver.values().removeIf(at -> at.plus(MAX_AGE).isBefore(now));
            holdings.values().removeIf(holding -> holding.at().plus(MAX_AGE).isBefore(now));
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

    /** The floor of a project that held all that is on the disk. Above it, as mostly, nothing needs counting. */
    private long highestFloor(DiskSpace space) {
        return space.reserve() + Math.round(toLeave * (space.total() - space.reserve()));
    }

    /** Counts again only if the project may have reached it, or if room has come free. */
    private long floor(double part, Project project, Map<Project, List<String>> guests, DiskSpace space)
            throws MachineException {
        Holding known = holdings.get(project);
        if (known == null
                || space.free() < known.floor(part, space.reserve())
                || space.free() > known.freeThen() + SMALL_BYTES) {
            known = holding(project, guests, space);
        }
        return known.floor(part, space.reserve());
    }

    private Holding holding(Project project, Map<Project, List<String>> guests, DiskSpace space)
            throws MachineException {
        Instant start = node.clock().instant();
        Holding known = holdings.get(project);
        if (known != null && start.isBefore(known.restUntil())) {
            return known;
        }
        List<String> running = guests.getOrDefault(project, List.of());
        List<String> sandboxes = table.sandboxes(project);
        // A guest that is stopping leaves a disk under its sandbox's id, which is then renamed to its snapshot's.
        List<String> ids = new ArrayList<>(running);
        ids.addAll(sandboxes);
        running.stream().map(Snapshot::idFor).forEach(ids::add);
        long evictable = 0;
        if (node.fleet().isAlone()) {
            ids.addAll(table.storedDisks(project));
            ids.addAll(table.imageDisks(project));
        } else {
            List<String> all = guests.values().stream().flatMap(List::stream).toList();
            evictable = Math.max(0, space.pool() - node.machine().countStorage(all));
        }
        long bytes = node.machine().countStorage(ids)
                + sandboxes.stream().mapToLong(node.output()::bytes).sum();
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
