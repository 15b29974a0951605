package dev.glovebox.machine.drivers;

import dev.glovebox.machine.DataSize;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The operator's settings for Firecracker. The rates are for each second.
 *
 * @param directory that has {@code firecracker} and {@code jailer}; null to look for them
 * @param mirror of the official releases; empty for their own place
 * @param diskRate for each disk, as the operations are
 * @param linkRate for each direction of each link
 */
public record FirecrackerSettings(
        @Nullable Path directory, String mirror, DataSize diskRate, int diskOperations, DataSize linkRate) {}
