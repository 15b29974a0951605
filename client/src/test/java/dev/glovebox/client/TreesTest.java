package dev.glovebox.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class TreesTest {
    @Property(seed = "1", tries = 500)
    void aTreeIsAsAMapperWouldReadIt(@ForAll Random random) throws IOException {
        JsonMapper mapper = new JsonMapper();
        String json = mapper.writeValueAsString(value(random, 4));
        assertThat(Trees.read(json)).isEqualTo(mapper.readTree(json));
    }

    @Property(seed = "1", tries = 500)
    void anObjectThatIsCutShortIsRefused(@ForAll Random random) throws IOException {
        String json = new JsonMapper().writeValueAsString(List.of(Arrays.asList(value(random, 3))));
        String cut = json.substring(0, 1 + random.nextInt(json.length() - 1));
        assertThatThrownBy(() -> Trees.read(cut)).isInstanceOf(IOException.class);
    }

    private static Object value(Random random, int depth) {
        return switch (random.nextInt(depth > 0 ? 9 : 7)) {
            case 0 -> null;
            case 1 -> random.nextBoolean();
            case 2 -> random.nextInt();
            case 3 -> random.nextLong();
            case 4 -> random.nextGaussian();
            case 5 -> new BigInteger(90, random);
            case 6 -> "é\"\n" + random.nextInt();
            case 7 -> Arrays.asList(value(random, depth - 1), value(random, depth - 1));
            default -> Collections.singletonMap("k", value(random, depth - 1));
        };
    }
}
