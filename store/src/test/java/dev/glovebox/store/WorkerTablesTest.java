package dev.glovebox.store;

import static dev.glovebox.store.Samples.ALL;
import static dev.glovebox.store.Samples.AWKWARD;
import static dev.glovebox.store.Samples.LATER;
import static dev.glovebox.store.Samples.NOW;
import static dev.glovebox.store.Samples.PROJECT;
import static dev.glovebox.store.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class WorkerTablesTest extends OnEachEngine {
    private static final String ID = "wrk_1";

    @BeforeEach
    void addWorker() {
        database.workers().insert(ID, PROJECT, "sums", NOW);
    }

    @Test
    void aWorkerHasVersionsAndGivesUpItsNameWhenDeleted() {
        WorkerTable table = database.workers();
        Worker.Version version = new Worker.Version(1, "run_1", "snap_1", NOW);
        table.insertVersion(ID, version, "manifest");
        table.serve(ID, 1, LATER);
        table.setPolicy(ID, "policy", LATER);
        table.setPolicy(ID, null, LATER);
        table.setTimeout(ID, Duration.ofSeconds(9), LATER);
        assertThat(table.find(PROJECT, "sums"))
                .contains(new Worker(ID, PROJECT, "sums", 1, null, Duration.ofSeconds(9), NOW, LATER));
        assertThat(table.versions(ID)).containsExactly(version);
        assertThat(table.sealedManifest("run_1")).contains("manifest");
        assertThat(List.of(table.nextRevision(ID), table.nextRevision(ID))).containsExactly(1L, 2L);

        table.markDeleted(ID, LATER);
        table.insert("wrk_2", PROJECT, "sums", LATER);
        assertThat(table.find(ID)).isEmpty();
        assertThat(table.names(PROJECT))
                .map(name -> table.find(PROJECT, name).orElseThrow().id())
                .containsExactly("wrk_2");
        assertThat(table.deleted()).extracting(Worker::id).containsExactly(ID);
        table.deleteVersion("run_1");
        table.delete(ID);
        assertThat(table.deleted()).isEmpty();
    }

    @Test
    void onlyRunsThatHaveEndedExpire() {
        RunTable table = database.runs();
        Run first = new Run("run_1", PROJECT, "sums", 1, Run.Kind.TOOL, "add", "tok", "ann", NOW, null);
        Run second = new Run("run_2", PROJECT, "sums", 1, Run.Kind.SYNC, "all", null, null, LATER, null);
        Run.Ending ending = new Run.Ending(LATER, null, "execution_error", AWKWARD);
        List.of(first, second).forEach(run -> table.insert(run, "node"));
        assertThat(table.expired(LATER, 1)).isEmpty();
        table.finish("run_1", ending);
        assertThat(table.unfinished("node")).containsExactly(second).isEqualTo(table.orphaned());
        assertThat(table.unfinished("other")).isEmpty();
        assertThat(table.list(PROJECT, "sums", "ann", ALL).items()).containsExactly(first.ended(ending));
        assertThat(table.list(PROJECT, "sums", null, new Page.Request(9, false, new Page.Position("1000000", "run_1")))
                        .items())
                .containsExactly(second);
        assertThat(table.expired(NOW, 1)).containsExactly("run_1");
        table.delete(List.of("run_1"));
        assertThat(table.find("run_1")).isEmpty();
    }

    @Test
    void statesComeDueInOrder() {
        StateTable table = database.states();
        StateTable.Key first = new StateTable.Key(ID, StateTable.Kind.SYNC, "a");
        StateTable.Key second = new StateTable.Key(ID, StateTable.Kind.SYNC, "B");
        table.put(first, "old", null);
        table.put(first, "new", NOW);
        table.put(second, "other", null);
        assertThat(table.due(LATER)).containsExactly(first);
        table.setDue(second, LATER);
        assertThat(table.due(LATER)).containsExactly(first, second);
        assertThat(table.names(ID, StateTable.Kind.SYNC)).containsExactly("B", "a");
        assertThat(table.find(first)).contains("new");
        assertThat(List.of(table.delete(first), table.delete(first))).containsExactly(true, false);
    }

    @Test
    void variablesAreTheirOwnersAlone() {
        VariableTable table = database.variables();
        Worker worker = database.workers().find(ID).orElseThrow();
        VariableTable.Owner ann = new VariableTable.Owner(PROJECT, ID, "ann");
        VariableTable.Entry entry = new VariableTable.Entry("KEY", "new", LATER);
        table.put(ann, new VariableTable.Entry("KEY", "old", NOW));
        table.put(ann, entry);
        assertThat(table.delete(new VariableTable.Owner(PROJECT, ID, ""), "KEY"))
                .isFalse();
        assertThat(table.of(ann)).containsExactly(entry);
        assertThat(table.anyOf(worker)).isTrue();
        table.deleteAll(worker);
        assertThat(table.anyOf(worker)).isFalse();
    }

    @Test
    void rowsAreMergedSweptAndPassedOverWhenStale() {
        RowTable table = database.rows();
        RowTable.Change stale = new RowTable.Change("db", "b", "{\"properties\":{\"n\":0}}", NOW);
        table.apply(
                ID,
                List.of(
                        row("a", "\"x\":1"),
                        row("c", ""),
                        row("d", ""),
                        new RowTable.Change("db", "b", "{\"properties\":{}}", LATER)),
                1,
                NOW);
        table.apply(ID, List.of(row("a", "\"y\":2"), stale, new RowTable.Change("db", "d", null, null)), 2, LATER);
        assertThat(table.sweep(ID, "db", 2)).isOne();
        assertThat(table.changedAfter(ID, "db", 1, "b", 9))
                .containsExactly(new RowTable.Row("a", "{\"properties\":{\"x\":1,\"y\":2}}", 2, LATER));
        table.forgetUpstreamTimes(ID, "db");
        table.apply(ID, List.of(stale), 3, LATER);
        assertThat(table.after(ID, "db", "a", 9))
                .extracting(RowTable.Row::document)
                .containsExactly(stale.document());
        assertThat(table.count(ID, "db")).isEqualTo(2);
        assertThat(List.of(table.deleteSome(ID), table.deleteSome(ID))).containsExactly(true, false);
    }

    @Test
    void rowKeysKeepTheirOrderWithNulsAndLargeRowsComeAFewAtATime() {
        List<String> keys = List.of("B", "a", "a\0", "a\0z", "a\1", "a\2", "é");
        database.rows()
                .apply(
                        ID,
                        keys.reversed().stream()
                                .map(key -> row(key, "\"x\":\"" + "x".repeat(200_000) + "\""))
                                .toList(),
                        1,
                        NOW);
        assertThat(database.rows().after(ID, "db", "", 9))
                .extracting(RowTable.Row::key)
                .isEqualTo(keys.subList(0, 3));
        assertThat(database.rows().after(ID, "db", "a\0", 9))
                .extracting(RowTable.Row::key)
                .isEqualTo(keys.subList(3, 6));
    }

    @Test
    void aMirroredPageWhoseRowIsGoneIsAnOrphan() {
        MirroredPageTable table = database.mirroredPages();
        database.rows().apply(ID, List.of(row("kept", "")), 1, NOW);
        Stream.of("kept", "gone").forEach(key -> table.put(ID, "db", key, ""));
        assertThat(table.find(ID, "db", "kept")).isEmpty();
        table.put(ID, "db", "kept", "page");
        assertThat(table.orphans(ID, "db", 9)).containsExactly("gone");
        table.delete(ID, "db", "gone");
        assertThat(table.orphans(ID, "db", 9)).isEmpty();
        assertThat(table.find(ID, "db", "kept")).contains("page");
        table.deleteAll(ID, "db");
        assertThat(table.find(ID, "db", "kept")).isEmpty();
    }

    @Test
    void aDeadLetterLeavesTheQueueAndLaterTheTable() {
        DeliveryTable table = database.deliveries();
        table.insert("dlv_1", ID, "hook", "event", NOW);
        table.insert("dlv_2", ID, "hook", "other", LATER);
        DeliveryTable.Delivery dead = new DeliveryTable.Delivery("dlv_1", "hook", 4, null, AWKWARD, "run_1", NOW);
        table.update(dead);
        assertThat(table.next(ID, "hook").map(DeliveryTable.Delivery::id)).contains("dlv_2");
        assertThat(table.list(ID, true, new Page.Request(9, true, new Page.Position("1000001", "")))
                        .items())
                .containsExactly(dead);
        assertThat(table.backlog(ID, "hook")).isEqualTo(new DeliveryTable.Backlog(1, 1, 10));
        assertThat(table.sealedEvent("dlv_1")).contains("event");
        table.deleteDeadBefore(LATER);
        assertThat(table.find(ID, "dlv_1")).isEmpty();
        table.delete("dlv_2");
        assertThat(table.backlog(ID, "hook")).isEqualTo(new DeliveryTable.Backlog(0, 0, 0));
    }
}
