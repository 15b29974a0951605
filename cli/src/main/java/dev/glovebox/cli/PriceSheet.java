package dev.glovebox.cli;

import dev.glovebox.server.Prices;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A file of prices, in the form of the settings file. */
final class PriceSheet {
    private PriceSheet() {}

    static Prices read(Path file) throws IOException {
        try {
            Map<String, String> given = SettingsFile.parse(
                    TextFiles.read(file),
                    Stream.of(Prices.Item.values()).map(Prices.Item::label).collect(Collectors.toSet()));
            if (given.isEmpty()) {
                throw new IllegalArgumentException("it has no prices");
            }
            return Prices.parse(given);
        } catch (IllegalArgumentException e) {
            throw new IOException(file + ", " + e.getMessage(), e);
        }
    }
}
