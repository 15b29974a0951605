package dev.glovebox.bench;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Run by scripts/bench, as root, in a network namespace with no uplink. */
public final class Bench {
    private interface Group {
        List<Row> run(Lab lab) throws Exception;
    }

    /** Together they take over half an hour, so they run only when named. */
    private static final List<String> LONG = List.of("crowd", "soak");

    private Bench() {}

    public static void main(String[] arguments) throws Exception {
        Map<String, Group> groups = new LinkedHashMap<>();
        groups.put("pool", StartBench::fromThePool);
        groups.put("boot", StartBench::withNoPool);
        groups.put("rate", StartBench::sustained);
        groups.put("burst", StartBench::burst);
        groups.put("exec", StartBench::inARunningSandbox);
        groups.put("worker", WorkerBench::run);
        groups.put("network", NetworkBench::run);
        groups.put("files", TransferBench::run);
        groups.put("idle", IdleBench::run);
        groups.put("history", HistoryBench::run);
        groups.put("storage", StorageBench::run);
        groups.put("memory", MemoryBench::run);
        groups.put("paused", IdleBench::paused);
        groups.put("ls", ListBench::run);
        groups.put("crowd", IdleBench::crowd);
        groups.put("soak", SoakBench::run);

        List<String> words = new ArrayList<>(List.of(arguments));
        Lab lab = new Lab(Path.of(words.removeFirst()));
        boolean json = words.remove("--json");
        boolean chart = words.remove("--chart");
        if (!groups.keySet().containsAll(words)) {
            System.err.println("usage: scripts/bench [--json | --chart] [GROUP…]; the groups are "
                    + String.join(", ", groups.keySet()));
            System.exit(2);
        }
        List<Row> rows = new ArrayList<>();
        for (String name : words.isEmpty()
                ? groups.keySet().stream()
                        .filter(group -> !LONG.contains(group))
                        .toList()
                : words) {
            List<Row> measured = requireNonNull(groups.get(name)).run(lab);
            measured.forEach(row -> (json || chart ? System.err : System.out).println(row.text()));
            rows.addAll(measured);
        }
        if (json) {
            System.out.println(
                    Api.JSON.writeValueAsString(rows.stream().map(Row::json).toList()));
        } else if (chart) {
            System.out.print(Chart.of(rows));
        }
        System.exit(rows.stream().allMatch(Row::isMet) ? 0 : 1);
    }
}
