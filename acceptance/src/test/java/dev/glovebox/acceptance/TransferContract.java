package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Uploads and downloads that meet a pause, a live clone, a stop or a crash. */
interface TransferContract extends OnDriver {
    String STRAYS = "find /vercel /data/ -name '.glovebox-*' 2> /dev/null; ls -A / | grep '^.glovebox-' || true";

    /** An upload whose caller has sent half of the body. */
    final class HalfUpload implements AutoCloseable {
        private final byte[] content = new byte[2 << 20];
        private final byte[] body;
        private final Socket socket;
        private int sent;

        HalfUpload(Box box, String path) throws IOException {
            new Random(1).nextBytes(content);
            body = Box.archive(path, 0644, content);
            URI server = URI.create(box.api().url());
            socket = new Socket(server.getHost(), server.getPort());
            socket.getOutputStream()
                    .write(
                            "POST %s/fs/write HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nx-cwd: /\r\nContent-Length: %d\r\n\r\n"
                                    .formatted(
                                            box.path(),
                                            server.getAuthority(),
                                            box.api().token(),
                                            body.length)
                                    .getBytes(UTF_8));
            sendUpTo(body.length / 2);
            Eventually.holds(() -> assertThat(box.sh("find /%s -name '.glovebox-*' -size +1"
                                    .formatted(Path.of(path).getParent()))
                            .out())
                    .isNotEmpty());
        }

        /** Returns the status line's beginning. */
        String finish() throws IOException {
            sendUpTo(body.length);
            return new String(socket.getInputStream().readNBytes(12), UTF_8);
        }

        private void sendUpTo(int end) throws IOException {
            socket.getOutputStream().write(body, sent, end - sent);
            sent = end;
        }

        @Override
        public void close() throws IOException {
            socket.close();
        }
    }

    @Test
    default void transfersOutlastALiveCloneAndAPauseUnlessTheFileHasChanged() throws IOException {
        Box box = api().create();
        // More than the sockets between the guest and the caller can hold.
        box.sh("seq 5000000 > big; cp big changing").succeeded();
        try (HalfUpload upload = new HalfUpload(box, "vercel/new");
                InputStream steady = download(box, "big");
                InputStream changing = download(box, "changing")) {
            Box clone = box.forkLive(1).getFirst();
            assertThat(clone.sh(STRAYS).succeeded()).isEmpty();
            byte[] beginning = steady.readNBytes(15 << 20);
            changing.skipNBytes(1);
            box.sh("printf 0 | dd of=changing conv=notrunc").succeeded();
            try (var _ = new HalfUpload(box, "vercel/dropped/file")) {
                api().post(box.path() + "/pause", "").ok();
            }

            assertThat(upload.finish()).isEqualTo("HTTP/1.1 200");
            String text = new String(beginning, UTF_8) + new String(steady.readAllBytes(), UTF_8);
            assertThat(Arrays.equals(text.getBytes(UTF_8), readAll(box, "big"))).isTrue();
            assertThatIOException().isThrownBy(() -> changing.transferTo(OutputStream.nullOutputStream()));
            assertThat(Arrays.equals(upload.content, readAll(box, "new"))).isTrue();
        }
        Eventually.holds(() -> assertThat(box.sh(STRAYS).succeeded()).isEmpty());
    }

    @Test
    default void aStopOrACrashDuringAnUploadLeavesNoStrayFile() throws IOException {
        api().post("/v1/drives/uploads", Map.of("maxSizeBytes", 64 << 20)).created();
        Box box = api().create(Map.of("mounts", Map.of("/data", Map.of("drive", "uploads"))));
        box.sh("echo old > kept").succeeded();
        try (var _ = new HalfUpload(box, "vercel/kept");
                var _ = new HalfUpload(box, "data/deep/new")) {
            box.stop();
        }
        // It cannot write to the drive, so it sees what the stop left there.
        Box reader = api().create(Map.of("mounts", Map.of("/data", Map.of("drive", "uploads", "mode", "snapshot"))));
        assertThat(reader.sh("ls /data; " + STRAYS).succeeded()).isEqualTo("deep\n");

        Box second = box.resume();
        assertThat(second.sh("cat kept; " + STRAYS).succeeded()).isEqualTo("old\n");
        try (var _ = new HalfUpload(second, "vercel/kept");
                var _ = new HalfUpload(second, "data/deep/new")) {
            second.sh("sync").succeeded();
            second.upload(Box.archive("vercel/acknowledged", 0644, "new\n".getBytes(UTF_8)))
                    .ok();
            ProcessHandle.of(Traces.runtimeOf(second.id())).orElseThrow().destroyForcibly();
            Eventually.holds(
                    () -> assertThat(second.session().path("status").asText()).isEqualTo("failed"));
        }
        assertThat(box.resume().sh("cat kept acknowledged; " + STRAYS).succeeded())
                .isEqualTo("old\nnew\n");
    }

    /** A copy of the disk's file has none of what any kernel's cache still holds, as after a power loss. */
    @Test
    default void everyFileOfAnUploadIsOnTheDiskBeforeItsAnswer(@TempDir Path directory) throws IOException {
        Shell shell = server().shell().in(directory);
        shell.bash("mkdir many; for i in $(seq 1200); do echo $i > many/$i; done; tar -cf many.tar many")
                .succeeded();
        Box box = api().create();
        api().post(box.path() + "/fs/write", HttpRequest.BodyPublishers.ofFile(directory.resolve("many.tar")))
                .ok();
        shell.with("DISKS", server().pool()).bash("""
                        cp --sparse=always "$DISKS"/box_*.ext4 disk
                        e2fsck -E journal_only -y disk > /dev/null || true
                        mkdir found; debugfs -R 'rdump /upper/vercel/many found' disk
                        diff -r many found/many""").succeeded();
    }

    private InputStream download(Box box, String path) {
        return api().exchange(
                        api().request("POST", box.path() + "/fs/read", Map.of("path", path)),
                        HttpResponse.BodyHandlers.ofInputStream())
                .body();
    }

    private byte[] readAll(Box box, String path) throws IOException {
        try (InputStream content = download(box, path)) {
            return content.readAllBytes();
        }
    }
}
