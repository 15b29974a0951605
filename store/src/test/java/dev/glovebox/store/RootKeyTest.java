package dev.glovebox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RootKeyTest {
    @Test
    void aServerDerivesTheSameKeysFromWhatHoldsNoWordOfTheMasterKey() throws IOException {
        byte[] bytes = new byte[32];
        Arrays.fill(bytes, (byte) 0x11);
        Secret text = new Secret(Base64.getEncoder().encodeToString(bytes));
        Secret given = RootKey.parse("key", text).forServer();
        for (String purpose : new String[] {"", "tokens", "x".repeat(200)}) {
            assertThat(MasterKey.parse("key", given).derive(purpose))
                    .isEqualTo(MasterKey.parse("key", text).derive(purpose));
        }
        for (String state : given.reveal().substring(Midstates.PREFIX.length()).split("\\.", -1)) {
            // Its bytes, bare and under each of HMAC's pads.
            assertThat(HexFormat.of().formatHex(Base64.getDecoder().decode(state)))
                    .doesNotContain("111111", "272727", "4d4d4d");
        }
        assertThatThrownBy(() -> RootKey.parse("key", given)).hasMessageContaining("32 bytes");
    }

    @Test
    void aMigratedDirectorysKeyLeavesItsServerAndNoOtherTakesItsPlace(@TempDir Path server, @TempDir Path root)
            throws IOException {
        MasterKey.in(server);
        Path file = server.resolve(MasterKey.FILE);
        RootKey key = RootKey.parse("key", new Secret(Files.readString(file)));
        key.withdraw(server, root);
        assertThat(file).exists();
        Move.DATABASE.finish(server);
        key.withdraw(server, root);
        assertThat(file).doesNotExist();
        assertThat(RootKey.keptIn(root).orElseThrow().forAttestations()).isEqualTo(key.forAttestations());
        assertThatThrownBy(() -> MasterKey.in(server)).hasMessageContaining("machine/master.key");
    }
}
