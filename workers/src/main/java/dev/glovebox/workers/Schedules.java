package dev.glovebox.workers;

import static java.util.Objects.requireNonNull;

import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Run;
import dev.glovebox.store.StateTable;
import dev.glovebox.store.Worker;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Presses automations' buttons at set times. A press happens at most once, and those missed while the server was down become one. */
public final class Schedules {
    private static final Duration SHORTEST = Duration.ofSeconds(1);
    private static final Duration LONGEST = Duration.ofDays(366);
    private static final Duration AFTER_OUR_FAULT = Duration.ofSeconds(15);
    private static final int MAX_INPUT_CHARACTERS = 64 * 1024;

    /** It has an interval, or else five cron fields and the zone in which they are read. */
    public record Schedule(
            String key,
            @Nullable Long intervalMs,
            @Nullable String cron,
            String timeZone,
            JsonNode input,
            Instant nextRunAt) {}

    private record Press(Schedule due, Schedule next) {}

    private final Platform platform;
    private final States states;
    private final Registry registry;
    private final Runs runs;

    Schedules(Platform platform, Registry registry, Runs runs) {
        this.platform = platform;
        this.states = platform.states();
        this.registry = registry;
        this.runs = runs;
    }

    public List<Schedule> list(Worker worker) {
        return states.names(worker, StateTable.Kind.SCHEDULE).stream()
                .flatMap(name -> states.find(key(worker, name), Schedule.class).stream())
                .toList();
    }

    public Schedule set(
            Worker worker,
            Capability.Automation automation,
            @Nullable Long intervalMs,
            @Nullable String cron,
            String timeZone,
            ObjectNode input) {
        if (intervalMs != null && (intervalMs < SHORTEST.toMillis() || intervalMs > LONGEST.toMillis())) {
            throw ApiException.badRequest("the interval must be from a second to a year");
        }
        if (input.toString().length() > MAX_INPUT_CHARACTERS) {
            throw ApiException.badRequest(
                    "a schedule's input may have at most " + MAX_INPUT_CHARACTERS + " characters");
        }
        input.putIfAbsent("actionType", TextNode.valueOf("schedule"));
        try {
            return advance(
                    worker,
                    new Schedule(
                            automation.slug(),
                            intervalMs,
                            cron,
                            ZoneId.of(timeZone).getId(),
                            input,
                            platform.now()));
        } catch (IllegalArgumentException | DateTimeException e) {
            throw ApiException.badRequest(
                    "cannot use this schedule: " + Json.brief(String.valueOf(e.getMessage()), 300));
        }
    }

    public void remove(Worker worker, String slug) {
        if (!states.delete(key(worker, slug))) {
            throw new ApiException(ErrorCode.NOT_FOUND, "'" + Json.brief(slug, 200) + "' has no schedule");
        }
    }

    /** The scheduler's step. A press is counted first, and put back if nothing of the worker ran. */
    void step(Worker worker, String slug) throws IOException, InterruptedException {
        Press press = platform.database()
                .inTransaction(
                        Lock.worker(worker.id()),
                        () -> states.find(key(worker, slug), Schedule.class)
                                .filter(schedule -> !schedule.nextRunAt().isAfter(platform.now()))
                                .map(schedule -> new Press(schedule, advance(worker, schedule))))
                .orElse(null);
        if (press != null && !run(worker, press.due())) {
            platform.database()
                    .atomically(
                            Lock.worker(worker.id()),
                            () -> states.find(key(worker, slug), Schedule.class)
                                    .filter(press.next()::equals)
                                    .ifPresent(_ -> states.put(
                                            key(worker, slug),
                                            press.due(),
                                            platform.now().plus(AFTER_OUR_FAULT))));
        }
    }

    /** Returns false if there was no room for it. */
    private boolean run(Worker worker, Schedule due) throws IOException, InterruptedException {
        Deployment deployment = registry.serving(worker.id()).orElseThrow();
        Capability.Automation automation = registry.active(deployment, Capability.Automation.class, due.key())
                .orElse(null);
        if (automation == null) {
            return true;
        }
        try (Outcome outcome = runs.run(
                new Runs.Call(deployment, Run.Kind.AUTOMATION, automation, due.input(), Caller.SERVER, null),
                Runs.QUEUE_PATIENCE,
                UnaryOperator.identity())) {
            return outcome.failure() == null || outcome.failure().code() != Failure.Code.UNAVAILABLE;
        } catch (ApiException e) {
            if (e.code() != ErrorCode.RATE_LIMITED) {
                throw e;
            }
            return false;
        }
    }

    private Schedule advance(Worker worker, Schedule schedule) {
        Instant now = platform.now();
        Long interval = schedule.intervalMs();
        Instant next = interval != null
                ? now.plusMillis(
                        interval - Duration.between(schedule.nextRunAt(), now).toMillis() % interval)
                : ExecutionTime.forCron(new CronParser(CronDefinitionBuilder.instanceDefinitionFor(CronType.UNIX))
                                .parse(requireNonNull(schedule.cron())))
                        .nextExecution(now.atZone(ZoneId.of(schedule.timeZone())))
                        .orElseThrow(() -> new IllegalArgumentException("that time never comes"))
                        .toInstant();
        Schedule advanced = new Schedule(
                schedule.key(),
                interval,
                schedule.cron(),
                schedule.timeZone(),
                schedule.input(),
                next.truncatedTo(ChronoUnit.MILLIS));
        states.put(key(worker, schedule.key()), advanced, advanced.nextRunAt());
        return advanced;
    }

    private static StateTable.Key key(Worker worker, String slug) {
        return States.key(worker, StateTable.Kind.SCHEDULE, slug);
    }
}
