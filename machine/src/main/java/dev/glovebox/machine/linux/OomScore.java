package dev.glovebox.machine.linux;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;

/**
 * The order in which the kernel kills for memory. It adds each process's part of all memory, in thousandths, to these.
 * No process but the largest holder's has more than half, so a distance of 500 is enough.
 */
public enum OomScore {
    /** The helper, and the server, which inherits it. */
    GLOVEBOX(0),
    GUEST(500),
    /** A guest of the project that holds the most memory. */
    FIRST_GUEST(1000);

    private final int adjustment;

    OomScore(int adjustment) {
        this.adjustment = adjustment;
    }

    public int adjustment() {
        return adjustment;
    }

    /** Kubernetes starts a container at up to 1000. A score that is lower already is the operator's choice. */
    public static void protectThisProcess() throws IOException {
        int self = (int) ProcessHandle.current().pid();
        if (read(self) > GLOVEBOX.adjustment) {
            GLOVEBOX.applyTo(List.of(self));
        }
    }

    /** For processes that inherit from each other, so that the oldest and the youngest stand for all. */
    public void applyTo(List<Integer> processes) throws IOException {
        if (processes.isEmpty()
                || (read(processes.getFirst()) == adjustment && read(processes.getLast()) == adjustment)) {
            return;
        }
        for (int process : processes) {
            try {
                write(process);
            } catch (IOException _) {
                // It has ended, or a container without CAP_SYS_RESOURCE has a higher floor.
            }
        }
    }

    private void write(int process) throws IOException {
        Files.writeString(file(process), Integer.toString(adjustment), StandardOpenOption.WRITE);
    }

    private static int read(int process) throws IOException {
        return Integer.parseInt(Files.readAllLines(file(process)).getFirst());
    }

    private static Path file(int process) {
        return Path.of("/proc/" + process + "/oom_score_adj");
    }
}
