package dev.glovebox.server;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Plan;
import dev.glovebox.store.Project;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;

/** Keeps one project's requests from taking the whole server. */
final class Throttle {
    static final int REQUESTS_PER_MINUTE = 100_000;
    static final int REQUEST_BYTES = 128 * 1024;
    static final int BYTES_IN_PROGRESS = 1024 * REQUEST_BYTES;

    private static final int HEAP_BYTES_PER_TOKEN = 100;

    interface Permit extends AutoCloseable {
        @Override
        void close();
    }

    private static final class Usage {
        long minute;
        int requests;
        long bytes;
    }

    private final InstantSource clock;
    private final Map<Project, Usage> usages = new HashMap<>();

    Throttle(InstantSource clock) {
        this.clock = clock;
    }

    Permit admit(Project project, long bodyBytes) {
        return admit(project, bodyBytes, Plan.NONE);
    }

    synchronized Permit admit(Project project, long bodyBytes, Plan plan) {
        Usage usage = usages.computeIfAbsent(project, _ -> new Usage());
        long minute = clock.millis() / 60_000;
        long cost = heapBytes(Math.max(bodyBytes, 0));
        if (usage.minute != minute) {
            usage.minute = minute;
            usage.requests = 0;
        }
        long allowed = Math.min(REQUESTS_PER_MINUTE, plan.limit(Plan.Limit.REQUESTS_PER_MINUTE));
        if (usage.requests >= allowed) {
            throw tooMany(allowed, plan, clock.millis());
        }
        // Webhooks' senders need no token, and get less.
        long most = project.isAnnex() ? BYTES_IN_PROGRESS / 4 : BYTES_IN_PROGRESS;
        if (usage.bytes + cost > most) {
            throw new ApiException(
                    ErrorCode.RATE_LIMITED,
                    "a project may have at most %d requests in progress at once, and fewer with large bodies"
                            .formatted(most / REQUEST_BYTES));
        }
        usage.requests++;
        usage.bytes += cost;
        return () -> release(usage, cost);
    }

    static ApiException tooMany(long allowed, Plan plan, long nowMillis) {
        return new ApiException(
                ErrorCode.RATE_LIMITED,
                "this project may make at most " + allowed + " requests a minute"
                        + (allowed < REQUESTS_PER_MINUTE
                                ? " (requests-per-minute in its plan, " + plan.name() + ")"
                                : ""),
                Duration.ofMillis(60_000 - nowMillis % 60_000));
    }

    /** The most that a request can hold: its buffers, a few copies of its body, and the objects for that body's tokens. */
    private static long heapBytes(long bodyBytes) {
        return REQUEST_BYTES + 3 * bodyBytes + Math.min(bodyBytes / 2, Fields.MAX_TOKENS) * HEAP_BYTES_PER_TOKEN;
    }

    synchronized boolean isIdle() {
        return usages.values().stream().allMatch(usage -> usage.bytes == 0);
    }

    private synchronized void release(Usage usage, long cost) {
        usage.bytes -= cost;
    }
}
