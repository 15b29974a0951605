package dev.glovebox.bench;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Locale;

/** One measure beside its peer, and the most that it may take of the peer's time. */
record Row(String measure, Samples ours, String peer, Samples theirs, double target) {
    Row(String measure, String peer, double target) {
        this(measure, new Samples(), peer, new Samples(), target);
    }

    Row(String measure, Samples theirs, String peer, double target) {
        this(measure, new Samples(), peer, theirs, target);
    }

    double ratio() {
        return ours.percentile(50) / theirs.percentile(50);
    }

    boolean isMet() {
        return ratio() <= target;
    }

    ObjectNode json() {
        return JsonNodeFactory.instance
                .objectNode()
                .put("measure", measure)
                .put("peer", peer)
                .put("rounds", ours.count())
                .put("medianMs", ours.percentile(50))
                .put("p99Ms", ours.percentile(99))
                .put("peerMedianMs", theirs.percentile(50))
                .put("peerP99Ms", theirs.percentile(99))
                .put("ratio", ratio())
                .put("target", target);
    }

    String text() {
        return String.format(
                Locale.ROOT,
                "%-52s %6.0f ms %6.0f ms%n%-52s %6.0f ms %6.0f ms%nratio %.2f over %d rounds, target at most %.1f: %s%n",
                measure,
                ours.percentile(50),
                ours.percentile(99),
                peer,
                theirs.percentile(50),
                theirs.percentile(99),
                ratio(),
                ours.count(),
                target,
                isMet() ? "met" : "MISSED");
    }
}
