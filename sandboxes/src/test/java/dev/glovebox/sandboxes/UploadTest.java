package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.machine.DataSize;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.junit.jupiter.api.Test;

class UploadTest {
    private static final DataSize LIMIT = DataSize.megabytes(1);

    @Property(seed = "1", tries = 200)
    void contentSurvivesWithOrWithoutGzip(
            @ForAll byte[] content, @ForAll boolean gzip, @ForAll @IntRange(min = 1, max = 300) int nameLength)
            throws IOException {
        String name = "é".repeat(nameLength);
        assertThat(unpack(archive(new TarArchiveEntry(name), content, gzip)))
                .containsOnly(Map.entry(name, ByteBuffer.wrap(content)));
    }

    @Property(seed = "1", tries = 300)
    void aGzippedArchiveThatIsCutShortIsRefused(@ForAll byte[] content, @ForAll @IntRange(max = 1000) int cut)
            throws IOException {
        byte[] whole = archive(new TarArchiveEntry("f"), content, true);
        assertThatThrownBy(() -> unpack(Arrays.copyOf(whole, cut % whole.length)))
                .isInstanceOf(ApiException.class);
    }

    @Property(seed = "1", tries = 300)
    void aDamagedHeaderIsRefused(
            @ForAll @IntRange(max = 147) int position, @ForAll @IntRange(min = 1, max = 127) int flipped)
            throws IOException {
        byte[] archive = archive(new TarArchiveEntry("f"), new byte[10], false);
        archive[position] = (byte) (archive[position] ^ flipped);
        assertThatThrownBy(() -> unpack(archive)).isInstanceOf(ApiException.class);
    }

    @Test
    void whatWouldTakeTooMuchOrIsNoFileIsRefused() {
        assertThatThrownBy(() -> unpack(archive(new TarArchiveEntry("n".repeat(100_000)), new byte[0], true)))
                .hasMessageContaining("headers may have at most");
        assertThatThrownBy(() -> unpack(archive(new TarArchiveEntry("big"), new byte[2 << 20], true)))
                .hasMessageContaining("disk limit");
        assertThatThrownBy(() -> unpack(archive(new TarArchiveEntry("null", TarConstants.LF_CHR), new byte[0], true)))
                .hasMessageContaining("not a regular file");
        assertThatThrownBy(() -> unpack("{\"not\": \"tar\"}".getBytes(UTF_8))).hasMessageContaining("tar archive");
    }

    @Test
    void globalHeadersCannotPileUp() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(bytes)) {
            for (int i = 0; i < 20; i++) {
                TarArchiveEntry global = new TarArchiveEntry("global", TarConstants.LF_PAX_GLOBAL_EXTENDED_HEADER);
                global.addPaxHeader("key" + i, "v".repeat(10_000));
                tar.putArchiveEntry(global);
                tar.putArchiveEntry(new TarArchiveEntry("directory/"));
                tar.closeArchiveEntry();
            }
        }
        assertThatThrownBy(() -> unpack(bytes.toByteArray())).hasMessageContaining("headers may have at most");
    }

    private static Map<String, ByteBuffer> unpack(byte[] archive) throws IOException {
        Map<String, ByteBuffer> files = new HashMap<>();
        try (Upload upload = new Upload(new ByteArrayInputStream(archive), LIMIT)) {
            for (TarArchiveEntry entry = upload.next(); entry != null; entry = upload.next()) {
                files.put(entry.getName(), ByteBuffer.wrap(upload.content().readAllBytes()));
            }
        }
        return files;
    }

    private static byte[] archive(TarArchiveEntry entry, byte[] content, boolean gzip) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar =
                new TarArchiveOutputStream(gzip ? new GZIPOutputStream(bytes) : bytes, UTF_8.name())) {
            tar.setLongFileMode(gzip ? TarArchiveOutputStream.LONGFILE_GNU : TarArchiveOutputStream.LONGFILE_POSIX);
            entry.setSize(content.length);
            entry.setModTime(0);
            tar.putArchiveEntry(entry);
            tar.write(content);
            tar.closeArchiveEntry();
        }
        return bytes.toByteArray();
    }
}
