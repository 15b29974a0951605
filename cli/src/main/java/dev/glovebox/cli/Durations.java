package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as people write them: {@code 90s}, {@code 1h30m}, {@code 30d}. */
final class Durations {
    private static final Pattern PART = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,3})?) *(ms|s|m|h|d) *");
    private static final Map<String, Long> MILLIS =
            Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);
    private static final Duration LONGEST = Duration.ofDays(100 * 365);

    private Durations() {}

    static Duration parse(String text) {
        String normal = text.strip().toLowerCase(Locale.ROOT);
        Matcher part = PART.matcher(normal);
        Duration total = Duration.ZERO;
        do {
            if (!part.lookingAt()) {
                throw new IllegalArgumentException(
                        "'" + text + "' is not a duration with a unit, such as 30s, 5m, 1h30m or 90d");
            }
            total = total.plusMillis(new BigDecimal(part.group(1))
                    .multiply(BigDecimal.valueOf(requireNonNull(MILLIS.get(part.group(2)))))
                    .longValue());
            part.region(part.end(), normal.length());
        } while (part.regionStart() < normal.length());
        if (total.isZero() || total.compareTo(LONGEST) > 0) {
            throw new IllegalArgumentException("'" + text + "' must be more than zero, and at most 100 years");
        }
        return total;
    }
}
