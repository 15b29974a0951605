package dev.glovebox.server;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.Meter;
import dev.glovebox.store.Usage;
import io.javalin.http.HandlerType;
import java.time.DateTimeException;
import java.time.InstantSource;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What projects have used, and what that costs. */
final class UsageRoutes {
    private final Meter meter;
    private final Prices usual;
    private final InstantSource clock;

    UsageRoutes(Meter meter, Prices usual, InstantSource clock) {
        this.meter = meter;
        this.usual = usual;
        this.clock = clock;
    }

    void register(Router router) {
        router.add(HandlerType.GET, "/v1/usage", Set.of(Scope.READ, Scope.OPERATOR), this::report);
    }

    private void report(Call call) {
        LocalDate today = LocalDate.ofInstant(clock.instant(), ZoneOffset.UTC);
        LocalDate to = day(call, "to").orElse(today);
        LocalDate from = day(call, "from").orElse(to.withDayOfMonth(1));
        String by = call.query("by").orElse("project");
        if (!by.matches("project|tag|worker|day")) {
            throw ApiException.badRequest("by must be project, tag, worker or day");
        }
        if (from.isAfter(to)) {
            throw ApiException.badRequest("from cannot be after to");
        }
        Prices prices = prices(call);
        ObjectNode json = Wire.object().put("from", from.toString()).put("to", to.toString());
        Stream.of(Prices.Item.values())
                .forEach(item -> json.withObjectProperty("prices")
                        .put(item.label(), prices.amounts().get(item)));
        ArrayNode rows = json.putArray("usage");
        for (Usage usage :
                meter.usage(call.projectOrAll(), from, to, Usage.Grouping.valueOf(by.toUpperCase(Locale.ROOT)))) {
            ObjectNode row = rows.addObject()
                    .put("team", usage.project().team())
                    .put("project", usage.project().name());
            if (!by.equals("project")) {
                row.put(by, usage.group());
            }
            row.setAll(WorkerWire.of(usage).remove(List.of("project", "group")));
            row.put("cost", prices.cost(usage, usage.activeCpuHours()))
                    .put("wallClockCost", prices.cost(usage, usage.vcpuHours()));
        }
        call.reply(json);
    }

    private Prices prices(Call call) {
        Map<String, String> given = new HashMap<>();
        Stream.of(Prices.Item.values())
                .map(Prices.Item::label)
                .forEach(label -> call.query(label).ifPresent(price -> given.put(label, price)));
        try {
            return given.isEmpty() ? usual : Prices.parse(given);
        } catch (IllegalArgumentException e) {
            throw ApiException.badRequest(String.valueOf(e.getMessage()));
        }
    }

    private static Optional<LocalDate> day(Call call, String name) {
        try {
            return call.query(name).map(LocalDate::parse);
        } catch (DateTimeException e) {
            throw ApiException.badRequest(name + " must be a day, such as 2026-01-31");
        }
    }
}
