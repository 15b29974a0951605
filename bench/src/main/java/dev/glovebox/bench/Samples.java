package dev.glovebox.bench;

import java.util.ArrayList;
import java.util.List;

/** The readings of one measure. */
final class Samples {
    interface Work {
        void run() throws Exception;
    }

    private final List<Double> values = new ArrayList<>();

    synchronized void add(double value) {
        values.add(value);
    }

    /** In milliseconds. */
    void time(Work work) throws Exception {
        add(millis(work));
    }

    /** The amount that the work gets through in a second. */
    void rate(double amount, Work work) throws Exception {
        add(amount * 1000 / millis(work));
    }

    synchronized void clear() {
        values.clear();
    }

    synchronized int count() {
        return values.size();
    }

    /** By nearest rank, with nothing trimmed. */
    synchronized double percentile(int percent) {
        return values.stream().sorted().toList().get(Math.ceilDiv(values.size() * percent, 100) - 1);
    }

    private static double millis(Work work) throws Exception {
        long start = System.nanoTime();
        work.run();
        return (System.nanoTime() - start) / 1e6;
    }
}
