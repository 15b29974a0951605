package dev.glovebox.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Locale;

/** One measure beside its peer, and the target for the ratio of their medians. */
final class Row {
    static final String MILLIS = "ms";

    final Samples ours = new Samples();
    final Samples theirs = new Samples();
    final String measure;
    final double target;
    private final String peer;
    private final String unit;
    private String pool = "not used";

    Row(String measure, String peer, String unit, double target) {
        this.measure = measure;
        this.peer = peer;
        this.unit = unit;
        this.target = target;
    }

    /** Takes turns, so that both meet the same noise. Each work adds its own sample. */
    Row inTurns(int warmUps, int rounds, Samples.Work glovebox, Samples.Work other) throws Exception {
        for (int round = -warmUps; round < rounds; round++) {
            if (round == 0) {
                ours.clear();
                theirs.clear();
            }
            glovebox.run();
            other.run();
        }
        return this;
    }

    Row fromThePool(long hits, long requests) {
        pool = "%s (%d of %d came from it)"
                .formatted(hits == requests ? "warm" : hits == 0 ? "cold" : "drained", hits, requests);
        return this;
    }

    /** Then more is better. */
    boolean isRate() {
        return unit.endsWith("/s");
    }

    double ratio() {
        return ours.percentile(50) / theirs.percentile(50);
    }

    boolean isMet() {
        return isRate() ? ratio() >= target : ratio() <= target;
    }

    ObjectNode json() {
        return Api.JSON
                .createObjectNode()
                .put("measure", measure)
                .put("peer", peer)
                .put("unit", unit)
                .put("pool", pool)
                .put("samples", ours.count())
                .put("median", ours.percentile(50))
                .put("p99", tail(ours))
                .put("peerMedian", theirs.percentile(50))
                .put("peerP99", tail(theirs))
                .put("ratio", ratio())
                .put(isRate() ? "atLeast" : "atMost", target)
                .put("met", isMet());
    }

    String text() {
        return String.format(
                Locale.ROOT,
                "%s%s  ratio %.3f, target at %s %s: %s. Samples: %d. Pool: %s%n",
                line(measure, ours),
                line("  peer: " + peer, theirs),
                ratio(),
                isRate() ? "least" : "most",
                target,
                isMet() ? "met" : "MISSED",
                ours.count(),
                pool);
    }

    private String line(String name, Samples samples) {
        return String.format(
                Locale.ROOT, "%-58s median %9.2f  p99 %9.2f  %s%n", name, samples.percentile(50), tail(samples), unit);
    }

    private double tail(Samples samples) {
        return samples.percentile(isRate() ? 1 : 99);
    }
}
