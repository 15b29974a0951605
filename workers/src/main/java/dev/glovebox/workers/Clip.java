package dev.glovebox.workers;

/** The start and the end of a text that may be too long to keep. */
final class Clip {
    private final int half;
    private final StringBuilder start = new StringBuilder();
    private final StringBuilder end = new StringBuilder();
    private long total;

    Clip(int characters) {
        this.half = characters / 2;
    }

    void add(String text) {
        total += text.length();
        int room = Math.min(half - start.length(), text.length());
        start.append(text, 0, room);
        end.append(text, Math.max(room, text.length() - half), text.length());
        end.delete(0, Math.max(0, end.length() - half));
    }

    @Override
    public String toString() {
        long dropped = total - start.length() - end.length();
        if (dropped == 0) {
            return start.toString() + end;
        }
        // Neither cut may leave half a character.
        int cut = Character.isHighSurrogate(start.charAt(half - 1)) ? 1 : 0;
        int skipped = Character.isLowSurrogate(end.charAt(0)) ? 1 : 0;
        return "%s\n[… %d characters left out …]\n%s"
                .formatted(start.substring(0, half - cut), dropped + cut + skipped, end.substring(skipped));
    }
}
