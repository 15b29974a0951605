package dev.glovebox.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.sandboxes.ApiException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class RevocationWatcherTest {
    @Test
    void aCheckThatFailsIsMadeAgainAndOnlyWhatTheRevokedGrantHasOpenEnds() {
        Grant revoked = new Grant("revoked", null, null);
        AtomicInteger checks = new AtomicInteger();
        RevocationWatcher watcher = new RevocationWatcher(Duration.ofMillis(20), grant -> {
            if (grant.equals(revoked)) {
                throw checks.incrementAndGet() < 3
                        ? new IllegalStateException("no answer")
                        : Tokens.refusal("was revoked");
            }
        });
        CompletableFuture<ApiException> spared = new CompletableFuture<>();
        CompletableFuture<ApiException> ended = new CompletableFuture<>();
        watcher.watch(revoked, spared::complete).close();
        try (var _ = watcher.watch(new Grant("valid", null, null), spared::complete);
                var _ = watcher.watch(revoked, ended::complete)) {
            assertThat(ended).succeedsWithin(Duration.ofSeconds(30));
            assertThat(checks).hasValue(3);
            assertThat(spared).isNotDone();
        }
    }
}
