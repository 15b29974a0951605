package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "webhooks", description = "See a worker's webhooks, their queues and their dead letters.")
final class WebhooksCommand {
    private static final int MOST = 1000;

    /** Names a delivery. */
    static final class Delivery {
        @Parameters(index = "0", paramLabel = "NAME", description = "The worker.")
        String worker = "";

        @Parameters(index = "1", paramLabel = "ID", description = "As 'deliveries' shows it.")
        String id = "";

        String path() {
            return Api.path("/v1/workers/{}/deliveries/{}", worker, id);
        }
    }

    @Command(name = "list", aliases = "ls", description = "List them, with their secret URLs.")
    void list(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        print(api, api.get(Api.path("/v1/workers/{}/webhooks", name)).path("webhooks"));
    }

    @Command(name = "rotate", description = "Give one a new URL. The old one stops working.")
    void rotate(@Mixin Api api, @Mixin Part webhook) throws IOException, InterruptedException {
        print(
                api,
                List.of(api.send("POST", webhook.path("webhooks", "/rotate"), null)
                        .path("webhook")));
    }

    @Command(name = "deliveries", description = "List the newest thousand of the events that wait or are dead.")
    void deliveries(
            @Mixin Api api,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--dead", description = "Only the dead letters.") boolean dead)
            throws IOException, InterruptedException {
        api.table(
                api.all(Api.path("/v1/workers/{}/deliveries?limit=100&dead={}", name, dead), "deliveries", MOST),
                "none",
                "id",
                "webhook",
                "status",
                "attempts",
                "received=/receivedAt",
                "error");
    }

    @Command(name = "show", description = "Print an event as the worker gets it.")
    void show(@Mixin Api api, @Mixin Delivery delivery) throws IOException, InterruptedException {
        api.show(api.get(delivery.path()).path("event"));
    }

    @Command(name = "retry", description = "Put a dead letter back in the queue.")
    void retry(@Mixin Api api, @Mixin Delivery delivery) throws IOException, InterruptedException {
        api.report(api.send("POST", delivery.path() + "/retry", null), "queued " + delivery.id);
    }

    @Command(name = "discard", description = "Delete an event.")
    void discard(@Mixin Api api, @Mixin Delivery delivery) throws IOException, InterruptedException {
        api.report(api.send("DELETE", delivery.path(), null), "deleted " + delivery.id);
    }

    private static void print(Api api, Iterable<JsonNode> webhooks) {
        api.table(webhooks, "it has no webhooks", "key", "queued", "dead", "blocked", "url");
    }
}
