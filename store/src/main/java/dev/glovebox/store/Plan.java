package dev.glovebox.store;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What the operator allows a project. It is stored as JSON. A limit that is absent does not apply. */
public record Plan(String name, Map<Limit, Long> limits) {
    public static final Plan NONE = new Plan("none", Map.of());

    /** As Vercel documents its own. */
    public static final List<Plan> PRESETS = List.of(
            NONE,
            new Plan(
                    "hobby",
                    Map.of(
                            Limit.SANDBOXES,
                            10L,
                            Limit.VCPUS,
                            4L,
                            Limit.SESSION,
                            Duration.ofMinutes(45).toMillis(),
                            Limit.REQUESTS_PER_MINUTE,
                            1000L,
                            Limit.STORAGE,
                            15L << 30,
                            Limit.MONTHLY_CPU,
                            Duration.ofHours(5).toMillis(),
                            Limit.MONTHLY_MEMORY_GB_HOURS,
                            420L,
                            Limit.MONTHLY_CREATIONS,
                            5000L,
                            Limit.MONTHLY_TRANSFER,
                            20L << 30)),
            paid("pro", 8, 10_000),
            paid("enterprise", 32, 100_000));

    public enum Unit {
        COUNT,
        MILLISECONDS,
        BYTES
    }

    public enum Limit {
        SANDBOXES(Unit.COUNT),
        VCPUS(Unit.COUNT),
        SESSION(Unit.MILLISECONDS),
        REQUESTS_PER_MINUTE(Unit.COUNT),
        STORAGE(Unit.BYTES),
        MONTHLY_CPU(Unit.MILLISECONDS),
        MONTHLY_MEMORY_GB_HOURS(Unit.COUNT),
        MONTHLY_CREATIONS(Unit.COUNT),
        MONTHLY_TRANSFER(Unit.BYTES);

        private final Unit unit;

        Limit(Unit unit) {
            this.unit = unit;
        }

        public Unit unit() {
            return unit;
        }

        public String label() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    public long limit(Limit limit) {
        return limits.getOrDefault(limit, Long.MAX_VALUE);
    }

    private static Plan paid(String name, long vcpus, long requests) {
        return new Plan(
                name,
                Map.of(
                        Limit.SANDBOXES,
                        10_000L,
                        Limit.VCPUS,
                        vcpus,
                        Limit.SESSION,
                        Duration.ofDays(1).toMillis(),
                        Limit.REQUESTS_PER_MINUTE,
                        requests));
    }
}
