import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.client.CommandOptions;
import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.NetworkPolicy;
import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.client.SandboxOptions;
import java.io.IOException;

/** Prepares a sandbox, snapshots it, and runs a job in a copy. See docs/java.md. */
final class Tour {
    private Tour() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        GloveboxClient client = GloveboxClient.fromEnvironment();
        SandboxOptions closed = new SandboxOptions().persistent(false).policy(NetworkPolicy.denyAll());
        String snapshot;
        try (RemoteSandbox sandbox = client.create(closed)) {
            sandbox.write("job.py", "for n in range(1, 4): print(n, n ** 3)".getBytes(UTF_8));
            snapshot = sandbox.snapshot(null).id();
        }
        try (RemoteSandbox copy = client.create(closed.snapshot(snapshot))) {
            copy.start(CommandOptions.of("python3", "job.py")).await(System.out, System.err);
        } finally {
            client.snapshots().delete(snapshot);
        }
    }
}
