package dev.glovebox.server;

import dev.glovebox.machine.DataSize;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Project;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;

/** Keeps one project's requests from taking the whole server. */
final class Throttle {
    static final int REQUESTS_PER_MINUTE = 100_000;
    /** A request in progress counts as the size of its JSON body, and as no less than this. */
    static final int REQUEST_BYTES = 64 * 1024;

    static final int BYTES_IN_PROGRESS = 1024 * REQUEST_BYTES;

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

    synchronized Permit admit(Project project, long bodyBytes) {
        Usage usage = usages.computeIfAbsent(project, _ -> new Usage());
        long minute = clock.millis() / 60_000;
        long cost = Math.max(bodyBytes, REQUEST_BYTES);
        if (usage.minute != minute) {
            usage.minute = minute;
            usage.requests = 0;
        }
        if (usage.requests >= REQUESTS_PER_MINUTE) {
            throw new ApiException(
                    ErrorCode.RATE_LIMITED, "a project may make at most " + REQUESTS_PER_MINUTE + " requests a minute");
        }
        if (usage.bytes + cost > BYTES_IN_PROGRESS) {
            throw new ApiException(
                    ErrorCode.RATE_LIMITED,
                    "a project may have at most %d requests, with %s of JSON, in progress at once"
                            .formatted(BYTES_IN_PROGRESS / REQUEST_BYTES, new DataSize(BYTES_IN_PROGRESS)));
        }
        usage.requests++;
        usage.bytes += cost;
        return () -> release(usage, cost);
    }

    synchronized boolean isIdle() {
        return usages.values().stream().allMatch(usage -> usage.bytes == 0);
    }

    private synchronized void release(Usage usage, long cost) {
        usage.bytes -= cost;
    }
}
