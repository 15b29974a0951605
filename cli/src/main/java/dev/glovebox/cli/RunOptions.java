package dev.glovebox.cli;

import dev.glovebox.workers.Capability;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of a call to a worker. */
final class RunOptions {
    @Option(
            names = {"-d", "--data"},
            paramLabel = "JSON",
            description = "The input; @FILE or - to read it. Default: {}.")
    @Nullable
    String data;

    @Option(names = "--user", paramLabel = "USER", description = "Run it for this end user, with their tokens.")
    @Nullable
    String user;

    @Option(names = "--timeout", paramLabel = "DURATION", description = "Less than the worker's own limit.")
    @Nullable
    Duration timeout;

    int run(Api api, String worker, String key) throws IOException, InterruptedException {
        return api.run(
                Api.path("/v1/workers/{}/capabilities/{}/run", worker, Capability.slug(key)),
                Api.object()
                        .put("user", user)
                        .put("timeout", timeout == null ? null : timeout.toMillis())
                        .set("input", JsonInput.read("--data", data)));
    }
}
