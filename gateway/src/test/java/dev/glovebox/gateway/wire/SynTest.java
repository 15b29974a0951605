package dev.glovebox.gateway.wire;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Optional;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class SynTest {
    @Property(seed = "1")
    void whatIsAdmittedIsABareSynForTheSameEnds(
            @ForAll @Size(min = 40, max = 100) byte[] packet, @ForAll @IntRange(min = 5, max = 15) int words) {
        packet[0] = 0x45;
        packet[32] = (byte) (words << 4);
        packet[33] = 2;
        Optional<Syn> syn = Syn.parse(packet);
        assertThat(syn.isPresent()).isEqualTo(20 + 4 * words <= packet.length);
        syn.ifPresent(first -> {
            Syn again = Syn.parse(first.admission()).orElseThrow();
            assertThat(first.admission()).hasSize(20 + 4 * words).isEqualTo(again.admission());
            assertThat(List.of(again.source(), again.destination()))
                    .containsExactly(first.source(), first.destination());
            assertThat(Syn.parse(first.refusal())).isEmpty();
        });
    }

    @Property(seed = "1")
    void anyOtherBytesAreASynOnlyIfTheySaySo(@ForAll byte[] packet) {
        assertThat(Syn.parse(packet).stream()).allMatch(syn -> (syn.admission()[33] & 0x17) == 2);
    }
}
