package dev.glovebox.store;

/** PostgreSQL cannot index a name or key, where SQLite would. */
public final class KeyTooLongException extends IllegalArgumentException {
    KeyTooLongException(Throwable cause) {
        super("a name or key is too long for PostgreSQL, which is sure to take only 2,000 bytes of UTF-8", cause);
    }
}
