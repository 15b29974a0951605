package dev.glovebox.sandboxes;

import dev.glovebox.machine.DataSize;
import dev.glovebox.store.Plan;
import dev.glovebox.store.Project;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.Usage;
import java.time.Duration;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.function.ToDoubleFunction;

/** Holds a project to its plan. It refuses only what has not begun, so no running sandbox is harmed. */
public final class Quotas {
    private final Node node;
    private final StoredBytes stored;
    private final DiskShares shares;

    Quotas(Node node, StoredBytes stored, DiskShares shares) {
        this.node = node;
        this.stored = stored;
        this.shares = shares;
    }

    public Plan plan(Project project) {
        return node.database().plans().of(project);
    }

    /** As much of it as one of the project's sessions may have. */
    public Duration cap(Project project, Duration wanted) {
        return Duration.ofMillis(
                Math.min(node.limits().cap(wanted).toMillis(), plan(project).limit(Plan.Limit.SESSION)));
    }

    public static String words(Plan.Limit limit, long amount) {
        return switch (limit.unit()) {
            case COUNT -> Long.toString(amount);
            case MILLISECONDS -> Limits.words(Duration.ofMillis(amount));
            case BYTES -> new DataSize(amount).toString();
        };
    }

    /** For the transaction that records a new session, so that two cannot take the last place. */
    void admit(Project owner, SandboxSettings settings) {
        Project project = owner.principal();
        Plan plan = plan(project);
        check(plan, Plan.Limit.VCPUS, settings::vcpus);
        check(plan, Plan.Limit.SESSION, settings::timeoutMillis);
        check(plan, Plan.Limit.SANDBOXES, () -> node.database().sessions().countUnfinished(project) + 1);
        checkAllowances(project, plan);
        node.memory().requireRoom(project, MemoryBudget.Use.SESSIONS, Networks.SESSION_BYTES);
    }

    /** For a pull or an import. */
    void admitDisk(Project project) {
        admitStorage(project, false);
        checkAllowances(project, plan(project));
    }

    /** It may have to count blocks, and so is not for a transaction. */
    void admitStorage(Project owner, boolean resume) {
        Project project = owner.principal();
        Plan plan = plan(project);
        check(plan, Plan.Limit.STORAGE, () -> {
            long atMost = node.database().usage().storedBytes(project);
            return atMost <= plan.limit(Plan.Limit.STORAGE) ? atMost : stored.of(project);
        });
        shares.admit(project, resume);
    }

    private void checkAllowances(Project project, Plan plan) {
        if (plan.limits().keySet().stream().anyMatch(limit -> limit.label().startsWith("monthly"))) {
            LocalDate today = LocalDate.ofInstant(node.clock().instant(), ZoneOffset.UTC);
            List<Usage> month =
                    node.database().usage().sum(project, today.withDayOfMonth(1), today, Usage.Grouping.PROJECT, 1);
            Map.<Plan.Limit, ToDoubleFunction<Usage>>of(
                            Plan.Limit.MONTHLY_CREATIONS,
                            Usage::creations,
                            Plan.Limit.MONTHLY_CPU,
                            used -> used.activeCpuHours() * Duration.ofHours(1).toMillis(),
                            Plan.Limit.MONTHLY_MEMORY_GB_HOURS,
                            Usage::memoryGbHours,
                            Plan.Limit.MONTHLY_TRANSFER,
                            used -> used.ingressBytes() + used.egressBytes())
                    .forEach((limit, amount) -> {
                        if (month.stream().mapToDouble(amount).sum() >= plan.limit(limit)) {
                            throw refusal(
                                    plan,
                                    limit,
                                    "that is used up until "
                                            + today.withDayOfMonth(1).plusMonths(1));
                        }
                    });
        }
    }

    void checkSession(Project project, Duration timeout) {
        Plan plan = plan(project);
        check(plan, Plan.Limit.SESSION, timeout::toMillis);
        // The session that is extended has been created already.
        Map<Plan.Limit, Long> others = new HashMap<>(plan.limits());
        others.remove(Plan.Limit.MONTHLY_CREATIONS);
        checkAllowances(project, new Plan(plan.name(), others));
    }

    private static void check(Plan plan, Plan.Limit limit, LongSupplier needed) {
        long amount = plan.limits().containsKey(limit) ? needed.getAsLong() : 0;
        if (amount > plan.limit(limit)) {
            throw refusal(plan, limit, "this needs " + words(limit, amount));
        }
    }

    private static ApiException refusal(Plan plan, Plan.Limit limit, String reason) {
        return new ApiException(
                ErrorCode.PLAN_LIMIT,
                "the project's plan (%s) limits %s to %s, and %s"
                        .formatted(plan.name(), limit.label(), words(limit, plan.limit(limit)), reason));
    }
}
