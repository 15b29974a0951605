package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

interface StorageContract extends OnDriver {
    @Test
    default void deletionsModesOwnersAndLinksSurviveInASnapshotAndTheClockIsTheHosts() {
        Box box = api().create();
        String show = "stat -c '%n %a %u:%g %h %N' d d/*; ls /usr/bin/yes /usr/share/base-files 2>&1; true";
        box.sh("""
                mkdir -m 2750 d; echo x > d/file; chown 12:34 d/file; chmod 4711 d/file; ln d/file d/hard; ln -s /nowhere d/soft
                rm -r /usr/bin/yes /usr/share/base-files; mkdir /usr/share/base-files""", Map.of("sudo", true)).succeeded();
        if (isMicroVm()) {
            box.sh("touch a; python3 -c 'import os; os.setxattr(\"a\", \"user.key\", b\"value\")'")
                    .succeeded();
        }
        String before = box.sh(show, Map.of("sudo", true)).succeeded();
        Box restored = api().createFrom(box.snapshot());

        long asked = System.currentTimeMillis();
        long told = Long.parseLong(restored.sh("date +%s%3N").succeeded().strip());
        assertThat(told).isBetween(asked - 1000, System.currentTimeMillis() + 1000);
        assertThat(restored.sh(show, Map.of("sudo", true)).succeeded())
                .isEqualTo(before)
                .contains("4711 12:34 2", "No such file");
        if (isMicroVm()) {
            assertThat(restored.sh("python3 -c 'import os; print(os.getxattr(\"a\", \"user.key\"))'")
                            .succeeded())
                    .contains("value");
        }
    }

    @Test
    default void eightForksHaveTheFilesAndDrawDifferentRandomBytes() {
        Box source = api().create();
        source.sh("echo shared > f; head -c 16 /dev/urandom > /dev/null").succeeded();
        source.stop();
        assertThat(IntStream.range(0, 8)
                        .parallel()
                        .mapToObj(_ -> source.fork()
                                .sh("cat f; echo mine > f; od -An -N16 -x /dev/urandom")
                                .succeeded())
                        .toList())
                .allMatch(printed -> printed.startsWith("shared\n"))
                .doesNotHaveDuplicates();
    }

    @Test
    default void aDriveHasOneWriterAndFrozenReadersAndASize() {
        api().post("/v1/drives/shared", Map.of("maxSizeBytes", 64 << 20)).created();
        Map<String, ?> writing = Map.of("persistent", false, "mounts", Map.of("/data/deep", Map.of("drive", "shared")));
        Map<String, ?> reading = Map.of("mounts", Map.of("/seen", Map.of("drive", "shared", "mode", "snapshot")));
        api().post("/v3/sandboxes", reading).refused(400, "drive_not_initialized");
        Box writer = api().create(writing);
        writer.sh("echo one > /data/deep/f").succeeded();
        api().post("/v3/sandboxes", writing).refused(409, "drive_attached");
        api().delete("/v1/drives/shared").refused(409, "drive_attached");

        Box reader = api().create(reading);
        assertThat(writer.sh("cd /data/deep; head -c 80M /dev/zero > big; rm big; echo two > f")
                        .err())
                .contains("No space left");
        assertThat(reader.sh("ls /seen; cat /seen/f; sudo touch /seen/new 2>&1; true")
                        .succeeded())
                .startsWith("f\none\n")
                .contains("Read-only");
        api().delete(writer.sandboxPath()).ok();
        assertThat(api().create(writing).read("/data/deep/f").body()).isEqualTo("two\n");
    }

    @Test
    default void theSmallestDriveHasAJournalAndStillItsSize() {
        api().post("/v1/drives/small", Map.of("maxSizeBytes", 1 << 20)).created();
        Box box = api().create(Map.of("mounts", Map.of("/data", Map.of("drive", "small"))));
        Box.Run filled = box.sh("head -c 2M /dev/zero > /data/f; stat -c %s /data/f");
        assertThat(filled.err()).contains("No space left");
        assertThat(Integer.parseInt(filled.out().strip())).isBetween(800 << 10, 1 << 20);
        box.stop();
        assertThat(new Shell()
                        .with("DISKS", server().pool())
                        .bash("e2fsck -fn \"$DISKS\"/drive_* && dumpe2fs -h \"$DISKS\"/drive_*")
                        .succeeded())
                .contains("has_journal");
    }

    @Test
    @Tag("long")
    default void sourcesImagesAndImportedSnapshotsStartSandboxes() {
        NetworkLab.run("origins", isolation());
    }

    @Test
    default void rootCanOpenATunDeviceAndMountFuse() {
        Box.Run run = api().create().sh("""
                python3 - <<'END'
                import ctypes, fcntl, os, struct
                def attempt(action):
                    try: print(action())
                    except OSError as error: print(error.strerror)
                def tun():
                    fcntl.ioctl(os.open('/dev/net/tun', os.O_RDWR), 0x400454ca, struct.pack('16sH22x', b'tun7', 0x1001))
                    return 'tun7' in open('/proc/net/dev').read()
                def fuse():
                    options = b'fd=%d,rootmode=40000,user_id=0,group_id=0' % os.open('/dev/fuse', os.O_RDWR)
                    return ctypes.CDLL(None).mount(b'test', b'/mnt', b'fuse', 0, options) == 0
                attempt(tun)
                attempt(fuse)
                END""", Map.of("sudo", true));
        assertThat(run.succeeded()).isEqualTo("True\nTrue\n");
    }
}
