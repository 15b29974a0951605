package dev.glovebox.cli;

import dev.glovebox.workers.Capability;
import picocli.CommandLine.Parameters;

/** Names a part of a worker. */
final class Part {
    @Parameters(index = "0", paramLabel = "NAME", description = "The worker.")
    String worker = "";

    @Parameters(index = "1", paramLabel = "KEY")
    String key = "";

    String path(String collection, String rest) {
        return Api.path("/v1/workers/{}/{}/{}", worker, collection, Capability.slug(key)) + rest;
    }
}
