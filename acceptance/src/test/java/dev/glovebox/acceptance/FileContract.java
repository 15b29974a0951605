package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

interface FileContract extends OnDriver {
    @Test
    default void everyByteValueAndSizeComesBackIdentical() throws IOException {
        Box box = api().create();
        byte[] everyValue = new byte[256];
        IntStream.range(0, 256).forEach(value -> everyValue[value] = (byte) value);
        byte[] random = new byte[20 * 1024];
        new Random(1).nextBytes(random);
        String name = "vercel/new dir/" + "é-$(x)".repeat(30);
        for (byte[] content : List.of(everyValue, random, new byte[0])) {
            box.upload(Box.archive(name, 0750, content)).ok();
            assertThat(api().exchange(
                                    api().request("POST", box.path() + "/fs/read", Map.of("path", "/" + name)),
                                    HttpResponse.BodyHandlers.ofByteArray())
                            .body())
                    .isEqualTo(content);
        }
        assertThat(box.sh("stat -c '%U %a' 'new dir' 'new dir'/*").succeeded()).isEqualTo("ubuntu 755\nubuntu 750\n");
    }

    @Test
    @Tag("long")
    default void aGibibyteComesBackIdenticalThroughAHeapAQuarterOfItsSize(@TempDir Path directory) throws IOException {
        Box box = api().create();
        new Shell()
                .in(directory)
                .bash("head -c 1G /dev/urandom > big; tar -cf big.tar big")
                .succeeded();
        api().post(box.path() + "/fs/write", HttpRequest.BodyPublishers.ofFile(directory.resolve("big.tar")))
                .ok();
        Files.delete(directory.resolve("big.tar"));
        Path back = api().exchange(
                        api().request("POST", box.path() + "/fs/read", Map.of("path", "big")),
                        HttpResponse.BodyHandlers.ofFile(directory.resolve("back")))
                .body();
        assertThat(Files.mismatch(directory.resolve("big"), back)).isEqualTo(-1);
    }

    @Test
    default void fileErrorsNameTheirCauseAndLoseNothing() throws IOException {
        Box box = api().create();
        box.sh("mkfifo pipe; echo old > kept").succeeded();
        box.read("missing").refused(404, "file_not_found");
        assertThat(box.read("/etc").refused(400, "file_error")).contains("Is a directory");
        assertThat(box.read("/etc/shadow").refused(400, "file_error")).contains("Permission denied");
        assertThat(box.read("pipe").refused(400, "file_error")).contains("Not a regular file");
        assertThat(box.upload(Box.archive("etc/new", 0644, new byte[3_000_000])).refused(400, "file_error"))
                .contains("/etc/new", "Permission denied");

        byte[] random = new byte[500_000];
        new Random(1).nextBytes(random);
        box.upload(Arrays.copyOf(Box.archive("vercel/kept", 0644, random), 300_000))
                .refused(400, "bad_request");
        assertThat(box.read("kept").body()).isEqualTo("old\n");

        api().post(box.path() + "/fs/mkdir", Map.of("path", "a/b", "recursive", false))
                .refused(400, "file_error");
        api().post(box.path() + "/fs/mkdir", Map.of("path", "b/c", "cwd", "a")).ok();
        api().post(box.path() + "/fs/mkdir", Map.of("path", "/vercel/a/b/c")).ok();
        assertThat(box.sh("find a; ls -A | grep -c glovebox- || true").succeeded())
                .isEqualTo("a\na/b\na/b/c\n0\n");
    }

    @Test
    default void aListingHasEachKindOfEntryAndSaysWhenItIsCutShort() {
        Box box = api().create();
        box.sh(
                        "mkdir -p d/sub; cd d; printf abc > 'é f'; touch -d @86400 'é f'; ln -s sub link; ln -s none broken; cd sub; seq 5001 | xargs touch")
                .succeeded();
        String route = box.path() + "/fs/list";

        JsonNode entries = api().post(route, Map.of("path", "d")).ok().path("entries");
        assertThat(entries)
                .map(entry -> entry.path("name").asText() + " " + entry.path("directory") + " " + entry.path("link"))
                .containsExactly("link true true", "sub true false", "broken false true", "é f false false");
        assertThat(entries.path(3).toString()).contains("\"mode\":420,\"size\":3,\"modifiedAt\":86400000");
        assertThat(api().post(route, Map.of("path", "d/sub"))
                        .ok()
                        .path("truncated")
                        .asBoolean())
                .isTrue();
        api().post(route, Map.of("path", "missing")).refused(404, "file_not_found");
        assertThat(api().post(route, Map.of("path", "/root")).refused(400, "file_error"))
                .contains("Permission denied");
    }

    @Test
    default void unsyncedFilesSurviveAStopAndATimeout() {
        Box first = api().create();
        first.sh("echo v1 > f; echo t > /tmp/t; sudo rm /usr/bin/yes").succeeded();
        assertThat(first.stop().at("/session/stopReason").asText()).isEqualTo("requested");
        api().send("PATCH", first.sandboxPath(), Map.of("timeout", 6000)).ok();

        Box second = first.resume();
        assertThat(second.json().path("resumed").asBoolean()).isTrue();
        Box.Run run = second.sh("cat f /tmp/t; test ! -e /usr/bin/yes && echo v2 > f; sleep 300");
        assertThat(List.of(run.exitCode(), run.out(), run.limit())).containsExactly(137, "v1\nt\n", "session_timeout");
        assertThat(second.resume().read("f").body()).isEqualTo("v2\n");
        assertThat(second.session().path("stopReason").asText()).isEqualTo("timeout");
    }
}
