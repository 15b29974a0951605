package dev.glovebox.server;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.MemoryBudget;
import dev.glovebox.store.Plan;
import dev.glovebox.store.Project;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;

/** Keeps one project's requests from taking the whole server. */
final class Throttle {
    static final int REQUESTS_PER_MINUTE = 100_000;
    static final int IN_PROGRESS = 1024;

    private static final class Usage {
        long minute;
        int requests;
        int inProgress;
    }

    private final MemoryBudget budget;
    private final InstantSource clock;
    private final Map<Project, Usage> usages = new HashMap<>();

    Throttle(MemoryBudget budget, InstantSource clock) {
        this.budget = budget;
        this.clock = clock;
    }

    synchronized Permit admit(Project project, Plan plan) {
        Usage usage = usages.computeIfAbsent(project, _ -> new Usage());
        long minute = clock.millis() / 60_000;

        if (usage.minute != minute) {
            usage.minute = minute;
            usage.requests = 0;
        }
        long allowed = Math.min(REQUESTS_PER_MINUTE, plan.limit(Plan.Limit.REQUESTS_PER_MINUTE));
        if (usage.requests >= allowed) {
            throw tooMany(allowed, plan, clock.millis());
        }
        // Webhooks' senders need no token, and get less.
        int most = project.isAnnex() ? IN_PROGRESS / 4 : IN_PROGRESS;
        if (usage.inProgress >= most) {
            throw new ApiException(
                    ErrorCode.RATE_LIMITED, "a project may have at most " + most + " requests in progress at once");
        }
        Permit permit = new Permit(
                budget,
                project,
                project.isAnnex() ? MemoryBudget.Use.VISITORS : MemoryBudget.Use.REQUESTS,
                () -> release(usage));
        usage.requests++;
        usage.inProgress++;
        return permit;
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

    synchronized boolean isIdle() {
        return usages.values().stream().allMatch(usage -> usage.inProgress == 0);
    }

    private synchronized void release(Usage usage) {
        usage.inProgress--;
    }
}
