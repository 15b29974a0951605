package dev.glovebox.workers;

import dev.glovebox.store.Secret;
import java.net.URI;
import org.jspecify.annotations.Nullable;

/**
 * The operator's settings for workers.
 *
 * @param registryAuthorization the header that the npm registry wants, if any
 * @param concurrentRuns for each project
 */
public record WorkerSettings(URI registry, @Nullable Secret registryAuthorization, int concurrentRuns) {}
