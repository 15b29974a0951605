package dev.glovebox.sandboxes;

import dev.glovebox.machine.Image;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.Base;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Profile;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The sessions that are in memory, with what each has open on the network. */
final class Sessions {
    private final Networks networks;
    private final PreviewRoutes previews;
    private final Map<String, LiveSession> byId = new ConcurrentHashMap<>();
    private final Node node;
    private final ImagePreparation images;
    private volatile boolean shuttingDown;

    Sessions(Node node, Networks networks, PreviewRoutes previews, ImagePreparation images) {
        this.images = images;
        this.node = node;
        this.networks = networks;
        this.previews = previews;
    }

    Optional<LiveSession> find(String id) {
        return Optional.ofNullable(byId.get(id));
    }

    boolean isPaused(String id) {
        return find(id).filter(live -> live.presence().isPaused()).isPresent();
    }

    /** @param onDefiance stops it, when its guest does not do as it is told */
    LiveSession register(Session session, Base base, Consumer<Notice> onDefiance, Runnable wake)
            throws MachineException {
        LiveSession live = new LiveSession(node, session, imageOf(base), onDefiance, wake);
        byId.put(session.id(), live);
        return live;
    }

    Image imageOf(Base base) throws MachineException {
        Image built = images.describe(base.imageId());
        Profile profile = base.profile();
        return profile == null
                ? built
                : new Image(
                        built.id(),
                        profile.user(),
                        profile.uid(),
                        profile.gid(),
                        profile.home(),
                        profile.directory(),
                        profile.environment().getOrDefault("PATH", built.path()));
    }

    /** Applies what can change in a running session. */
    void reconfigure(Sandbox sandbox, LiveSession live) {
        node.assign(live.session().id(), sandbox.project());
        networks.update(sandbox);
        previews.set(sandbox.project(), live, sandbox.settings().previews());
        if (!node.fleet().isAlone()) {
            sandbox.settings()
                    .previews()
                    .routes()
                    .forEach(route -> node.database()
                            .previews()
                            .put(route.subdomain(), live.session().id()));
        }
    }

    void beginStop(LiveSession live, @Nullable Notice notice) {
        live.beginStop(notice);
        networks.close(live.session().id());
        previews.clear(live);
    }

    List<LiveSession> all() {
        return List.copyOf(byId.values());
    }

    void remove(String id) {
        byId.remove(id);
    }

    /** Returns those that there are. One that is registered later sees {@link #isShuttingDown}. */
    List<String> refuseNew() {
        shuttingDown = true;
        return List.copyOf(byId.keySet());
    }

    boolean isShuttingDown() {
        return shuttingDown;
    }
}
