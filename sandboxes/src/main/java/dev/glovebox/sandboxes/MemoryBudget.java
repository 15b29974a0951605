package dev.glovebox.sandboxes;

import dev.glovebox.store.Project;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The memory that the server spends on its tenants, in the heap and in buffers beside it, shared among projects.
 *
 * <p>A project may hold twice what it leaves free, not counting the last quarter of the budget. So one alone gets half,
 * and the share shrinks as others take theirs. That last quarter is for those who ask for little: each {@link Use} of each
 * project may always hold a sixteenth of what is free. A project therefore finds room beside greedy ones, and one whose
 * sandboxes have used up its share can still call the API to stop them.
 *
 * <p>One lock guards everything, and nothing blocks under it.
 */
public final class MemoryBudget {
    private static final int MODEST_FRACTION = 16;

    public enum Use {
        REQUESTS(1),
        SESSIONS(1),
        COMMANDS(1),
        NETWORK(1),
        /** Leaves half of the share for the requests that wait their turn. */
        BODIES(2),
        /** Previews and webhooks, whose callers need no token. */
        VISITORS(2),
        WORKERS(2);

        private final int fractionOfShare;

        Use(int fractionOfShare) {
            this.fractionOfShare = fractionOfShare;
        }
    }

    private record Waiter(Reservation reservation, long bytes, CountDownLatch granted) {}

    private static final class Account {
        final Map<Use, Long> byUse = new EnumMap<>(Use.class);
        final Deque<Waiter> waiting = new ArrayDeque<>();
        long held;
        final AtomicLong waitersServed = new AtomicLong();
    }

    private final long size;
    private final Map<Project, Account> accounts = new HashMap<>();
    private final Set<Account> withWaiters = new LinkedHashSet<>();
    private long used;

    public MemoryBudget(long size) {
        this.size = size;
    }

    /** The rest of the heap is for the server's own state, and for what is garbage a moment later. */
    static MemoryBudget ofHeap() {
        return new MemoryBudget(Runtime.getRuntime().maxMemory() / 8 * 5);
    }

    public long size() {
        return size;
    }

    public synchronized long used() {
        return used;
    }

    /** An empty one. A project's workers draw on the project's share. */
    public synchronized Reservation open(Project project, Use use) {
        return new Reservation(accounts.computeIfAbsent(project.principal(), _ -> new Account()), use);
    }

    /** For work that will have to {@link Reservation#force} about that much, once it is too late to refuse it. */
    void requireRoom(Project project, Use use, long bytes) {
        try (Reservation trial = open(project, use)) {
            trial.add(bytes);
        }
    }

    private static ApiException refusal() {
        return new ApiException(
                ErrorCode.RATE_LIMITED,
                "this project's work in progress holds its share of the server's memory (--heap); try again when some has ended");
    }

    private void grantWaiters() {
        withWaiters.removeIf(account -> {
            while (!account.waiting.isEmpty()
                    && account.waiting
                            .getFirst()
                            .reservation()
                            .tryAdd(account.waiting.getFirst().bytes())) {
                account.waiting.removeFirst().granted().countDown();
                account.waitersServed.incrementAndGet();
            }
            return account.waiting.isEmpty();
        });
    }

    /** What one piece of work holds. Any thread may use it, and after it is closed it counts nothing. */
    public final class Reservation implements AutoCloseable {
        private final Account account;
        private final Use use;
        private long held;
        private boolean closed;

        private Reservation(Account account, Use use) {
            this.account = account;
            this.use = use;
        }

        public boolean tryAdd(long bytes) {
            synchronized (MemoryBudget.this) {
                long free = size - used - bytes;
                long alike = account.byUse.getOrDefault(use, 0L);
                long share = (size - used + account.held - size / 4) / 3 * 2;
                boolean fits = closed
                        || alike + bytes <= free / MODEST_FRACTION
                        || (account.held + bytes <= share
                                && (alike == 0 || alike + bytes <= share / use.fractionOfShare));
                if (fits) {
                    force(bytes);
                }
                return fits;
            }
        }

        /** @throws ApiException if there is no room now */
        public void add(long bytes) {
            if (!tryAdd(bytes)) {
                throw refusal();
            }
        }

        /**
         * For memory that has not been allocated yet. A project's waiters are served in order.
         *
         * @throws ApiException if none of them was served for a whole timeout
         */
        public void await(long bytes, Duration timeout) {
            Waiter waiter = new Waiter(this, bytes, new CountDownLatch(1));
            synchronized (MemoryBudget.this) {
                if (tryAdd(bytes)) {
                    return;
                }
                if (bytes > size / 2) {
                    throw refusal();
                }
                account.waiting.add(waiter);
                withWaiters.add(account);
            }
            try {
                for (long served = -1; served != account.waitersServed.get(); ) {
                    served = account.waitersServed.get();
                    if (waiter.granted().await(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
                        return;
                    }
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            synchronized (MemoryBudget.this) {
                if (account.waiting.remove(waiter)) {
                    grantWaiters();
                    throw refusal();
                }
            }
        }

        /** For memory that cannot be refused any more. Other work is refused in its place. */
        public void force(long bytes) {
            synchronized (MemoryBudget.this) {
                if (!closed) {
                    held += bytes;
                    account.byUse.merge(use, bytes, Long::sum);
                    account.held += bytes;
                    used += bytes;
                }
            }
        }

        public void remove(long bytes) {
            synchronized (MemoryBudget.this) {
                force(-Math.min(bytes, held));
                if (!withWaiters.isEmpty()) {
                    grantWaiters();
                }
            }
        }

        /** Forces or removes the difference. */
        public void resize(long bytes) {
            synchronized (MemoryBudget.this) {
                if (bytes > held) {
                    force(bytes - held);
                } else {
                    remove(held - bytes);
                }
            }
        }

        @Override
        public void close() {
            synchronized (MemoryBudget.this) {
                force(-held);
                closed = true;
                remove(0);
            }
        }
    }
}
