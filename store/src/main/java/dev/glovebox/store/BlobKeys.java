package dev.glovebox.store;

import java.util.regex.Pattern;

/** Holds keys to what means the same as a path and as an object's name. */
final class BlobKeys {
    private static final int MAX_CHARACTERS = 512;
    private static final Pattern KEY = Pattern.compile("[\\w-]{1,200}(/[\\w-]{1,200})*");

    private BlobKeys() {}

    static boolean isKey(String text) {
        return text.length() <= MAX_CHARACTERS && KEY.matcher(text).matches();
    }

    static String checked(String key) {
        if (!isKey(key)) {
            throw new IllegalArgumentException("'" + key + "' cannot be the key of a blob");
        }
        return key;
    }

    static String checkedPrefix(String prefix) {
        if (!isKey(prefix) && !isKey(prefix + "x")) {
            throw new IllegalArgumentException("no key of a blob can start with '" + prefix + "'");
        }
        return prefix;
    }
}
