package dev.glovebox.workers;

import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.HostNames;
import dev.glovebox.store.Worker;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where a secret may go, as whoever set it said. A manifest can only narrow this.
 *
 * @param workers by name, or {@code *} for all; only for a project's secret
 * @param headers templates that hold {@link #MARKER} once; none to leave them to the manifest
 */
public record Binding(List<DomainPattern> domains, List<String> workers, Map<String, String> headers) {
    public static final String MARKER = "{{credential}}";

    static final int MAX_HEADERS = 20;

    private static final int MAX_DOMAINS = 20;
    private static final int MAX_WORKERS = 1000;

    public static Binding of(List<String> domains, List<String> workers, Map<String, String> headers) {
        if (domains.size() > MAX_DOMAINS || workers.size() > MAX_WORKERS) {
            throw new IllegalArgumentException(
                    "a secret may be bound to at most %d domains and %d workers".formatted(MAX_DOMAINS, MAX_WORKERS));
        }
        workers.stream().filter(name -> !name.equals("*")).forEach(Registry::checkName);
        checkHeaders(headers);
        return new Binding(domains.stream().map(Binding::domain).distinct().toList(), workers, headers);
    }

    /** Of two such patterns, either one covers the other or they share no name. */
    static DomainPattern domain(String text) {
        DomainPattern pattern = DomainPattern.parse(text.toLowerCase(Locale.ROOT));
        if (!pattern.toString().matches("[^*]+|\\*\\.[^*.]+\\.[^*]+")) {
            throw new IllegalArgumentException(
                    "'" + text + "' must be a domain, or *. before one that has two labels or more");
        }
        return pattern;
    }

    static void checkHeaders(Map<String, String> headers) {
        if (headers.size() > MAX_HEADERS) {
            throw new IllegalArgumentException("a secret may go in at most " + MAX_HEADERS + " headers");
        }
        headers.forEach((name, template) -> {
            String value = new Header(name, template).value();
            if (!value.contains(MARKER) || value.indexOf(MARKER) != value.lastIndexOf(MARKER)) {
                throw new IllegalArgumentException("the header " + name + " must have " + MARKER + " exactly once");
            }
        });
    }

    /** Each part that is given replaces the earlier one's. */
    Binding over(@Nullable Binding earlier) {
        return earlier == null
                ? this
                : new Binding(
                        domains.isEmpty() ? earlier.domains : domains,
                        workers.isEmpty() ? earlier.workers : workers,
                        headers.isEmpty() ? earlier.headers : headers);
    }

    boolean allows(Worker worker) {
        return workers.isEmpty() || workers.contains("*") || workers.contains(worker.name());
    }

    boolean covers(String host) {
        return HostNames.normal(host)
                .filter(name -> domains.stream().anyMatch(domain -> domain.matches(name)))
                .isPresent();
    }

    /** What both this and the wanted pattern cover. */
    List<DomainPattern> within(DomainPattern wanted) {
        return domains.stream().anyMatch(domain -> domain.covers(wanted))
                ? List.of(wanted)
                : domains.stream().filter(wanted::covers).toList();
    }
}
