package dev.glovebox.cli;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Closes what a command opened, newest first, when the command ends or a signal ends the process. */
final class Cleanup implements AutoCloseable {
    interface Opening<T> {
        T open() throws IOException, InterruptedException;
    }

    private static final Duration OPENING_PATIENCE = Duration.ofSeconds(10);

    private final Deque<AutoCloseable> resources = new ConcurrentLinkedDeque<>();
    private final ReentrantLock opening = new ReentrantLock();
    private volatile boolean signalled;

    Cleanup() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            signalled = true;
            try {
                // What is being opened could not be closed otherwise.
                var _ = opening.tryLock(OPENING_PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            close();
        }));
    }

    <T extends AutoCloseable> T add(T resource) {
        resources.push(resource);
        return resource;
    }

    <T extends AutoCloseable> T open(Opening<T> action) throws IOException, InterruptedException {
        opening.lock();
        try {
            return add(action.open());
        } finally {
            opening.unlock();
        }
    }

    /** After a signal, what follows from it is not worth reporting, and the exit code is the signal's. */
    void yieldToSignal() {
        while (signalled) {
            LockSupport.park();
        }
    }

    OutputStream untilSignal(FileDescriptor descriptor) {
        return new FileOutputStream(descriptor) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                if (!signalled) {
                    super.write(bytes, offset, length);
                }
            }
        };
    }

    /** Tries every step. A failure is reported, but does not replace the command's result. */
    @Override
    public synchronized void close() {
        for (AutoCloseable resource; (resource = resources.poll()) != null; ) {
            try {
                resource.close();
            } catch (Exception e) {
                if (!signalled) {
                    Glovebox.say("cannot clear up: " + Glovebox.describe(e));
                }
            }
        }
    }
}
