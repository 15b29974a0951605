package dev.glovebox.workers;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Worker;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A worker with the version that serves. */
public record Deployment(Worker worker, Worker.Version version, Manifest manifest) {
    public <T extends Capability> T capability(Class<T> type, String name) {
        return manifest.find(type, name)
                .orElseThrow(() -> missing(
                        type.getSimpleName().toLowerCase(Locale.ROOT),
                        name,
                        manifest.all(type).stream().map(Capability::slug)));
    }

    public Manifest.Table database(String name) {
        return manifest.database(name)
                .orElseThrow(() -> missing(
                        "database", name, manifest.databases().stream().map(table -> Capability.slug(table.key()))));
    }

    private ApiException missing(String kind, String name, Stream<String> known) {
        String list = known.collect(Collectors.joining(", "));
        return new ApiException(
                ErrorCode.NOT_FOUND,
                "worker '%s' has no %s '%s'%s"
                        .formatted(
                                worker.name(),
                                kind,
                                Json.brief(name, 200),
                                list.isEmpty() ? "" : "; it has " + Json.brief(list, 1000)));
    }
}
