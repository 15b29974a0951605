package dev.glovebox.sandboxes.agent;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;

class DirectoryEntryTest {
    @Property(seed = "1", tries = 500)
    void anyBytesGiveOneNameOrARefusal(@ForAll @Size(max = 300) byte[] bytes) {
        try {
            DirectoryEntry entry = DirectoryEntry.read(ByteBuffer.wrap(bytes));
            assertThat(entry.name()).isNotIn("", ".", "..").doesNotContain("/", "\0");
            assertThat(List.of(entry.bytes(), entry.modifiedSeconds() * 1000)).allMatch(number -> number >= 0);
        } catch (ProtocolException refusal) {
            assertThat(refusal).hasMessageStartingWith("the agent sent");
        }
    }
}
