package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.AlphaChars;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class SettingsTest {
    private static final Set<String> KNOWN = Set.of("data-dir", "listen");

    @TempDir
    Path directory;

    @Test
    void aFlagWinsOverAVariableWhichWinsOverTheFile() throws IOException {
        Path file = Files.writeString(directory.resolve("settings"), "listen = 1\nheap = 1G\nmax-vcpus = 4\n");
        CommandLine.Model.CommandSpec serve = parse(
                Map.of("GLOVEBOX_LISTEN", "2", "GLOVEBOX_HEAP", "2G"),
                "serve",
                "--listen",
                "3",
                "--config",
                file.toString());
        assertThat(Stream.of("--listen", "--heap", "--max-vcpus", "--max-processes")
                        .map(flag -> serve.findOption(flag).getValue().toString()))
                .containsExactly("3", "2 GiB", "4", "1024");
    }

    @Test
    void otherCommandsReadTheSameFile() throws IOException {
        Path file = Files.writeString(directory.resolve("settings"), "listen = 1\ndata-dir = /srv/a b\n");
        assertThat(parse(Map.of("GLOVEBOX_CONFIG", file.toString()), "token", "list")
                        .findOption("--data-dir")
                        .<Path>getValue())
                .hasToString("/srv/a b");
    }

    @Test
    void aMisspeltSettingStopsStartUpAndSuggestsTheSpelling() {
        assertThatThrownBy(() -> parse(Map.of("GLOVEBOX_DATADIR", "x"), "serve"))
                .hasStackTraceContaining("did you mean GLOVEBOX_DATA_DIR?");
        assertThatThrownBy(() -> SettingsFile.parse("\nlisen = 1", KNOWN))
                .hasMessage("line 2: there is no setting 'lisen'; did you mean 'listen'?");
        assertThatThrownBy(() -> SettingsFile.parse("listen = 1\nLISTEN = 2", KNOWN))
                .hasMessageContaining("set twice");
        assertThatThrownBy(() -> SettingsFile.parse("listen = # none", KNOWN)).hasMessageContaining("no value");
    }

    /** It passes them as variables, of which the server refuses only a near miss. */
    @Test
    void theHelmChartTakesEverySettingAndNoOther() throws IOException {
        JsonNode schema =
                new JsonMapper().readTree(Files.readString(Path.of("../packaging/helm/glovebox/values.schema.json")));
        assertThat(schema.at("/properties/settings/propertyNames/enum")
                        .valueStream()
                        .map(JsonNode::asText))
                .containsExactlyInAnyOrderElementsOf(
                        Settings.names(Glovebox.commandLine().getCommandSpec(), _ -> true));
    }

    @Property(seed = "1")
    void aFileMeansTheSameHoweverItWasSaved(
            @ForAll @AlphaChars @Chars({'/', ':', '=', 'é'}) @StringLength(min = 1) String value, @ForAll long seed) {
        Random random = new Random(seed);
        Function<List<String>, String> any = choices -> choices.get(random.nextInt(choices.size()));
        String quote = any.apply(List.of("", "\"", "'"));
        String text = String.join(
                any.apply(List.of("\n", "\r\n", "\r")),
                "# a comment",
                " ",
                any.apply(List.of("data-dir", "  Data_Dir", "GLOVEBOX_DATA_DIR", "--data-dir"))
                        + any.apply(List.of("=", " = ", ":\t"))
                        + quote
                        + value
                        + quote
                        + any.apply(List.of("", " ", " # why")),
                "");
        byte[] saved = switch (random.nextInt(3)) {
            case 0 -> text.getBytes(UTF_8);
            case 1 -> ("\uFEFF" + text).getBytes(UTF_8);
            default -> ("\uFEFF" + text).getBytes(StandardCharsets.UTF_16LE);
        };
        assertThat(SettingsFile.parse(TextFiles.decode(saved), KNOWN)).isEqualTo(Map.of("data-dir", value));
    }

    @Property(seed = "1")
    void anyOtherLineIsRefusedByItsNumber(@ForAll @AlphaChars @Chars({' ', '=', '"', '['}) String noise) {
        assertThatThrownBy(() -> SettingsFile.parse("listen = 1\nx" + noise, KNOWN))
                .hasMessageStartingWith("line 2");
    }

    private static CommandLine.Model.CommandSpec parse(Map<String, String> environment, String... arguments) {
        return Glovebox.commandLine()
                .setDefaultValueProvider(new Settings(environment))
                .parseArgs(arguments)
                .asCommandLineList()
                .getLast()
                .getCommandSpec();
    }
}
