package dev.glovebox.sandboxes;

/** Every way in which a request can fail. The API sends the name in lower case, and clients branch on some. */
public enum ErrorCode {
    BAD_REQUEST,
    UNSUPPORTED,
    TOO_LARGE,
    UNAUTHORIZED,
    FORBIDDEN,
    NOT_FOUND,
    RATE_LIMITED,
    HOST_FULL,
    SHUTTING_DOWN,
    SANDBOX_ALREADY_EXISTS,
    SANDBOX_START_FAILED,
    SANDBOX_STOPPED,
    SANDBOX_STOPPING,
    SANDBOX_TIMEOUT_INVALID,
    SANDBOX_UNREACHABLE,
    SNAPSHOT_NOT_FOUND,
    LIMIT_REACHED,
    EXECUTABLE_NOT_FOUND,
    COMMAND_NOT_STARTED,
    COMMAND_STDIN_UNAVAILABLE,
    FILE_NOT_FOUND,
    FILE_ERROR,
    INTERNAL_ERROR
}
