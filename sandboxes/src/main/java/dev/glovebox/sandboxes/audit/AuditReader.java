package dev.glovebox.sandboxes.audit;

import java.io.Closeable;
import java.io.IOException;
import java.io.Writer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Reads a trail in order, and on as it grows. */
public final class AuditReader implements Closeable {
    private final AuditTrail trail;
    private final List<Lane.Cursor> cursors;
    private final Closeable onClose;
    private long position;

    AuditReader(AuditTrail trail, List<Lane.Cursor> cursors, long after, Closeable onClose) {
        this.onClose = onClose;
        this.trail = trail;
        this.cursors = cursors;
        this.position = after;
    }

    /**
     * Writes the records that are new, as lines of JSON, first waiting for one if there is none.
     *
     * @return whether more may come
     */
    public boolean copyTo(Writer out, Duration patience) throws IOException, InterruptedException {
        boolean wasSealed = trail.isSealed();
        // Every record up to this is in its file, so none of either lane can turn up late.
        long end = trail.awaitBeyond(position, patience);
        List<Lane.Cursor> open = new ArrayList<>(cursors);
        while (!open.isEmpty()) {
            Lane.Cursor earliest = null;
            Lane.Entry first = null;
            for (Lane.Cursor cursor : List.copyOf(open)) {
                Lane.Entry entry = cursor.peek();
                if (entry == null || entry.number() > end) {
                    open.remove(cursor);
                } else if (first == null || entry.number() < first.number()) {
                    earliest = cursor;
                    first = entry;
                }
            }
            if (earliest != null && first != null) {
                out.append(first.json()).append('\n');
                earliest.advance();
            }
        }
        position = Math.max(position, end);
        return !wasSealed;
    }

    @Override
    public void close() throws IOException {
        for (Lane.Cursor cursor : cursors) {
            cursor.close();
        }
        onClose.close();
    }
}
