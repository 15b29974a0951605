package dev.glovebox.machine;

import static java.util.Objects.requireNonNull;

import java.util.Locale;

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
        // Any step can be the one that finds the disk full, and neither Java nor a program has a type for that.
        this.kind = kind == Kind.FAILED && message.toLowerCase(Locale.ROOT).contains("no space left on device")
                ? Kind.HOST_FULL
                : kind;
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }

    public Kind kind() {
        return kind;
    }
}
