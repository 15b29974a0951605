package dev.glovebox.client;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The server's refusal, or a failure to reach it. */
public final class GloveboxException extends IOException {
    private final String code;

    GloveboxException(String code, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.code = code;
    }

    /** The API's error code, or {@code unreachable}. */
    public String code() {
        return code;
    }
}
