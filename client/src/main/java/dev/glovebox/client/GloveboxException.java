package dev.glovebox.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The server's refusal, or a failure to reach it. The subclasses are the kinds that callers handle apart. */
public sealed class GloveboxException extends IOException {
    /** There is no such sandbox, snapshot, file or worker in the project. */
    public static final class NotFound extends GloveboxException {
        private NotFound(Details details) {
            super(details);
        }
    }

    /** The token is not valid, or lacks a scope. */
    public static final class NotAllowed extends GloveboxException {
        private NotAllowed(Details details) {
            super(details);
        }
    }

    /** The name is taken, the session has stopped, or the like. */
    public static final class Conflict extends GloveboxException {
        private Conflict(Details details) {
            super(details);
        }
    }

    /** A limit of the plan, the server or the host was met. The message names it. */
    public static final class LimitReached extends GloveboxException {
        private LimitReached(Details details) {
            super(details);
        }
    }

    /** No answer came, also after retries. The request may have taken effect. */
    public static final class Unreachable extends GloveboxException {
        Unreachable(String message, @Nullable Throwable cause) {
            super(new Details(0, "unreachable", message, "", cause));
        }
    }

    /** A worker's build or run failed. */
    public static final class WorkerFailed extends GloveboxException {
        private final boolean retryable;

        private WorkerFailed(Details details, boolean retryable) {
            super(details);
            this.retryable = retryable;
        }

        /** Returns whether the same call may work later. */
        public boolean isRetryable() {
            return retryable;
        }
    }

    private record Details(
            int status,
            String code,
            String message,
            String requestId,
            @Nullable Throwable cause) {}

    private final int status;
    private final String code;
    private final String requestId;

    GloveboxException(String code, String message) {
        this(new Details(0, code, message, "", null));
    }

    private GloveboxException(Details details) {
        super(details.message(), details.cause());
        this.status = details.status();
        this.code = details.code();
        this.requestId = details.requestId();
    }

    static GloveboxException of(int status, JsonNode body, String requestId) {
        JsonNode error = body.path("error");
        Details details = new Details(
                status,
                error.path("code").asText("unknown"),
                error.path("message").asText("the server answered " + status),
                requestId,
                null);
        if (body.has("run")) {
            return new WorkerFailed(details, error.path("retryable").asBoolean());
        }
        return switch (details.code().equals("limit_reached") ? 429 : status) {
            case 401, 403 -> new NotAllowed(details);
            case 404 -> new NotFound(details);
            case 409, 410 -> new Conflict(details);
            case 402, 413, 429 -> new LimitReached(details);
            default -> new GloveboxException(details);
        };
    }

    /** Returns the API's error code, or {@code unreachable}. */
    public String code() {
        return code;
    }

    /** Returns the HTTP status, or 0 if there was none. */
    public int status() {
        return status;
    }

    /** Returns the id under which the server logged the request; empty if there is none. */
    public String requestId() {
        return requestId;
    }
}
