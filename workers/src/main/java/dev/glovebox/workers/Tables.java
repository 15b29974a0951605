package dev.glovebox.workers;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.store.RowTable;
import dev.glovebox.store.Worker;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the rows that syncs have written. */
public final class Tables {
    /**
     * @param rows each as JSON
     * @param next the key after which to go on; null at the end
     */
    public record Rows(List<String> rows, @Nullable String next) {}

    private final RowTable table;

    Tables(RowTable table) {
        this.table = table;
    }

    public long count(Worker worker, Manifest.Table database) {
        return table.count(worker.id(), database.key());
    }

    /** In the order of their keys. */
    public Rows page(Worker worker, Manifest.Table database, String after, int limit) {
        List<RowTable.Row> rows = table.after(worker.id(), database.key(), after, limit);
        String last = rows.isEmpty() ? null : rows.getLast().key();
        return new Rows(
                rows.stream()
                        .map(row -> join(
                                Json.object()
                                        .put("key", row.key())
                                        .put("updatedAt", row.updatedAt().toString()),
                                row.document()))
                        .toList(),
                last == null
                                || table.after(worker.id(), database.key(), last, 1)
                                        .isEmpty()
                        ? null
                        : last);
    }

    /** One object with the fields of both. A document can take far more room as a tree than as text. */
    static String join(ObjectNode first, String document) {
        String start = first.toString();
        return start.substring(0, start.length() - 1) + "," + document.substring(1);
    }
}
