package dev.glovebox.server;

import dev.glovebox.store.Plan;
import dev.glovebox.store.Project;
import dev.glovebox.store.RequestCountTable;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Holds a project to its plan's requests a minute over all nodes. Each draws a hundredth of them at a time, so the limit
 * is never passed, and up to a hundredth for each other node may go unused.
 */
final class SharedRate {
    private static final int SHARES = 100;
    private static final long MINUTE = 60_000;

    private static final class Drawn {
        long minute;
        long limit;
        long left;
        boolean exhausted;
    }

    private final RequestCountTable table;
    private final InstantSource clock;
    private final Map<Project, Drawn> drawn = new ConcurrentHashMap<>();

    SharedRate(RequestCountTable table, InstantSource clock) {
        this.table = table;
        this.clock = clock;
    }

    void admit(Project project, Plan plan) {
        long limit = plan.limit(Plan.Limit.REQUESTS_PER_MINUTE);
        if (limit == Long.MAX_VALUE) {
            return;
        }
        Drawn own = drawn.computeIfAbsent(project, _ -> new Drawn());
        synchronized (own) {
            long now = clock.millis();
            if (own.minute != now / MINUTE || own.limit != limit) {
                own.minute = now / MINUTE;
                own.limit = limit;
                own.left = 0;
                own.exhausted = false;
            }
            if (own.left == 0 && !own.exhausted) {
                own.left = table.take(project, own.minute, Math.max(1, limit / SHARES), limit);
                own.exhausted = own.left == 0;
            }
            if (own.exhausted) {
                throw Throttle.tooMany(limit, plan, now);
            }
            own.left--;
        }
    }
}
