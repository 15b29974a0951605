package dev.glovebox.bench;

import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Starting from saved memory, beside doing the work again. */
final class MemoryBench {
    /** Builds a table for three seconds, and then answers on a socket. */
    private static final String LOADER = """
            import hashlib, socket, time
            table, until = [], time.monotonic() + 3
            while time.monotonic() < until:
                table.append(hashlib.pbkdf2_hmac('sha256', b'word', b'%d' % len(table), 50) * 10)
            server = socket.create_server(('127.0.0.1', 8000))
            while True:
                with server.accept()[0] as client:
                    client.send(b'%d\\n' % len(table))""";

    private static final String[] ASK = {
        "bash", "-c", "until read -r size </dev/tcp/127.0.0.1/8000; do sleep 0.01; done 2>/dev/null; ((size > 0))"
    };

    private MemoryBench() {}

    static List<Row> run(Lab lab) throws Exception {
        Row clone = new Row("live clone of a Python process that loads for 3 s", "starting it cold", Row.MILLIS, 0.2);
        try (Server server = lab.serve("--pool", 0)) {
            Api.Box source = load(server.api());
            clone.inTurns(
                    1,
                    5,
                    () -> StartBench.timed(
                                    clone.ours,
                                    () -> source.fork(Map.of("live", true)).run(ASK))
                            .delete(),
                    () -> StartBench.timed(clone.theirs, () -> load(server.api()))
                            .delete());
        }
        Row template =
                new Row("emulated microVM: create + true from a template", "the same, booting", Row.MILLIS, 0.25);
        try (Server restoring = lab.serve("--pool", 0, "--isolation", "qemu-emulated");
                Server booting = lab.serve("--pool", 0, "--isolation", "qemu-emulated", "--templates", 0)) {
            template.inTurns(
                    2,
                    5,
                    () -> StartBench.timed(
                                    template.ours,
                                    () -> restoring.api().create().run("true"))
                            .delete(),
                    () -> StartBench.timed(
                                    template.theirs,
                                    () -> booting.api().create().run("true"))
                            .delete());
        }
        return List.of(clone, template);
    }

    private static Api.Box load(Api api) throws IOException {
        Api.Box box = api.create();
        box.detach("python3", "-c", LOADER);
        return box.run(ASK);
    }
}
