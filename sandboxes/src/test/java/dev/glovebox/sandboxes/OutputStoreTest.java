package dev.glovebox.sandboxes;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutputStoreTest {
    @Test
    void aFileCutAtAnyByteContinuesAfterItsLastWholeFrame(@TempDir Path directory) throws IOException {
        OutputStore store = new OutputStore(directory, _ -> {});
        byte[] frames = {1, 0, 0, 0, 2, 'h', 'i', 2, 0, 0, 0, 1, '!'};
        store.openForAppending("box", "cmd").close();
        for (int cut = 0; cut <= frames.length; cut++) {
            Files.write(store.file("box", "cmd"), Arrays.copyOf(frames, cut));
            try (FileChannel file = store.openForAppending("box", "cmd")) {
                assertThat(List.of(file.position(), file.size())).containsOnly(cut < 7 ? 0L : cut < 13 ? 7L : 13L);
            }
        }
    }
}
