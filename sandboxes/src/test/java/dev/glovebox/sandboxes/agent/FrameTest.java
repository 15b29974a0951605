package dev.glovebox.sandboxes.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class FrameTest {
    @Property(seed = "1")
    void aFrameSurvivesARoundTrip(@ForAll @IntRange(max = 255) int type, @ForAll byte[] payload) throws IOException {
        ByteBuffer wire = ByteBuffer.allocate(Frame.HEADER_BYTES + payload.length);
        Stream.of(Frame.of(type, (Object) payload).encode()).forEach(wire::put);
        assertThat(Frame.read(new ByteArrayInputStream(wire.array())))
                .isEqualTo(new Frame(type, ByteBuffer.wrap(payload)));
    }

    @Property(seed = "1")
    void whateverAGuestSendsIsAFrameWithinBoundsOrAnIoError(
            @ForAll @IntRange(max = 8) int type, @ForAll int length, @ForAll byte[] rest) {
        byte[] wire = ByteBuffer.allocate(Frame.HEADER_BYTES + rest.length)
                .put((byte) type)
                .putInt(length)
                .put(rest)
                .array();
        Throwable thrown =
                catchThrowable(() -> Frame.read(new ByteArrayInputStream(wire)).expect(Frame.EXIT, 8));
        if (type == Frame.EXIT && length == 8 && rest.length >= 8) {
            assertThat(thrown).isNull();
        } else {
            assertThat(thrown)
                    .isInstanceOf(
                            length < 0 || length > Frame.CHUNK_BYTES ? ProtocolException.class : IOException.class);
        }
    }
}
