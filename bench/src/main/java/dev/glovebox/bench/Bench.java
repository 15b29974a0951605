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
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** Run by scripts/bench, which starts the server and writes what this reads into a scratch directory. */
public final class Bench {
    private static final int WARM_UPS = 10;
    private static final int ROUNDS = 50;
    private static final double TARGET = 3;

    private Bench() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Path scratch = Path.of(arguments[0]);
        JsonMapper json = new JsonMapper();
        GloveboxClient client = new GloveboxClient(
                URI.create(arguments[1]),
                Files.readString(scratch.resolve("token")).strip(),
                null);
        BareRunsc peer = new BareRunsc(
                json.readTree(scratch.resolve("doctor.json").toFile())
                        .path("runsc")
                        .asText(),
                json.readTree(scratch.resolve("images.json").toFile())
                        .at("/0/built")
                        .asText(),
                scratch.resolve("peer"));

        measure(client, peer, WARM_UPS, new Samples(), new Samples());
        Samples ours = new Samples();
        Samples theirs = new Samples();
        measure(client, peer, ROUNDS, ours, theirs);

        double ratio = ours.percentile(50) / theirs.percentile(50);
        if (List.of(arguments).contains("--json")) {
            System.out.println(json.writeValueAsString(List.of(new TreeMap<>(Map.of(
                    "measure",
                    "create + true",
                    "peer",
                    "bare runsc run of true",
                    "rounds",
                    ROUNDS,
                    "medianMs",
                    ours.percentile(50),
                    "p99Ms",
                    ours.percentile(99),
                    "peerMedianMs",
                    theirs.percentile(50),
                    "peerP99Ms",
                    theirs.percentile(99),
                    "ratio",
                    ratio,
                    "target",
                    TARGET)))));
        } else {
            System.out.printf(
                    Locale.ROOT,
                    """
                    %d rounds on gVisor, in turns     median       p99
                    create + true, over HTTP      %6.0f ms %6.0f ms
                    bare runsc run of true        %6.0f ms %6.0f ms
                    ratio %.2f, target at most %.0f: %s
                    """,
                    ROUNDS,
                    ours.percentile(50),
                    ours.percentile(99),
                    theirs.percentile(50),
                    theirs.percentile(99),
                    ratio,
                    TARGET,
                    ratio <= TARGET ? "met" : "MISSED");
        }
        System.exit(ratio <= TARGET ? 0 : 1);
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
    private static void settle() throws InterruptedException {
        Thread.sleep(100);
    }
}
