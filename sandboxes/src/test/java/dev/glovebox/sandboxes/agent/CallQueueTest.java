package dev.glovebox.sandboxes.agent;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class CallQueueTest {
    private static final Duration LONG = Duration.ofMinutes(1);

    private final CallQueue queue = new CallQueue();

    @Test
    void callsWaitWhileTheGuestAnswersAndFailTogetherWhenItDoesNot() throws IOException, InterruptedException {
        List<CallQueue.Turn> turns = new ArrayList<>();
        while (turns.size() < CallQueue.AT_ONCE) {
            turns.add(queue.await());
        }
        List<Future<CallQueue.Turn>> waiting = List.of(waiter(), waiter(), waiter());

        turns.getFirst().answered();
        turns.getFirst().end();
        assertThat(waiting.getFirst()).succeedsWithin(LONG);
        assertThat(waiting.get(1)).isNotDone();

        turns.getLast().failed(new SocketTimeoutException());
        for (Future<CallQueue.Turn> call : waiting.subList(1, 3)) {
            assertThat(call).failsWithin(LONG).withThrowableThat().withMessageContaining("timed out");
        }
        assertThat(queue.await()).as("a later call tries for itself").isNotNull();
    }

    private Future<CallQueue.Turn> waiter() throws InterruptedException {
        FutureTask<CallQueue.Turn> call = new FutureTask<>(queue::await);
        Thread thread = Thread.ofPlatform().start(call);
        while (thread.getState() != Thread.State.WAITING) {
            assertThat(thread.join(Duration.ofMillis(1))).isFalse();
        }
        return call;
    }
}
