package dev.glovebox.workers;

import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.gateway.policy.Header;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a version of a worker declares, once it has been checked.
 *
 * @param format of the launcher in its snapshot
 * @param plain whether it is the form with one export for each tool, and no SDK
 * @param capabilities in the order of their slugs
 */
public record Manifest(
        int format,
        boolean plain,
        List<Capability> capabilities,
        List<Table> databases,
        List<Pacer> pacers,
        List<Credential> credentials) {
    static final int FORMAT = 1;

    public record Table(String key, String title, String primaryKey, List<Column> columns) {}

    public record Column(String name, ColumnType type) {}

    public record Pacer(String key, long allowedRequests, long intervalMs) {}

    /** @param headers templates, each with the marker once */
    public record Credential(String key, DomainPattern domain, Map<String, String> headers) {
        /** A server may store or echo any other, so only whoever sets the secret can choose one. */
        boolean usesCredentialHeaders() {
            return headers.keySet().stream()
                    .map(Header::comparable)
                    .allMatch(
                            name -> name.matches(
                                    "(?!.*(idempoten|websocket|request|trace)).*(key|token|secret|auth|authorization|password)"));
        }
    }

    public <T extends Capability> List<T> all(Class<T> type) {
        return capabilities.stream().filter(type::isInstance).map(type::cast).toList();
    }

    /** By its key or its slug. */
    public <T extends Capability> Optional<T> find(Class<T> type, String name) {
        return all(type).stream()
                .filter(capability ->
                        capability.key().equals(name) || capability.slug().equals(name))
                .findFirst();
    }

    Optional<Table> database(String name) {
        return databases.stream()
                .filter(table ->
                        table.key().equals(name) || Capability.slug(table.key()).equals(name))
                .findFirst();
    }
}
