package dev.glovebox.sandboxes.disks;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The few threads on which a node handles chunks, which bounds the memory that those take. They are platform threads,
 * since hashing, deflating and native reads would keep the carriers from requests.
 */
final class Transfers {
    private static final int THREADS = 12;
    /** Each caller queues no more, so that a small disk does not wait for all of a large one. */
    private static final int WINDOW = 8;

    interface Step<T, R> {
        R apply(T item) throws IOException;
    }

    interface Action<T> {
        void accept(T item) throws IOException;
    }

    private final ThreadPoolExecutor threads = new ThreadPoolExecutor(
            THREADS,
            THREADS,
            1,
            TimeUnit.MINUTES,
            new LinkedBlockingQueue<>(),
            Thread.ofPlatform().name("transfer-", 0).daemon().factory());

    Transfers() {
        threads.allowCoreThreadTimeOut(true);
    }

    <T> void forEach(Collection<T> items, Action<T> action) throws IOException {
        var _ = map(items, item -> {
            action.accept(item);
            return true;
        });
    }

    /** Starts no more after a failure. No step is running when this ends, so their file can be closed. */
    <T, R> List<R> map(Collection<T> items, Step<T, R> step) throws IOException {
        List<R> results = new ArrayList<>();
        Deque<CompletableFuture<R>> running = new ArrayDeque<>();
        try {
            for (Iterator<T> next = items.iterator(); next.hasNext() || !running.isEmpty(); ) {
                if (next.hasNext() && running.size() < WINDOW) {
                    running.add(start(next.next(), step));
                } else {
                    results.add(running.remove().join());
                }
            }
            return results;
        } catch (CompletionException e) {
            running.forEach(other -> other.handle((_, _) -> true).join());
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw e;
        }
    }

    private <T, R> CompletableFuture<R> start(T item, Step<T, R> step) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return step.apply(item);
                    } catch (IOException e) {
                        throw new CompletionException(e);
                    }
                },
                threads);
    }
}
