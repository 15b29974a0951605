package dev.glovebox.store;

/** Text that must not end up in a log or message by accident. */
public record Secret(String reveal) {
    @Override
    public String toString() {
        return "[secret]";
    }
}
