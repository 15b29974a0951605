package dev.glovebox.store;

import java.security.SecureRandom;
import java.time.Instant;
import java.util.HexFormat;

/** Makes ids that sort by age and cannot be guessed. */
public final class Ids {
    private static final String DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    private static final int TIME_DIGITS = 8;
    private static final int RANDOM_DIGITS = 20;
    private static final SecureRandom RANDOM = new SecureRandom();

    private Ids() {}

    public static String next(String prefix, Instant now) {
        char[] digits = new char[TIME_DIGITS + RANDOM_DIGITS];
        long time = now.toEpochMilli();
        for (int i = TIME_DIGITS - 1; i >= 0; i--, time /= DIGITS.length()) {
            digits[i] = DIGITS.charAt((int) (time % DIGITS.length()));
        }
        for (int i = TIME_DIGITS; i < digits.length; i++) {
            digits[i] = DIGITS.charAt(RANDOM.nextInt(DIGITS.length()));
        }
        return prefix + "_" + new String(digits);
    }

    public static String randomHex(int bytes) {
        byte[] random = new byte[bytes];
        RANDOM.nextBytes(random);
        return HexFormat.of().formatHex(random);
    }
}
