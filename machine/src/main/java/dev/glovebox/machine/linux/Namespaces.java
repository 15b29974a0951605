package dev.glovebox.machine.linux;

import java.io.IOException;
import java.nio.file.Path;

/** Moves the calling platform thread between namespaces. */
public final class Namespaces {
    private static final int CLONE_NEWNS = 0x20000;
    private static final int CLONE_NEWNET = 0x40000000;
    private static final int AF_INET = 2;

    private static final Path OWN_NETWORK = Path.of("/proc/thread-self/ns/net");

    private Namespaces() {}

    static void unshareMounts() throws ErrnoException {
        Libc.call("make a mount namespace", "unshare", CLONE_NEWNS);
    }

    /** Only for a {@link Stage}, whose thread never returns to other work. */
    public static Descriptor unshareNetwork() throws ErrnoException {
        Libc.call("make a network namespace", "unshare", CLONE_NEWNET);
        return Descriptor.open(OWN_NETWORK, Descriptor.READ);
    }

    /** An IPv4 socket that belongs to the namespace for good, whoever holds it. */
    static Descriptor openSocket(Descriptor network, int type, int protocol) throws IOException {
        return within(
                network,
                () -> new Descriptor(
                        Libc.call("open a socket", "socket", AF_INET, type | Descriptor.CLOSE_ON_EXEC, protocol)));
    }

    public static <T> T within(Descriptor network, Stage.Task<T> task) throws IOException {
        try (Descriptor home = Descriptor.open(OWN_NETWORK, Descriptor.READ)) {
            Libc.call("enter a network namespace", "setns", network, CLONE_NEWNET);
            try {
                return task.run();
            } finally {
                Libc.call("leave a network namespace", "setns", home, CLONE_NEWNET);
            }
        }
    }
}
