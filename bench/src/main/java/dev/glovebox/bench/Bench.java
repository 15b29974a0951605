package dev.glovebox.bench;

import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.RemoteCommand;
import dev.glovebox.client.RemoteSandbox;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Run by scripts/bench, which starts the server and writes what this reads into a scratch directory. */
public final class Bench {
    private static final int WARM_UPS = 10;
    private static final int ROUNDS = 50;
    private static final double TARGET = 3;

    private Bench() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Path scratch = Path.of(arguments[0]);
        JsonMapper json = new JsonMapper();
        String token = Files.readString(scratch.resolve("token")).strip();
        GloveboxClient client = new GloveboxClient(URI.create(arguments[1]), token, null);
        BareRunsc peer = new BareRunsc(
                json.readTree(scratch.resolve("doctor.json").toFile())
                        .path("runsc")
                        .asText(),
                json.readTree(scratch.resolve("images.json").toFile())
                        .at("/0/built")
                        .asText(),
                scratch.resolve("peer"));

        measure(client, peer, WARM_UPS, new Samples(), new Samples());
        Row create = new Row("create + true", "bare runsc run of true", TARGET);
        measure(client, peer, ROUNDS, create.ours(), create.theirs());
        List<Row> rows = new ArrayList<>(List.of(create));
        rows.add(ListBench.run(client, scratch, Map.of("GLOVEBOX_URL", arguments[1], "GLOVEBOX_TOKEN", token)));
        rows.addAll(new StorageBench(arguments[1], token).run());
        if (List.of(arguments).contains("--json")) {
            System.out.println(
                    json.writeValueAsString(rows.stream().map(Row::json).toList()));
        } else {
            System.out.printf("%-52s %9s %9s%n", "On gVisor, over HTTP, in turns", "median", "p99");
            rows.forEach(row -> System.out.println(row.text()));
        }
        System.exit(rows.stream().allMatch(Row::isMet) ? 0 : 1);
    }

    /** Takes turns, so that both meet the same noise. */
    private static void measure(GloveboxClient client, BareRunsc peer, int rounds, Samples ours, Samples theirs)
            throws IOException, InterruptedException {
        for (int round = 0; round < rounds; round++) {
            List<RemoteSandbox> created = new ArrayList<>();
            ours.time(() -> {
                created.add(client.createEphemeral(null, Map.of()));
                RemoteCommand.Result result =
                        created.getFirst().start(List.of("true"), false, null).await(System.err, System.err);
                if (result.exitCode() != 0) {
                    throw new IOException("true gave " + result);
                }
            });
            created.getFirst().close();
            settle();
            theirs.time(peer::runTrue);
            settle();
        }
    }

    /** The kernel frees namespaces and disks in the background, which should not be charged to whoever comes next. */
    static void settle() throws InterruptedException {
        Thread.sleep(100);
    }
}
