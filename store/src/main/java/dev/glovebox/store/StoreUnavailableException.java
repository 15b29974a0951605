package dev.glovebox.store;

import java.util.Optional;

/** The database or the blob store does not answer. A change that was under way may have been made. */
public final class StoreUnavailableException extends RuntimeException {
    public StoreUnavailableException(String message, Throwable cause) {
        super(message, cause);
    }

    public static Optional<StoreUnavailableException> behind(Throwable failure) {
        return Causes.find(failure, StoreUnavailableException.class);
    }
}
