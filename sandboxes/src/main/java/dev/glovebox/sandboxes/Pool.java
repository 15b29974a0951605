package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps spares ready, so that a new sandbox need not wait for a boot.
 *
 * <p>The default kind always has the pool's full size. Any other has a spare for each recent request, up to that size;
 * but a first request may be the only one, and counts only if it has a command to preload. These together have at
 * most {@value #KINDS_AT_FULL_SIZE} times the size, shared evenly.
 *
 * <p>A spare leaves its shelf once, for an owner or to be cleared away. Spares never cost a caller anything: they boot
 * when callers have been quiet for a moment, and go when a caller finds the host full.
 */
public final class Pool {
    private static final Logger LOG = LoggerFactory.getLogger(Pool.class);
    private static final int KINDS_AT_FULL_SIZE = 3;
    private static final int MAX_KINDS = 256;
    private static final Duration DEMAND_MEMORY = Duration.ofMinutes(15);
    /** About what a new sandbox's first command takes. */
    private static final Duration QUIET = Duration.ofMillis(100);

    private static final Duration REST_AFTER_FAILURE = Duration.ofSeconds(30);

    /** @param missing how many more it wants */
    public record Figures(int ready, int missing, long hits, long misses) {}

    private static final class Shelf {
        private final Spare.Kind kind;
        private final Deque<Spare> ready = new ArrayDeque<>();
        private final Deque<Instant> requests = new ArrayDeque<>();
        private int booting;
        private boolean standing;
        private boolean unfit;
        private Instant restsUntil = Instant.EPOCH;

        Shelf(Spare.Kind kind) {
            this.kind = kind;
        }

        Instant lastRequest() {
            return requests.isEmpty() ? Instant.EPOCH : requests.getLast();
        }

        /** Whether it should give up a spare when there is no room for another. */
        boolean yieldsTo(Shelf other) {
            return !standing
                    && (held() > other.held() + 1
                            || (other.held() == 0 && lastRequest().isBefore(other.lastRequest())));
        }

        int held() {
            return ready.size() + booting;
        }
    }

    private final Node node;
    private final Spares spares;
    private final int size;

    // Guarded by this.
    private final Map<Spare.Kind, Shelf> shelves = new HashMap<>();
    private Instant fillsFrom = Instant.EPOCH;
    private Instant hostFullUntil = Instant.EPOCH;
    private int atWork;
    private boolean closed;
    private long hits;
    private long misses;

    Pool(Node node, Spares spares) {
        this.node = node;
        this.spares = spares;
        this.size = node.limits().pool();
    }

    public synchronized Figures figures() {
        return new Figures(
                shelves.values().stream().mapToInt(shelf -> shelf.ready.size()).sum(),
                shelves.values().stream()
                        .mapToInt(shelf -> Math.max(0, wanted(shelf) - shelf.ready.size()))
                        .sum(),
                hits,
                misses);
    }

    /** @param standing the default kind, which changes when its image is built again */
    void start(Supplier<Optional<Spare.Kind>> standing) {
        if (size == 0) {
            return;
        }

        node.machine().onExit(this::noteExit);
        review(standing.get());
        node.timers().every(REST_AFTER_FAILURE, () -> review(standing.get()));
        for (int i = 0; i < Math.max(1, Runtime.getRuntime().availableProcessors() / 2); i++) {
            Timers.now(this::fillUntilClosed);
        }
    }

    boolean isOn() {
        return size > 0;
    }

    /** The spare is the caller's, to give an owner or to {@link #discard}. */
    synchronized @Nullable Spare take(Spare.Kind kind) {
        noteRequest(kind);
        Shelf shelf = shelves.get(kind);
        Spare spare = shelf == null ? null : shelf.ready.poll();
        if (spare != null && spare.triedTheNetwork()) {
            noteUnfit(kind);
            List<Spare> spoilt = List.of(spare);
            Timers.now(() -> discardAll(spoilt));
            spare = null;
        }
        hits += spare == null ? 0 : 1;
        misses += spare == null ? 1 : 0;
        return spare;
    }

    void discard(Spare spare) {
        addWork(1);
        try {
            spare.link().network().close();
            spares.clearAway(spare.names());
        } finally {
            addWork(-1);
        }
    }

    /** For a disk that has been deleted, of which its spares are copies. */
    void forget(String diskId) {
        discardAll(drop(shelf -> diskId.equals(shelf.kind.diskId())));
    }

    void close() {
        synchronized (this) {
            closed = true;
        }
        discardAll(drop(_ -> true));
        awaitWork();
    }

    private int wanted(Shelf shelf) {
        return shelf.standing
                ? size
                : Math.clamp(shelf.requests.size() - (shelf.kind.first() == null ? 1 : 0), 0, size);
    }

    private boolean isFull() {
        return shelves.values().stream()
                        .filter(shelf -> !shelf.standing)
                        .mapToInt(Shelf::held)
                        .sum()
                >= KINDS_AT_FULL_SIZE * size;
    }

    private synchronized void addWork(int amount) {
        atWork += amount;
        notifyAll();
    }

    /** It holds for the disk's other kinds too. */
    private void noteUnfit(Spare.Kind kind) {
        Optional.ofNullable(shelves.get(kind)).ifPresent(shelf -> shelf.unfit = true);
    }

    private synchronized void noteRequest(Spare.Kind kind) {
        Instant now = node.clock().instant();
        if (!closed && (shelves.size() < MAX_KINDS || shelves.containsKey(kind) || dropAnEmptyShelf())) {
            Deque<Instant> requests = shelves.computeIfAbsent(kind, Shelf::new).requests;
            requests.add(now);
            if (requests.size() > size + 1) {
                requests.remove();
            }
        }
        // Callers who keep coming put off the refill, but only until it has been due for that long again.
        if (now.isAfter(fillsFrom.plus(QUIET))) {
            fillsFrom = now.plus(QUIET);
        }
        notifyAll();
    }

    private boolean dropAnEmptyShelf() {
        return shelves.values().stream()
                .filter(shelf -> shelf.held() == 0 && !shelf.standing)
                .findAny()
                .map(shelf -> shelves.remove(shelf.kind))
                .isPresent();
    }

    /** The host's out-of-memory killer picks guests first. */
    private synchronized void noteExit(String guestId) {
        for (Shelf shelf : shelves.values()) {
            shelf.ready.stream()
                    .filter(spare -> spare.names().sessionId().equals(guestId))
                    .findAny()
                    .ifPresent(dead -> {
                        shelf.ready.remove(dead);
                        Timers.now(() -> discard(dead));
                    });
        }
    }

    private synchronized List<Spare> drop(Predicate<Shelf> unwanted) {
        List<Shelf> dropped = shelves.values().stream().filter(unwanted).toList();
        dropped.forEach(shelf -> shelves.remove(shelf.kind));
        notifyAll();
        return dropped.stream().flatMap(shelf -> shelf.ready.stream()).toList();
    }

    private void discardAll(List<Spare> unwanted) {
        Timers.inParallel(unwanted, this::discard);
    }

    private void review(Optional<Spare.Kind> standing) {
        List<Spare> surplus = new ArrayList<>();
        synchronized (this) {
            Instant forgotten = node.clock().instant().minus(DEMAND_MEMORY);
            standing.filter(_ -> !closed).ifPresent(kind -> shelves.computeIfAbsent(kind, Shelf::new));
            for (Shelf shelf : shelves.values()) {
                shelf.standing = standing.equals(Optional.of(shelf.kind));
                shelf.requests.removeIf(forgotten::isAfter);
                while (shelf.ready.size() > wanted(shelf)) {
                    surplus.add(shelf.ready.remove());
                }
            }
            surplus.addAll(drop(shelf -> !shelf.standing && shelf.requests.isEmpty()));
        }
        discardAll(surplus);
    }

    /** Returns whether it freed anything. */
    boolean giveWay() {
        synchronized (this) {
            hostFullUntil = node.clock().instant().plus(REST_AFTER_FAILURE);
        }
        Spare spare = pollFullest(_ -> true);
        if (spare != null) {
            discard(spare);
        }
        return spare != null || awaitWork();
    }

    /** From the allowed shelf that has most. */
    private synchronized @Nullable Spare pollFullest(Predicate<Shelf> allowed) {
        return shelves.values().stream()
                .filter(shelf -> !shelf.ready.isEmpty() && allowed.test(shelf))
                .max(Comparator.<Shelf>comparingInt(shelf -> shelf.ready.size())
                        .thenComparing(Shelf::lastRequest, Comparator.reverseOrder()))
                .map(shelf -> shelf.ready.remove())
                .orElse(null);
    }

    /** Returns whether any spare was being booted or cleared away. */
    private synchronized boolean awaitWork() {
        boolean any = atWork > 0;
        try {
            while (atWork > 0) {
                spares.abandonBoots();
                wait(QUIET.toMillis());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
        return any;
    }

    private record Task(
            Shelf shelf, boolean preload, @Nullable Spare displaced) {}

    private void fillUntilClosed() {
        try {
            for (Task task; (task = awaitTask()) != null; ) {
                try {
                    fill(task);
                } finally {
                    synchronized (this) {
                        atWork--;
                        task.shelf().booting--;
                        notifyAll();
                    }
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Null once the pool is closed. */
    private synchronized @Nullable Task awaitTask() throws InterruptedException {
        while (!closed) {
            Instant now = node.clock().instant();
            long early = Duration.between(now, Collections.max(List.of(fillsFrom, hostFullUntil)))
                    .toMillis();
            Task task = early > 0 ? null : neediest(now).map(this::claim).orElse(null);
            if (task != null) {
                return task;
            }
            // Each request and each review ends the wait too.
            wait(Math.max(0, early));
        }
        return null;
    }

    private Optional<Shelf> neediest(Instant now) {
        return shelves.values().stream()
                .filter(shelf -> shelf.held() < wanted(shelf) && now.isAfter(shelf.restsUntil))
                .min(Comparator.<Shelf>comparingInt(shelf -> shelf.standing && isFull() ? -1 : shelf.held())
                        .thenComparing(Shelf::lastRequest, Comparator.reverseOrder()));
    }

    /** Null if there is no room for another of its spares, and no shelf has to give up any. */
    private @Nullable Task claim(Shelf needy) {
        boolean full = !needy.standing && isFull();
        Spare displaced = full ? pollFullest(shelf -> shelf.yieldsTo(needy)) : null;
        if (full && displaced == null) {
            return null;
        }
        atWork++;
        needy.booting++;
        return new Task(
                needy,
                shelves.values().stream()
                        .noneMatch(shelf -> shelf.unfit && Objects.equals(shelf.kind.diskId(), needy.kind.diskId())),
                displaced);
    }

    private void fill(Task task) {
        Shelf shelf = task.shelf();
        try {
            Optional.ofNullable(task.displaced()).ifPresent(this::discard);
            Spare spare = spares.boot(shelf.kind, task.preload());
            if (!shelve(shelf, spare)) {
                discard(spare);
            }
        } catch (MachineException | IOException | RuntimeException e) {
            noteFailure(shelf, e);
        }
    }

    private synchronized boolean shelve(Shelf shelf, Spare spare) {
        return shelf.equals(shelves.get(shelf.kind)) && shelf.ready.add(spare);
    }

    private synchronized void noteFailure(Shelf shelf, Exception cause) {
        Instant later = node.clock().instant().plus(REST_AFTER_FAILURE);
        if (cause instanceof Spares.UnfitForPreloading) {
            noteUnfit(shelf.kind);
        } else if (cause instanceof MachineException refusal && refusal.kind() == MachineException.Kind.HOST_FULL) {
            hostFullUntil = later;
        } else if (shelves.containsKey(shelf.kind) && node.clock().instant().isAfter(hostFullUntil)) {
            shelf.restsUntil = later;
            LOG.warn("cannot boot a sandbox for the pool: {}", cause.getMessage());
        }
    }
}
