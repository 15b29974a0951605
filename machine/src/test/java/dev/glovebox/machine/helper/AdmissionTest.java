package dev.glovebox.machine.helper;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.MachineException;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class AdmissionTest {
    private static final long GIB = 1L << 30;
    private static final DataSize FOUR = new DataSize(4 * GIB);
    private static final Admission.Measurement ROOMY =
            new Admission.Measurement(8 * GIB, 8 * GIB, 100 * GIB, 100 * GIB);

    private Instant now = Instant.EPOCH;
    private final Admission admission =
            new Admission(new Capacity(new DataSize(GIB), new DataSize(GIB), 2, 2, 100, 0), () -> now);

    @Test
    void overcommitsUpToTheRatioAndFreesWhatIsReleased() throws MachineException {
        for (int i = 0; i < 4; i++) {
            admission.admit("guest" + i, FOUR, FOUR, ROOMY);
        }
        assertThatThrownBy(() -> admission.admit("more", FOUR, FOUR, ROOMY))
                .hasMessageContaining("--memory-overcommit");
        admission.release("guest0");
        assertThatThrownBy(() -> admission.admit("more", FOUR, new DataSize(190 * GIB), ROOMY))
                .hasMessageContaining("--disk-overcommit");
        assertThatCode(() -> admission.admit("more", FOUR, FOUR, ROOMY)).doesNotThrowAnyException();
    }

    @Test
    void countsGuestsThatAreTooYoungToShowInTheMeasurements() throws MachineException {
        Admission.Measurement tight = new Admission.Measurement(8 * GIB, GIB + (100 << 20), 100 * GIB, 100 * GIB);
        admission.admit("first", FOUR, FOUR, tight);
        assertThatThrownBy(() -> admission.admit("second", FOUR, FOUR, tight)).hasMessageContaining("--memory-reserve");
        now = now.plusSeconds(60);
        assertThatCode(() -> admission.admit("second", FOUR, FOUR, tight)).doesNotThrowAnyException();
    }

    @Test
    void roomIsForGuestsThatUseWhatThePresentOnesDo() {
        DataSize disk = new DataSize(GIB);
        Admission.Measurement half = new Admission.Measurement(64 * GIB, 33 * GIB, 100 * GIB, 100 * GIB);
        admission.count("first", FOUR, disk);
        admission.count("second", FOUR, disk);
        assertThat(admission.room(disk, GIB / 8, half))
                .as("by what was promised")
                .isEqualTo(30);
        assertThat(admission.room(disk, 8 * GIB, half)).isEqualTo(8);
        assertThat(admission.room(disk, 8 * GIB, new Admission.Measurement(64 * GIB, GIB, 100 * GIB, 100 * GIB)))
                .isZero();
    }
}
