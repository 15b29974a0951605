package dev.glovebox.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.store.ChunkTable.Chunk;
import dev.glovebox.store.SavedDiskTable.Attempt;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class SavedDiskTablesTest extends OnEachEngine {
    private static final Instant EXPIRY = Instant.ofEpochSecond(1000);

    @Test
    void aChunkIsSharedOnlyOnceItHasArrivedAndIsNeverNamedAgainOnceReleased() {
        Attempt first = begin("a");
        Chunk sent = claim(first);
        assertThat(claim(begin("b")).generation()).isNotEqualTo(sent.generation());
        database.chunks().markStored(first.version(), List.of("name"));
        Attempt sharing = begin("c");
        assertThat(claim(sharing)).isEqualTo(new Chunk("name", sent.generation(), true));
        assertThat(database.savedDisks().commit(sharing, EXPIRY)).isTrue();
        assertThat(releaseExpired()).extracting(Chunk::generation).hasSize(1).doesNotContain(sent.generation());

        database.savedDisks().forget("c");
        database.savedDisks().dropForgotten(EXPIRY);
        assertThat(releaseExpired()).extracting(Chunk::generation).containsExactly(sent.generation());
        Chunk again = claim(begin("d"));
        assertThat(again.stored()).isFalse();
        assertThat(database.chunks().unneeded(List.of(sent, again))).containsExactly(sent);
    }

    @Test
    void aSaveCannotCommitOnceItIsCollectedOrItsDiskIsForgottenTakenOverOrSaved() {
        Attempt collected = begin("a");
        releaseExpired();
        assertThat(database.chunks().claim(collected, 0, Set.of("name"), EXPIRY))
                .isEmpty();
        Attempt forgotten = begin("b");
        database.savedDisks().forget("b");
        Attempt takenOver = begin("c");
        database.savedDisks().giveTo("c", "other");
        Attempt late = begin("d");
        assertThat(database.savedDisks().commit(begin("d"), EXPIRY)).isTrue();
        assertThat(List.of(collected, forgotten, takenOver, late))
                .noneMatch(attempt -> database.savedDisks().commit(attempt, EXPIRY));
    }

    private static Attempt begin(String diskId) {
        Attempt attempt = new Attempt(diskId, Ids.randomHex(16), "scope", "", "");
        database.savedDisks().add(diskId);
        database.savedDisks().begin(attempt, EXPIRY);
        return attempt;
    }

    private static Chunk claim(Attempt attempt) {
        return database.chunks()
                .claim(attempt, 0, Set.of("name"), EXPIRY)
                .orElseThrow()
                .getFirst();
    }

    private static List<Chunk> releaseExpired() {
        return database.chunks().expired(EXPIRY).stream()
                .flatMap(version -> database.chunks().release(version, EXPIRY).chunks().stream())
                .toList();
    }
}
