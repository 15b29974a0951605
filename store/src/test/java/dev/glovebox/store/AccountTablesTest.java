package dev.glovebox.store;

import static dev.glovebox.store.Samples.AWKWARD;
import static dev.glovebox.store.Samples.LATER;
import static dev.glovebox.store.Samples.NOW;
import static dev.glovebox.store.Samples.OTHER;
import static dev.glovebox.store.Samples.PROJECT;
import static dev.glovebox.store.Samples.drive;
import static dev.glovebox.store.Samples.row;
import static dev.glovebox.store.Samples.sandbox;
import static dev.glovebox.store.Samples.snapshot;
import static dev.glovebox.store.Samples.start;
import static dev.glovebox.store.Samples.token;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AccountTablesTest extends OnEachEngine {
    private static final Duration DAY = Duration.ofDays(1);

    @Test
    void aTokenIsRevokedOnce() {
        TokenTable table = database.tokens();
        table.insert(token("tok_a"));
        table.insert(token("tok_B"));
        assertThat(table.all()).containsExactly(token("tok_B"), token("tok_a"));
        Page.Position next =
                table.list(PROJECT, new Page.Request(1, false, null)).next();
        assertThat(table.list(PROJECT, new Page.Request(1, false, next)).items())
                .containsExactly(token("tok_a"));
        assertThat(List.of(table.revoke("tok_a", NOW), table.revoke("tok_a", LATER), table.revoke(AWKWARD, NOW)))
                .containsExactly(true, true, false);
        assertThat(table.find("tok_a").map(Token::revokedAt)).contains(NOW);
    }

    @Test
    void aProjectsSettingsAreReplaced() {
        database.tokens().insert(token("tok_a"));
        Plan.PRESETS.forEach(plan -> database.plans().set(OTHER, plan));
        assertThat(database.plans().of(OTHER.annex())).isEqualTo(Plan.PRESETS.getLast());
        assertThat(database.tokens().projects()).containsExactly(OTHER, PROJECT);

        SealedTable table = database.sealed();
        assertThat(table.projectsRevision()).isZero();
        Stream.of("first", "second").forEach(value -> table.setProjectNetwork(PROJECT, value));
        assertThat(table.projectNetwork(PROJECT)).contains("second");
        assertThat(table.projects()).containsExactly(PROJECT);
        assertThat(table.projectsRevision()).isEqualTo(2);

        Stream.of("first", "second").forEach(value -> table.setServerKey("key", value));
        assertThat(table.setServerKeyIfAbsent("key", "third")).isEqualTo("second");
        assertThat(table.serverKey("other")).isEmpty();
    }

    @Test
    void aLinkWorksOnceAndAHoldersOldestPassEnds() {
        ConsolePassTable table = database.consolePasses();
        table.insert("link", true, "", new ConsolePassTable.Pass("id", null, LATER), NOW);
        assertThat(List.of(table.useLink("link", NOW), table.useLink("link", NOW)))
                .containsExactly(true, false);
        IntStream.rangeClosed(0, 100)
                .forEach(i -> table.insert(
                        "b" + i, false, "tok", new ConsolePassTable.Pass("id", "token", LATER.plusMillis(i)), NOW));
        table.delete("b1");
        assertThat(Stream.of("b0", "b1", "b2")
                        .map(digest -> table.findBrowser(digest, NOW).isPresent()))
                .containsExactly(false, false, true);
        table.deleteAll();
        assertThat(table.findBrowser("b2", NOW)).isEmpty();
    }

    @Test
    void aProjectsOldestIdempotencyKeysGoFirstAndOneWithAReplyIsNotReleased() {
        IdempotencyTable keys = database.idempotencyKeys();
        keys.claim(PROJECT, "old", "", NOW, DAY);
        keys.claim(PROJECT, "new", "", LATER, DAY);
        keys.setReply(PROJECT, "new", "x".repeat(1000));
        keys.trim(PROJECT, 1600);
        keys.claim(PROJECT, "refused", "", LATER, DAY);
        Stream.of("new", "refused").forEach(key -> keys.release(PROJECT, key));
        assertThat(Stream.of("old", "new", "refused")
                        .map(key -> keys.claim(PROJECT, key, "", LATER, DAY).isPresent()))
                .containsExactly(false, true, false);
        assertThat(keys.claim(PROJECT, "new", "", LATER.plus(DAY).plusMillis(1), DAY))
                .isEmpty();
    }

    @Test
    void aReadingThatIsRepeatedOrLateAddsNothingAlsoToASessionFromBeforeTheLedger() {
        start(database, sandbox("one"));
        UsageTable usage = database.usage();
        usage.advance("sbx_one", true, 972_000, 2, Duration.ZERO, new Traffic(5, 7), LATER);
        usage.advance("sbx_one", true, 972_000, 2, Duration.ZERO, new Traffic(5, 7), LATER);
        usage.advance("sbx_one", true, 10, 2, Duration.ZERO, new Traffic(1, 1), LATER.minusSeconds(9));
        usage.advance("sbx_one", false, 0, 0, Duration.ZERO, Traffic.NONE, LATER.plusSeconds(999));
        database.sandboxes().delete("box_one");
        assertThat(sum(Usage.Grouping.TAG)).containsExactly(new Usage(PROJECT, "é=\"$.x", 0.25, 2, 4, 0, 5, 7, 0, 0));
    }

    @Test
    void usageIsGroupedByBytesWhateverTheTags() {
        String longest = new Random(1)
                .ints(2000, 0x4e00, 0x9000)
                .mapToObj(Character::toString)
                .collect(Collectors.joining());
        for (Sandbox sandbox : List.of(
                sandbox(PROJECT, "one", Map.of("a", AWKWARD, "B", longest)),
                sandbox(PROJECT.annex(), "run", Map.of(UsageTable.WORKER_TAG, "sums")))) {
            start(database, sandbox);
            database.usage().begin(sandbox, "sbx_" + sandbox.name(), 5, NOW);
            database.usage().begin(sandbox, "sbx_" + sandbox.name(), 5, NOW);
        }
        database.usage().skip("sbx_one", LATER);
        database.usage().skip("sbx_one", NOW);
        database.usage().advance("sbx_one", true, 5, 0, Duration.ZERO, Traffic.NONE, LATER);
        assertThat(sum(Usage.Grouping.TAG))
                .extracting(Usage::group)
                .containsExactly("", "B=" + longest, "a=" + AWKWARD);
        assertThat(sum(Usage.Grouping.WORKER)).extracting(Usage::group).containsExactly("", "sums");
        assertThat(sum(Usage.Grouping.DAY)).containsExactly(new Usage(PROJECT, "1970-01-01", 0, 0, 0, 2, 0, 0, 0, 0));
    }

    @Test
    void storageIsCountedUnderItsSandboxsTags() {
        Sandbox sandbox = sandbox(PROJECT, "one", Map.of("a", AWKWARD));
        UsageTable usage = database.usage();
        assertThat(usage.storedBytes(PROJECT)).isZero();
        start(database, sandbox);
        usage.begin(sandbox, "sbx_one", 0, NOW);
        database.snapshots().insert(snapshot("snap_1", null, NOW));
        database.drives().insert(drive("data"));
        database.drives().attach("drive_data", "sbx_one", NOW);
        assertThat(usage.hasCountedStorageSince(Instant.EPOCH)).isFalse();
        usage.advanceStorage(Map.of(), NOW);
        assertThat(usage.hasCountedStorageSince(NOW.minusSeconds(1))).isTrue();
        assertThat(usage.hasCountedStorageSince(NOW)).isFalse();
        assertThat(usage.drivesToMeasure()).containsExactly("drive_data");
        database.drives().setBytes("drive_data", 2L << 30);
        usage.advanceStorage(Map.of(PROJECT, 0.5), NOW.plus(Duration.ofHours(730)));
        HoldingsTable holdings = usage.holdings();
        assertThat(holdings.projects()).containsExactly(PROJECT);
        assertThat(holdings.storedDisks(PROJECT)).containsExactly("drive_data", "snap_1");
        assertThat(holdings.sandboxes(PROJECT)).containsExactly(sandbox.id());
        assertThat(holdings.imageDisks(PROJECT)).isEmpty();
        assertThat(holdings.builds()).contains(sandbox.base().imageId());
        assertThat(holdings.distinctChunkRatio(PROJECT)).isOne();
        assertThat(holdings.sessions(
                        database.sessions().find("sbx_one").orElseThrow().node()))
                .isEqualTo(Map.of(PROJECT, List.of("sbx_one")));
        assertThat(usage.storedBytes(PROJECT)).isEqualTo(3L << 30);
        assertThat(sum(Usage.Grouping.TAG))
                .extracting(Usage::group, Usage::snapshotGbMonths, Usage::driveGbMonths)
                .containsExactly(tuple("", 0.0, 1.0), tuple("a=" + AWKWARD, 0.5, 0.0));
        assertThat(database.select((row, _) -> row.getString(1), "SELECT DISTINCT tags FROM usage_days"))
                .hasSize(2);
        assertThat(usage.sum(null, LocalDate.EPOCH, LocalDate.MAX, Usage.Grouping.PROJECT, 9))
                .extracting(Usage::creations)
                .containsExactly(1L);
    }

    private List<Usage> sum(Usage.Grouping by) {
        return database.usage().sum(PROJECT, LocalDate.EPOCH, LocalDate.MAX, by, 9);
    }
}
