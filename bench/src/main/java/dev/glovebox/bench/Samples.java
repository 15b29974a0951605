package dev.glovebox.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The times of one measure, in milliseconds. */
final class Samples {
    interface Work {
        void run() throws IOException, InterruptedException;
    }

    private final List<Double> millis = new ArrayList<>();

    void time(Work work) throws IOException, InterruptedException {
        long start = System.nanoTime();
        work.run();
        millis.add((System.nanoTime() - start) / 1e6);
    }

    int count() {
        return millis.size();
    }

    /** By nearest rank, with nothing trimmed. */
    double percentile(int percent) {
        return millis.stream().sorted().toList().get(Math.ceilDiv(millis.size() * percent, 100) - 1);
    }
}
