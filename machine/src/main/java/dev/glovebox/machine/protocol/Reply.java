package dev.glovebox.machine.protocol;

import dev.glovebox.machine.Attestation;
import dev.glovebox.machine.DiskSpace;
import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.GuestStatus;
import dev.glovebox.machine.GuestUsage;
import dev.glovebox.machine.HostStatus;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.MachineException;
import org.jspecify.annotations.Nullable;

/** The helper's answer: the part that the request calls for, or a failure with its message as the text. */
public record Reply(
        MachineException.@Nullable Kind failure,
        String text,
        @Nullable Image image,
        @Nullable GuestStatus status,
        @Nullable GuestEnding ending,
        @Nullable GuestUsage usage,
        @Nullable HostStatus host,
        @Nullable DiskSpace space,
        @Nullable Attestation attestation) {
    public static final Reply DONE = of("");

    public static Reply of(String text) {
        return new Reply(null, text, null, null, null, null, null, null, null);
    }

    public static Reply of(Image image) {
        return new Reply(null, "", image, null, null, null, null, null, null);
    }

    public static Reply of(GuestStatus status) {
        return new Reply(null, "", null, status, null, null, null, null, null);
    }

    public static Reply of(GuestEnding ending) {
        return new Reply(null, "", null, null, ending, null, null, null, null);
    }

    public static Reply of(GuestUsage usage) {
        return new Reply(null, "", null, null, null, usage, null, null, null);
    }

    public static Reply of(HostStatus host) {
        return new Reply(null, "", null, null, null, null, host, null, null);
    }

    public static Reply of(DiskSpace space) {
        return new Reply(null, "", null, null, null, null, null, space, null);
    }

    public static Reply of(Attestation attestation) {
        return new Reply(null, "", null, null, null, null, null, null, attestation);
    }

    public static Reply failure(MachineException.Kind kind, String message) {
        return new Reply(kind, message, null, null, null, null, null, null, null);
    }

    public record Numbered(long number, Reply reply) {
        /** Answers no request; the text is a guest's id. */
        public static final long GUEST_EXITED = 0;
    }
}
