package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Waits for any number of processes on one thread. */
public final class ExitWatcher {
    private static final int EPOLL_CTL_ADD = 1;
    private static final int EPOLLIN_ONCE = 1 | 1 << 30;

    private final Descriptor epoll;
    private final AtomicInteger tokens = new AtomicInteger();
    private final Map<Integer, Runnable> listeners = new ConcurrentHashMap<>();

    public ExitWatcher() throws ErrnoException {
        epoll = new Descriptor(Libc.call("watch processes", "epoll_create1", Descriptor.CLOSE_ON_EXEC));
        Thread.ofPlatform().name("exit-watcher").daemon().start(this::dispatch);
    }

    /** Returns the action that cancels the watch. */
    public Runnable watch(HostProcess process, Runnable listener) throws ErrnoException {
        int token = tokens.incrementAndGet();
        listeners.put(token, listener);
        try (Arena arena = Arena.ofConfined()) {
            Libc.call(
                    "watch a process",
                    "epoll_ctl",
                    epoll,
                    EPOLL_CTL_ADD,
                    process.handle(),
                    arena.allocateFrom(JAVA_INT, EPOLLIN_ONCE, token, 0));
        }
        return () -> listeners.remove(token);
    }

    private void dispatch() {
        MemorySegment event = Arena.global().allocate(JAVA_INT, 3);
        while (true) {
            if (Libc.callUnchecked("epoll_wait", epoll, event, 1, -1) == 1) {
                Runnable listener = listeners.remove(event.get(JAVA_INT, 4));
                if (listener != null) {
                    listener.run();
                }
            }
        }
    }
}
