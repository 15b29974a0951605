package dev.glovebox.machine.disks;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.BitSet;
import java.util.Random;
import org.junit.jupiter.api.Test;

class BlockCountTest {
    @Test
    void rangesThatOverlapCountOnce() {
        Random random = new Random(1);
        BlockCount count = new BlockCount(1L << 36);
        BitSet blocks = new BitSet();
        for (int i = 0; i < 200; i++) {
            int first = random.nextInt(1 << 22);
            int length = random.nextInt(1, 1 << random.nextInt(1, 18));
            blocks.set(first, first + length);
            count.add(first * 4096L, length * 4096L);
            assertThat(count.bytes()).isEqualTo(blocks.cardinality() * 4096L);
        }
    }

    @Test
    void theLargestPoolIsCountedInLargerUnits() {
        BlockCount count = new BlockCount(15L << 40);
        count.add(0, 15L << 40);
        assertThat(count.bytes()).isEqualTo(15L << 40);
    }
}
