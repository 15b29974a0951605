package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.store.Previews;
import dev.glovebox.store.Project;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Finds the port of a running session by its subdomain. */
final class PreviewRoutes {
    private final Map<String, Preview> bySubdomain = new ConcurrentHashMap<>();
    private final Map<String, Previews> bySession = new HashMap<>();

    Optional<Preview> find(String subdomain) {
        return Optional.ofNullable(bySubdomain.get(subdomain));
    }

    /** Cuts the connections to a port that is no longer listed, or that has become private. */
    synchronized void set(Project project, LiveSession live, Previews next) {
        keepOnly(live, next);
        next.routes()
                .forEach(route -> bySubdomain.putIfAbsent(
                        route.subdomain(), new Preview(project, live, route, next.needToken())));
        if (!next.routes().isEmpty()) {
            bySession.put(live.session().id(), next);
        }
    }

    synchronized void clear(LiveSession live) {
        keepOnly(live, Previews.NONE);
    }

    private void keepOnly(LiveSession live, Previews next) {
        Previews before = requireNonNullElse(bySession.remove(live.session().id()), Previews.NONE);
        for (Previews.Route route : before.routes()) {
            if (!next.routes().contains(route) || next.needToken() != before.needToken()) {
                requireNonNull(bySubdomain.remove(route.subdomain())).close();
            }
        }
    }
}
