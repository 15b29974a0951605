package dev.glovebox.bench;

import java.util.List;
import java.util.Locale;

/** Draws each row as a bar from its peer's line, on a scale of powers of two, with a tick for its target. */
final class Chart {
    private static final int LINE = 22;
    private static final int LABELS_END = 370;
    private static final int PEER = 560;
    private static final int PER_DOUBLING = 45;

    private Chart() {}

    static String of(List<Row> rows) {
        int bottom = (rows.size() + 2) * LINE;
        StringBuilder svg = new StringBuilder("""
                <svg xmlns="http://www.w3.org/2000/svg" width="900" height="%d" font-family="sans-serif" font-size="13">
                <rect width="100%%" height="100%%" fill="white"/>
                <text x="%d" y="20" text-anchor="middle">← worse than the peer · better than the peer →</text>
                <text x="%<d" y="%d" text-anchor="middle" fill="#555">A tick marks the target. An orange bar misses it.</text>
                """.formatted(bottom + 2 * LINE, PEER, bottom + LINE));
        for (int i = 0; i < rows.size(); i++) {
            Row row = rows.get(i);
            int y = (i + 2) * LINE;
            int end = x(row, row.ratio());
            int tick = x(row, row.target);
            svg.append(String.format(
                    Locale.ROOT,
                    """
                    <text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%d" height="14" fill="%s"/>\
                    <path d="M%d %dv20" stroke="black" stroke-width="2"/><text x="%d" y="%d">%.2f×</text>
                    """,
                    LABELS_END,
                    y + 5,
                    row.measure,
                    Math.min(end, PEER),
                    y - 7,
                    Math.abs(end - PEER),
                    row.isMet() ? "#2b7bba" : "#e08214",
                    tick,
                    y - 10,
                    Math.max(PEER, Math.max(end, tick)) + 8,
                    y + 5,
                    row.ratio()));
        }
        return svg.append("<path d=\"M%d 30V%d\" stroke=\"#888\"/>\n</svg>\n".formatted(PEER, bottom))
                .toString();
    }

    private static int x(Row row, double ratio) {
        double doublings = Math.log(Math.max(ratio, 1e-3)) / Math.log(2) * (row.isRate() ? 1 : -1);
        return PEER + (int) (Math.clamp(doublings, -4, 6) * PER_DOUBLING);
    }
}
