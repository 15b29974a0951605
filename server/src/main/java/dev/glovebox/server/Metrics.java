package dev.glovebox.server;

import dev.glovebox.sandboxes.MemoryBudget;
import dev.glovebox.sandboxes.Meter;
import dev.glovebox.sandboxes.Pool;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.NodeTable;
import dev.glovebox.store.Project;
import dev.glovebox.store.Usage;
import io.javalin.http.HandlerType;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prometheus metrics: a project's own, and for an operator every project's and the server's. */
final class Metrics {
    private record Counted(String name, String help, ToDoubleFunction<Usage> amount) {}

    private static final List<Counted> COUNTERS = List.of(
            new Counted("active_cpu_seconds", "CPU time that sandboxes used.", usage -> usage.activeCpuHours() * 3600),
            new Counted("vcpu_seconds", "Wall time, multiplied by vCPUs.", usage -> usage.vcpuHours() * 3600),
            new Counted(
                    "memory_byte_seconds",
                    "Wall time, multiplied by provisioned memory.",
                    usage -> usage.memoryGbHours() * 3600 * Usage.GIGABYTE),
            new Counted("sessions", "Sessions that were started.", Usage::creations),
            new Counted("ingress_bytes", "Bytes into sandboxes.", Usage::ingressBytes),
            new Counted("egress_bytes", "Bytes out of sandboxes.", Usage::egressBytes));

    private final Meter meter;
    private final Pool pool;
    private final MemoryBudget memory;
    private final Fleet fleet;
    private final Histogram requests = Histogram.builder()
            .name("glovebox_http_request_duration_seconds")
            .help("Requests to the API.")
            .labelNames("method", "route", "status")
            .classicOnly()
            .withoutExemplars()
            .build();

    Metrics(Meter meter, Pool pool, MemoryBudget memory, Fleet fleet) {
        this.memory = memory;
        this.fleet = fleet;
        this.pool = pool;
        this.meter = meter;
    }

    void register(Router router) {
        router.add(
                HandlerType.GET,
                "/metrics",
                Set.of(Scope.READ, Scope.OPERATOR),
                call -> PrometheusTextFormatWriter.create()
                        .write(
                                call.stream(PrometheusTextFormatWriter.CONTENT_TYPE),
                                new MetricSnapshots(collect(call.projectOrAll()))));
    }

    void observe(String method, String route, int status, double seconds) {
        requests.labelValues(method, route, Integer.toString(status)).observe(seconds);
    }

    /** @param only null for all */
    private List<MetricSnapshot> collect(@Nullable Project only) {
        List<Usage> totals = meter.totals(only);
        List<MetricSnapshot> all = new ArrayList<>();
        for (Counted counted : COUNTERS) {
            CounterSnapshot.Builder counter =
                    CounterSnapshot.builder().name("glovebox_" + counted.name()).help(counted.help());
            totals.forEach(usage -> counter.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                    .labels(labels(usage.project()))
                    .value(counted.amount().applyAsDouble(usage))
                    .build()));
            all.add(counter.build());
        }
        all.add(gauge(
                "sandboxes_running",
                "Sessions that have not ended.",
                (only == null ? totals.stream().map(Usage::project) : Stream.of(only))
                        .collect(Collectors.toMap(Metrics::labels, meter::running))));
        if (only == null) {
            Runtime runtime = Runtime.getRuntime();
            all.add(requests.collect());
            all.addAll(describe(pool.figures()));
            all.addAll(fleet.isAlone() ? List.of() : describe(fleet));
            all.add(gauge(
                    "heap_bytes",
                    "The server's heap.",
                    Map.of(
                            Labels.of("part", "used"),
                            runtime.totalMemory() - runtime.freeMemory(),
                            Labels.of("part", "limit"),
                            runtime.maxMemory())));
            all.add(gauge(
                    "memory_budget_bytes",
                    "The server's memory for its tenants' work.",
                    Map.of(Labels.of("part", "used"), memory.used(), Labels.of("part", "limit"), memory.size())));
        }
        return all;
    }

    private static List<MetricSnapshot> describe(Pool.Figures figures) {
        CounterSnapshot.Builder counter = CounterSnapshot.builder()
                .name("glovebox_pool_requests")
                .help("New sandboxes that the pool could have served.");
        Map.of("hit", figures.hits(), "miss", figures.misses())
                .forEach((outcome, count) -> counter.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                        .labels(Labels.of("outcome", outcome))
                        .value(count.doubleValue())
                        .build()));
        return List.of(
                counter.build(),
                gauge(
                        "pool_sandboxes",
                        "Booted sandboxes that wait for an owner.",
                        Map.of(
                                Labels.of("state", "ready"),
                                figures.ready(),
                                Labels.of("state", "missing"),
                                figures.missing())));
    }

    private static List<MetricSnapshot> describe(Fleet fleet) {
        NodeTable.Offer offer = fleet.offer();
        return List.of(
                gauge(
                        "database_restored",
                        "1 while the bucket is ahead of the database, and nothing in it is deleted.",
                        Map.of(Labels.EMPTY, fleet.restoredDatabase().isPresent() ? 1 : 0)),
                gauge("node_sandboxes", "Sessions on this node.", Map.of(Labels.EMPTY, offer.guests())),
                gauge("node_room", "About how many more this node would admit.", Map.of(Labels.EMPTY, offer.room())),
                gauge(
                        "node_utilization",
                        "Its sessions, as a share of those and its room.",
                        Map.of(Labels.EMPTY, offer.utilization())));
    }

    private static MetricSnapshot gauge(String name, String help, Map<Labels, ? extends Number> values) {
        GaugeSnapshot.Builder gauge =
                GaugeSnapshot.builder().name("glovebox_" + name).help(help);
        values.forEach((labels, value) -> gauge.dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                .labels(labels)
                .value(value.doubleValue())
                .build()));
        return gauge.build();
    }

    private static Labels labels(Project project) {
        return Labels.of("team", project.team(), "project", project.name());
    }
}
