package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A failure whose message is written for the caller. */
public final class ApiException extends RuntimeException {
    private final ErrorCode code;
    private @Nullable Duration retryAfter;

    public ApiException(ErrorCode code, String message) {
        super(message);
        this.code = code;
    }

    public ApiException(ErrorCode code, String message, Throwable cause) {
        super(message, cause);
        this.code = code;
    }

    public ApiException(ErrorCode code, String message, Duration retryAfter) {
        this(code, message);
        this.retryAfter = retryAfter;
    }

    public static ApiException badRequest(String message) {
        return new ApiException(ErrorCode.BAD_REQUEST, message);
    }

    static ApiException of(String action, MachineException cause) {
        return new ApiException(
                cause.kind() == MachineException.Kind.HOST_FULL ? ErrorCode.HOST_FULL : ErrorCode.SANDBOX_START_FAILED,
                "cannot " + action + ": " + cause.getMessage(),
                cause);
    }

    /** Neither Java nor SQLite's driver has a type for this failure. */
    public static boolean isDiskFull(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .anyMatch(cause -> String.valueOf(cause.getMessage()).matches("(?is).*(SQLITE_FULL|no space left).*"));
    }

    public Optional<Duration> retryAfter() {
        return Optional.ofNullable(retryAfter);
    }

    public ErrorCode code() {
        return code;
    }
}
