package dev.glovebox.bench;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A tool call, each in a sandbox of its own. */
final class WorkerBench {
    private static final int WARM_UPS = 10;
    private static final int ROUNDS = 40;
    /** TypeScript that is JavaScript too, so that the peer needs no compiler. */
    private static final String SOURCE = """
            export const greet = {
              description: 'Greet someone by name.',
              inputSchema: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
              execute: ({ name = '' }) => ({ greeting: `Hello, ${name}!` }),
            };
            """;

    private static final String CALLER = """
            import { greet } from './worker.mjs';
            console.log(JSON.stringify(await greet.execute({ name: 'you' })));
            """;

    private WorkerBench() {}

    static List<Row> run(Lab lab) throws Exception {
        BareRunsc peer = lab.peer();
        Files.writeString(peer.work().resolve("worker.mjs"), SOURCE);
        Files.writeString(peer.work().resolve("call.mjs"), CALLER);
        Samples.Work bare = peer.program(true, "node", "call.mjs");
        try (Server server = lab.serve()) {
            Api api = server.api();
            Samples.Work call = deploy(lab, api);
            call.run();
            api.awaitPool();
            long hits = api.poolHits();
            Row row = new Row("worker tool call, warm pool", "the same worker under bare runsc run", Row.MILLIS, 0.1);
            row.inTurns(
                    WARM_UPS,
                    ROUNDS,
                    () -> {
                        row.ours.time(call);
                        api.awaitPool();
                    },
                    () -> {
                        row.theirs.time(bare);
                        Lab.settle();
                    });
            return List.of(row.fromThePool(api.poolHits() - hits, WARM_UPS + ROUNDS));
        }
    }

    /** Returns a call of its tool. */
    static Samples.Work deploy(Lab lab, Api api) throws IOException, InterruptedException {
        Path directory = lab.newDirectory();
        Files.writeString(Files.createDirectory(directory.resolve("src")).resolve("index.ts"), SOURCE);
        Path tar = directory.resolve("source.tar");
        Lab.run("tar", "-C", directory, "-cf", tar, "src");
        api.upload("/v1/workers/greeter/deploy", tar);
        return () -> {
            JsonNode reply = api.call(
                    "POST", "/v1/workers/greeter/capabilities/greet/run", Map.of("input", Map.of("name", "you")));
            if (!reply.findPath("greeting").asText().equals("Hello, you!")) {
                throw new IOException("the worker gave " + reply);
            }
        };
    }
}
