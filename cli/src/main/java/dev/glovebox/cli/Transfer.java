package dev.glovebox.cli;

/** A {@code SRC[:DEST]} argument. With no DEST, or one that ends in a slash, the copy keeps SRC's last name. */
record Transfer(String source, String destination) {
    static Transfer parse(String flag, String text) {
        int colon = text.lastIndexOf(':');
        Transfer transfer =
                colon < 0 ? new Transfer(text, "") : new Transfer(text.substring(0, colon), text.substring(colon + 1));
        if (transfer.source.isEmpty()) {
            throw new IllegalArgumentException(flag + " needs a path");
        }
        return transfer;
    }

    /** For one whose DEST has turned out to be a directory. */
    Transfer intoDirectory() {
        return destination.isEmpty() || destination.endsWith("/") ? this : new Transfer(source, destination + "/");
    }

    /** Relative to the working directory at the receiving end, unless it starts with a slash. */
    String target() {
        String name = source.replaceFirst("/+$", "").replaceFirst("(?s).*/", "");
        // As with cp, "dir/." means the directory's content.
        String kept = name.isEmpty() || name.equals("..") ? "." : name;
        return destination.isEmpty() || destination.endsWith("/")
                ? destination + kept
                : destination.equals(".") ? kept : destination;
    }
}
