package dev.glovebox.machine.linux;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/**
 * A short-lived thread with a mount namespace of its own, from which one program is started.
 *
 * <p>What is mounted on a stage is seen only by that program, and the kernel unmounts it when the program ends, so
 * neither a failure here nor a crash later can leave a mount behind. A task must not start threads, which would inherit
 * the namespace and keep it.
 */
public final class Stage {
    /** An empty directory on the host; on each stage, a small tmpfs. */
    public static final Path ROOT = Path.of("/run/glovebox");

    public interface Task<T> {
        T run() throws IOException;
    }

    private Stage() {}

    public static <T> T run(Task<T> task) throws IOException {
        CompletableFuture<T> result = new CompletableFuture<>();
        Thread.ofPlatform().name("stage").start(() -> {
            try {
                Namespaces.unshareMounts();
                Mounts.mount("stage", ROOT, "tmpfs", Mounts.NO_SETUID, "size=1m,mode=700");
                result.complete(task.run());
            } catch (IOException | RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        });
        try {
            return result.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof IOException cause) {
                throw cause;
            }
            throw e;
        }
    }
}
