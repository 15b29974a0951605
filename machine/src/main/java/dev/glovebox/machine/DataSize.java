package dev.glovebox.machine;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A number of bytes. Units are binary, as in {@code 512M} and {@code 32G}. */
public record DataSize(long bytes) {
    private static final String UNITS = "KMGT";
    private static final Pattern FORM = Pattern.compile("(\\d{1,19}(?:\\.\\d{1,6})?) *(?:([KMGT])I?)?B?");

    public DataSize {
        if (bytes < 0) {
            throw new IllegalArgumentException("a size cannot be negative");
        }
    }

    public static DataSize megabytes(long count) {
        return new DataSize(Math.multiplyExact(count, 1L << 20));
    }

    public static DataSize parse(String text) {
        Matcher matcher = FORM.matcher(text.strip().toUpperCase(Locale.ROOT));
        if (!matcher.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a size such as 512M or 32G");
        }
        int power = matcher.group(2) == null ? 0 : UNITS.indexOf(matcher.group(2)) + 1;
        BigInteger bytes = new BigDecimal(matcher.group(1))
                .multiply(BigDecimal.valueOf(1L << (10 * power)))
                .toBigInteger();
        if (bytes.bitLength() > 60) {
            throw new IllegalArgumentException("'" + text + "' is too large");
        }
        return new DataSize(bytes.longValueExact());
    }

    public long toMegabytes() {
        return bytes >> 20;
    }

    @Override
    public String toString() {
        for (int power = UNITS.length(); power > 0; power--) {
            long unit = 1L << (10 * power);
            if (bytes >= unit) {
                String count = bytes % unit == 0
                        ? Long.toString(bytes / unit)
                        : String.format(Locale.ROOT, "%.1f", (double) bytes / unit);
                return count + " " + UNITS.charAt(power - 1) + "iB";
            }
        }
        return bytes + " B";
    }
}
