package dev.glovebox.store;

import static dev.glovebox.store.Samples.ALL;
import static dev.glovebox.store.Samples.AWKWARD;
import static dev.glovebox.store.Samples.BASE;
import static dev.glovebox.store.Samples.LATER;
import static dev.glovebox.store.Samples.NOW;
import static dev.glovebox.store.Samples.OTHER;
import static dev.glovebox.store.Samples.PROJECT;
import static dev.glovebox.store.Samples.drive;
import static dev.glovebox.store.Samples.sandbox;
import static dev.glovebox.store.Samples.snapshot;
import static dev.glovebox.store.Samples.start;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SandboxTablesTest extends OnEachEngine {
    @Test
    void loneSurrogatesAreKept() {
        Sandbox odd = sandbox(PROJECT, "one", Map.of("\ud800", "\udfff\ud800"));
        database.sandboxes().insert(odd);
        assertThat(database.sandboxes()
                        .list(
                                PROJECT,
                                new SandboxTable.Filter("", Map.entry("\ud800", "\udfff\ud800"), null),
                                SandboxTable.Order.NAME,
                                ALL)
                        .items())
                .containsExactly(odd);
    }

    @Test
    void aSandboxKeepsItsChangesUntilItIsDeletedWithItsSessions() {
        SandboxTable table = database.sandboxes();
        start(database, sandbox("one"));
        assertThat(table.find(PROJECT, "one")).contains(sandbox("one"));
        assertThat(table.find(OTHER, "one")).isEmpty();

        SandboxSettings settings = sandbox("one").settings().withSize(4, 8192);
        Base base = new Base("custom", "image-2", "/app", new Profile("me", 1, 2, "/home", "/app", Map.of()));
        table.setSettings("box_one", settings, LATER);
        table.setBase("box_one", base);
        table.setCurrentSnapshot("box_one", "snap_1");
        table.setStatus("box_one", "sbx_one", Status.STOPPED, true, LATER);
        assertThat(table.stoppedWithFiles())
                .containsExactly(new Sandbox(
                        "box_one",
                        PROJECT,
                        "one",
                        base,
                        "snap_1",
                        settings,
                        true,
                        "sbx_one",
                        Status.STOPPED,
                        NOW,
                        LATER,
                        LATER,
                        Duration.ZERO,
                        Duration.ZERO,
                        Traffic.NONE));

        assertThat(table.isBeingDeleted("box_one")).isFalse();
        table.markDeleting("box_one");
        assertThat(table.beingDeleted()).extracting(Sandbox::name).containsExactly("one");
        table.delete("box_one");
        assertThat(table.find("box_one")).isEmpty();
        assertThat(database.sessions().find("sbx_one")).isEmpty();
    }

    @Test
    void pagingGoesByBytesAndLosesNothingWhenAllWereCreatedInOneMillisecond() {
        List<String> names = List.of("-z", "B", "_", "a", "a-b", "aB", "ab");
        names.forEach(name -> database.sandboxes().insert(sandbox(name)));
        for (SandboxTable.Order order : SandboxTable.Order.values()) {
            for (boolean descending : List.of(true, false)) {
                List<String> seen = new ArrayList<>();
                Page.Position after = null;
                do {
                    Page<Sandbox> page = database.sandboxes()
                            .list(
                                    PROJECT,
                                    new SandboxTable.Filter("", null, null),
                                    order,
                                    new Page.Request(2, descending, after));
                    page.items().forEach(sandbox -> seen.add(sandbox.name()));
                    after = page.next();
                } while (after != null);
                assertThat(seen).as("%s", order).isEqualTo(descending ? names.reversed() : names);
            }
        }
    }

    @Test
    void aCursorThatIsNoTimeComesAfterEveryTime() {
        start(database, sandbox("one"));
        for (String value : List.of("name", "9".repeat(40))) {
            assertThat(database.sessions()
                            .list(PROJECT, null, new Page.Request(9, true, new Page.Position(value, "x")))
                            .items())
                    .hasSize(1);
        }
    }

    @Test
    void filtersFindAnyTagAndFoldOnlyAscii() {
        database.sandboxes().insert(sandbox(PROJECT, "Web_1", Map.of("Team", "Élan")));
        database.sandboxes().insert(sandbox(PROJECT, "Web-2", Map.of(AWKWARD, AWKWARD)));
        assertThat(found("Web_", null, null, "")).containsExactly("Web_1");
        assertThat(found("", Map.entry(AWKWARD, AWKWARD), Status.PENDING, "")).containsExactly("Web-2");
        assertThat(found("", null, Status.RUNNING, "")).isEmpty();
        assertThat(found("", null, null, "wEB")).containsExactly("Web-2", "Web_1");
        assertThat(found("", null, null, "team:ÉLAN")).containsExactly("Web_1");
        assertThat(found("", null, null, "élan")).isEmpty();
    }

    @Test
    void aSessionGoesThroughItsLifeAndLosesItsKeys() {
        SessionTable table = database.sessions();
        start(database, sandbox("one"));
        start(database, sandbox(PROJECT.annex(), "run", Map.of()));
        assertThat(table.isRunning("sbx_one")).isTrue();
        assertThat(table.authority("sbx_one")).contains("authority");
        assertThat(table.mounts("sbx_one")).isEmpty();
        assertThat(table.running("node", null)).containsExactlyInAnyOrder("sbx_one", "sbx_run");
        assertThat(table.running("node", OTHER)).isEmpty();
        assertThat(table.countUnfinished(PROJECT)).isEqualTo(2);

        table.setNotice("sbx_one", new Notice(null, AWKWARD), LATER);
        table.setTimeout("sbx_one", Duration.ofDays(40), LATER);
        table.markRolledBack("sbx_one", LATER);
        table.markStopping("sbx_one", StopReason.TIMEOUT, LATER);
        assertThat(table.snapshotLifetime("sbx_one")).isEmpty();
        table.setSnapshotLifetime("sbx_one", Duration.ZERO);
        assertThat(table.snapshotLifetime("sbx_one")).contains(Duration.ZERO);
        assertThat(table.list(PROJECT, "box_one", ALL).items())
                .containsExactly(new Session(
                        "sbx_one",
                        "box_one",
                        null,
                        true,
                        Status.STOPPING,
                        2,
                        4096,
                        Duration.ofDays(40),
                        new Secret("key"),
                        NOW,
                        LATER,
                        NOW,
                        LATER,
                        null,
                        StopReason.TIMEOUT,
                        new Notice(null, AWKWARD),
                        null,
                        Traffic.NONE,
                        "node",
                        false));

        table.markEnded("sbx_one", Status.STOPPED, StopReason.REQUESTED, null, LATER);
        assertThat(table.authority("sbx_one")).isEmpty();
        assertThat(table.find("sbx_one").orElseThrow().agentKey().reveal()).isEmpty();
        assertThat(table.unfinished("node")).extracting(Session::id).containsExactly("sbx_run");
        table.delete("sbx_run");
        assertThat(table.unfinished("node")).isEmpty();
    }

    @Test
    void commandsAreKeptInOrderWithWhateverTheyWereCalled() {
        CommandTable table = database.commands();
        start(database, sandbox("one"));
        Command first =
                new Command("cmd_B", "sbx_one", AWKWARD, List.of(AWKWARD), "/", true, Duration.ofSeconds(1), NOW, null);
        Command second = new Command("cmd_a", "sbx_one", "true", List.of(), "/", false, null, NOW, null);
        table.insert(second);
        table.insert(first);
        assertThat(table.after("sbx_one", "", 9)).containsExactly(first, second);
        assertThat(table.idBeforeLatest("sbx_one", 1)).contains("cmd_B");

        Command.Outcome outcome = new Command.Outcome(137, LATER, new Notice(Notice.Limit.MEMORY, AWKWARD));
        table.finish("cmd_a", outcome);
        assertThat(table.find("sbx_one", "cmd_a").map(Command::outcome)).contains(outcome);
        assertThat(table.unfinished("sbx_one")).containsExactly(first.handle());
        table.delete("cmd_B");
        assertThat(table.find("sbx_one", "cmd_B")).isEmpty();
    }

    @Test
    void snapshotsAgeOnceTheyAreNotCurrent() {
        SnapshotTable table = database.snapshots();
        database.sandboxes().insert(sandbox("one"));
        List<Snapshot> both = List.of(snapshot("snap_1", null, NOW), snapshot("snap_2", "snap_1", LATER));
        both.forEach(table::insert);
        database.sandboxes().setCurrentSnapshot("box_one", "snap_2");
        assertThat(table.list(PROJECT, null, ALL).items()).isEqualTo(both);
        assertThat(table.list(PROJECT, "box_none", ALL).items()).isEmpty();
        assertThat(table.childrenOf("snap_1", 9)).containsExactly(both.getLast());
        assertThat(Stream.of("snap_1", "snap_2").map(table::isCurrent)).containsExactly(false, true);

        table.startAgeing("box_one", Duration.ofSeconds(1), NOW);
        assertThat(table.expired(LATER)).extracting(Snapshot::id).containsExactly("snap_1");
        assertThat(table.markUsed("snap_1", LATER)).isTrue();
        assertThat(table.markDeletedIfExpired("snap_1", LATER)).isFalse();
        assertThat(table.expired(LATER)).isEmpty();
        table.setLifetime("snap_1", null, LATER);
        assertThat(table.find("snap_1").orElseThrow().expiresAt()).isNull();
        table.markDeleted("snap_1", LATER);
        assertThat(table.markUsed("snap_1", LATER)).isFalse();
        assertThat(table.of("box_one")).containsExactly(both.getLast());
    }

    @Test
    void aDriveIsFoundByNameBeforeIdAndKnowsItsWriter() {
        DriveTable table = database.drives();
        start(database, sandbox("one"));
        Stream.of("a", "drive_a", "B").forEach(name -> table.insert(drive(name)));
        assertThat(table.find(PROJECT, "drive_a")).contains(drive("drive_a"));
        assertThat(table.list(PROJECT, "", DriveTable.Order.NAME, ALL).items())
                .extracting(Drive::name)
                .containsExactly("B", "a", "drive_a");

        table.attach("drive_B", "sbx_one", LATER);
        assertThat(table.writtenBy("sbx_one")).hasSize(1);
        Page.Position next = table.list(PROJECT, "", DriveTable.Order.UPDATED_AT, new Page.Request(2, false, null))
                .next();
        assertThat(table.list(PROJECT, "", DriveTable.Order.UPDATED_AT, new Page.Request(2, false, next))
                        .items())
                .extracting(Drive::sandboxName)
                .containsExactly("one");
        table.detachAll("sbx_one", LATER);
        assertThat(table.writtenBy("sbx_one")).isEmpty();
        table.delete("drive_a");
        assertThat(table.count(PROJECT)).isEqualTo(2);
    }

    @Test
    void anImageReplacesTheOneOfItsReference() {
        ImageTable table = database.images();
        CustomImage newer = new CustomImage(PROJECT, "app", "sha256:2", "img_2", BASE, false, LATER);
        table.put(new CustomImage(PROJECT, "app", "sha256:1", "img_1", BASE, true, NOW));
        assertThat(table.pulledBefore(LATER)).isEmpty();
        table.put(newer);
        assertThat(table.of(PROJECT)).containsExactly(newer).isEqualTo(table.pulledBefore(LATER.plusMillis(1)));
        table.delete(newer);
        assertThat(table.find(PROJECT, "app")).isEmpty();
    }

    @Test
    void sparesAndLooseDisksAreListedUntilRemoved() {
        Stream.of("a", "a", "b").forEach(id -> database.looseDisks().add(id, "node"));
        database.looseDisks().remove("b");
        assertThat(database.looseDisks().of("node")).containsExactly("a");

        SpareTable.Names names = new SpareTable.Names("box_1", "sbx_1");
        database.spares().insert(names, "node");
        assertThat(database.spares().of("node")).containsExactly(names);
        database.spares().delete("sbx_1");
        assertThat(database.spares().of("node")).isEmpty();
    }

    @Test
    void keptTrailsExpireByAgeAndBySize() {
        KeptTrailTable table = database.keptTrails();
        table.insert("box_1", PROJECT, "one", 60, NOW);
        table.insert("box_2", PROJECT, "one", 60, LATER);
        table.insert("box_2", PROJECT, "one", 60, LATER);
        assertThat(table.latest(PROJECT, "one")).contains("box_2");
        assertThat(table.expired(NOW, 120, 9)).isEmpty();
        assertThat(table.expired(NOW, 100, 9)).containsExactly("box_1").isEqualTo(table.expired(LATER, 120, 9));
        table.delete(List.of("box_1", "box_2"));
        assertThat(table.latest(PROJECT, "one")).isEmpty();
    }

    private List<String> found(String prefix, Map.Entry<String, String> tag, Status status, String search) {
        return database
                .sandboxes()
                .list(PROJECT, new SandboxTable.Filter(prefix, tag, status, search), SandboxTable.Order.NAME, ALL)
                .items()
                .stream()
                .map(Sandbox::name)
                .toList();
    }
}
