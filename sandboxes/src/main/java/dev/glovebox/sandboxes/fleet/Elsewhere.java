package dev.glovebox.sandboxes.fleet;

/** Another node has to carry the request out. Nothing has been done for it here. */
public final class Elsewhere extends RuntimeException {
    private final String node;
    private final boolean binding;

    /** @param binding false if that node is only a better place */
    Elsewhere(String node, boolean binding) {
        super("it is for " + node, null, false, false);
        this.node = node;
        this.binding = binding;
    }

    public String node() {
        return node;
    }

    public boolean isBinding() {
        return binding;
    }
}
