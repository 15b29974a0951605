package dev.glovebox.workers;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Why a run has no result, in terms from which an agent can correct itself.
 *
 * @param retryable whether the same call, unchanged, may work later
 */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
public record Failure(
        Code code,
        String message,
        boolean retryable,
        @Nullable Long retryAfterSeconds,
        List<Field> fields) {
    public enum Code {
        INVALID_INPUT,
        INVALID_OUTPUT,
        EXECUTION_ERROR,
        RATE_LIMITED,
        VERIFICATION_FAILED,
        TIMEOUT,
        RESULT_TOO_LARGE,
        IMPORT_FAILED,
        CRASHED,
        BUILD_FAILED,
        INVALID_MANIFEST,
        MISCONFIGURED,
        /** Nothing of the worker ran. */
        UNAVAILABLE,
        /** The server stopped, and the worker may have done some of its work. */
        INTERRUPTED;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** @param field a path such as {@code items[2].name}; empty for the input as a whole */
    public record Field(String field, String problem) {}

    /** Ends a run. */
    static final class Raised extends RuntimeException {
        private final Failure failure;

        Raised(Failure failure) {
            super(failure.message(), null, false, false);
            this.failure = failure;
        }

        Failure failure() {
            return failure;
        }
    }

    public Failure {
        fields = requireNonNullElse(fields, List.of());
    }

    static Failure of(Code code, String message) {
        return new Failure(code, message, code == Code.UNAVAILABLE || code == Code.INTERRUPTED, null, List.of());
    }

    static Raised raise(Code code, String message) {
        return new Raised(of(code, message));
    }

    static Failure invalidInput(List<Field> fields) {
        return new Failure(
                Code.INVALID_INPUT,
                "the input is invalid, so the tool did not run: " + describe(fields) + ". Correct it and call again",
                false,
                null,
                fields);
    }

    static String describe(List<Field> fields) {
        return fields.stream()
                .map(field -> (field.field().isEmpty() ? "" : field.field() + ": ") + field.problem())
                .collect(Collectors.joining("; "));
    }

    /** Whether the server is the cause, so that it does not count against the worker. */
    boolean isOurs() {
        return code == Code.UNAVAILABLE || code == Code.INTERRUPTED;
    }

    Failure noting(List<String> notes) {
        return notes.isEmpty()
                ? this
                : new Failure(
                        code,
                        message + " (" + Json.brief(String.join("; ", notes), 1000) + ")",
                        retryable,
                        retryAfterSeconds,
                        fields);
    }
}
