package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "schedule",
        description = "Run automations at set times.",
        footer = {
            "",
            "Example:",
            "  glovebox workers schedule set reports send --cron '0 9 * * 1-5' --time-zone Europe/Paris"
        })
final class ScheduleCommand {
    @Command(name = "set", description = "Give one a schedule, in place of any that it had.")
    void set(
            @Mixin Api api,
            @Mixin Part automation,
            @Option(names = "--every", paramLabel = "DURATION", description = "Such as 15m.") @Nullable Duration every,
            @Option(names = "--cron", paramLabel = "FIELDS", description = "Minute, hour, day, month and weekday.")
                    @Nullable
                    String cron,
            @Option(names = "--time-zone", paramLabel = "ZONE", description = "For --cron. Default: UTC.") @Nullable
                    String zone,
            @Option(
                            names = {"-d", "--data"},
                            paramLabel = "JSON",
                            description = "Its event.")
                    @Nullable
                    String data)
            throws IOException, InterruptedException {
        if ((every == null) == (cron == null)) {
            throw new IllegalArgumentException("give one of --every and --cron");
        }
        JsonNode schedule = api.send(
                        "PUT",
                        automation.path("schedules", ""),
                        Api.object()
                                .put("intervalMs", every == null ? null : every.toMillis())
                                .put("cron", cron)
                                .put("timeZone", zone)
                                .set("input", JsonInput.read("--data", data)))
                .path("schedule");
        api.report(schedule, "it next runs at " + schedule.path("nextRunAt").asText());
    }

    @Command(name = "list", aliases = "ls", description = "List a worker's.")
    void list(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        api.table(
                api.get(Api.path("/v1/workers/{}/schedules", name)).path("schedules"),
                "no schedules",
                "key",
                "every ms=/intervalMs",
                "cron",
                "zone=/timeZone",
                "next=/nextRunAt");
    }

    @Command(name = "remove", aliases = "rm", description = "Take one off its schedule.")
    void remove(@Mixin Api api, @Mixin Part automation) throws IOException, InterruptedException {
        api.report(api.send("DELETE", automation.path("schedules", ""), null), automation.key + " has no schedule");
    }
}
