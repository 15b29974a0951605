package dev.glovebox.sandboxes;

import dev.glovebox.machine.GuestUsage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;

/** A session's recent use of CPU and memory, for charts. It is kept in memory alone. */
public final class Load {
    private static final Duration SPACING = Duration.ofSeconds(5);
    /** Over less, a rate would be noise. */
    private static final int LEAST_GAP_MILLIS = 1000;

    private static final int KEPT = 180;

    /** @param cpuMillis since the guest started, with what its runtime took */
    public record Sample(long time, long cpuMillis, long memoryBytes) {
        static Sample of(GuestUsage used, Instant now) {
            return new Sample(now.toEpochMilli(), used.cpuMillis(), used.memoryBytes());
        }
    }

    private final Deque<Sample> samples = new ArrayDeque<>();

    synchronized void add(Sample sample) {
        if (samples.isEmpty() || sample.time() - samples.getLast().time() >= SPACING.toMillis()) {
            samples.add(sample);
        }
        if (samples.size() > KEPT) {
            samples.remove();
        }
    }

    synchronized List<Sample> upTo(Sample latest) {
        return Stream.concat(
                        samples.stream().filter(sample -> sample.time() < latest.time() - LEAST_GAP_MILLIS),
                        Stream.of(latest))
                .toList();
    }
}
