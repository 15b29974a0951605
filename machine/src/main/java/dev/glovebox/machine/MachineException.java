package dev.glovebox.machine;

import static java.util.Objects.requireNonNull;

/** The helper refused or failed an operation. The message is fit for the API's caller. */
public final class MachineException extends Exception {
    public enum Kind {
        HOST_FULL,
        NOT_RUNNING,
        NO_DISK,
        OTHER_KERNEL,
        FAILED
    }

    private final Kind kind;

    public MachineException(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }

    public Kind kind() {
        return kind;
    }
}
