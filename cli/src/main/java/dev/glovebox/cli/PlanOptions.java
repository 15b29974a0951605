package dev.glovebox.cli;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.DataSize;
import dev.glovebox.store.Plan;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that set a project's plan. */
final class PlanOptions {
    @Option(
            names = "--plan",
            paramLabel = "NAME",
            description = "hobby, pro, enterprise or none, in place of all its limits.")
    @Nullable
    String name;

    @Option(
            names = "--limit",
            paramLabel = "NAME=VALUE",
            description = {
                "Change one limit, or lift it with none. Repeatable.",
                "sandboxes, vcpus, session, requests-per-minute, storage, monthly-cpu, monthly-memory-gb-hours, monthly-creations, monthly-transfer."
            })
    final Map<String, String> limits = new LinkedHashMap<>();

    /** @param limits with -1 for one that is lifted */
    record Change(@Nullable Plan preset, Map<Plan.Limit, Long> limits) {
        Plan applyTo(Plan before) {
            Plan base = requireNonNullElse(preset, before);
            Map<Plan.Limit, Long> next = new TreeMap<>(base.limits());
            next.putAll(limits);
            next.values().removeIf(amount -> amount < 0);
            return new Plan(base.name().equals(Plan.NONE.name()) && !next.isEmpty() ? "custom" : base.name(), next);
        }
    }

    boolean isGiven() {
        return name != null || !limits.isEmpty();
    }

    Change change() {
        Map<Plan.Limit, Long> parsed = new TreeMap<>();
        limits.forEach((label, text) -> {
            Plan.Limit limit = Stream.of(Plan.Limit.values())
                    .filter(each -> each.label().equals(SettingsFile.normal(label)))
                    .findFirst()
                    .orElseThrow(() -> new IllegalArgumentException("there is no limit '" + label + "'; the limits are "
                            + Stream.of(Plan.Limit.values())
                                    .map(Plan.Limit::label)
                                    .collect(Collectors.joining(", "))));
            parsed.put(limit, text.equalsIgnoreCase("none") ? -1 : amount(limit, text));
        });
        return new Change(
                name == null
                        ? null
                        : Plan.PRESETS.stream()
                                .filter(plan -> plan.name().equalsIgnoreCase(name))
                                .findFirst()
                                .orElseThrow(() ->
                                        new IllegalArgumentException("--plan must be hobby, pro, enterprise or none")),
                parsed);
    }

    private static long amount(Plan.Limit limit, String text) {
        return switch (limit.unit()) {
            case MILLISECONDS -> Durations.parse(text).toMillis();
            case BYTES -> DataSize.parse(text).bytes();
            case COUNT -> {
                if (!text.matches("\\d{1,15}")) {
                    throw new IllegalArgumentException(limit.label() + " must be a whole number, or none");
                }
                yield Long.parseLong(text);
            }
        };
    }
}
