package dev.glovebox.client;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Gives up on a connection that has been silent for far longer than the server ever is. */
final class Silence {
    private static final int SECONDS = 60;

    private final Runnable giveUp;
    private CompletableFuture<Boolean> timer = new CompletableFuture<>();

    Silence(Runnable giveUp) {
        this.giveUp = giveUp;
    }

    synchronized void begin() {
        end();
        timer = new CompletableFuture<Boolean>().completeOnTimeout(true, SECONDS, TimeUnit.SECONDS);
        var unused = timer.thenAccept(expired -> {
            if (expired) {
                giveUp.run();
            }
        });
    }

    synchronized void end() {
        timer.complete(false);
    }
}
