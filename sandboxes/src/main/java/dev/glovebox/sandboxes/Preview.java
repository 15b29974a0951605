package dev.glovebox.sandboxes;

import dev.glovebox.gateway.policy.Verdict;
import dev.glovebox.sandboxes.agent.GuestError;
import dev.glovebox.sandboxes.agent.Link;
import dev.glovebox.store.Previews;
import dev.glovebox.store.Project;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One exposed port of a running session. */
public final class Preview {
    public static final int MAX_CONNECTIONS = 128;

    private final Project project;
    private final LiveSession live;
    private final Previews.Route route;
    private final boolean needsToken;
    private final Set<Link> links = new HashSet<>();
    private int connections;
    private boolean closed;

    Preview(Project project, LiveSession live, Previews.Route route, boolean needsToken) {
        this.project = project;
        this.live = live;
        this.route = route;
        this.needsToken = needsToken;
    }

    public Project project() {
        return project;
    }

    public boolean needsToken() {
        return needsToken;
    }

    /** The caller closes it with {@link #release}. */
    public Link connect(String request) {
        synchronized (this) {
            if (connections >= MAX_CONNECTIONS) {
                throw new ApiException(
                        ErrorCode.RATE_LIMITED, "a port may have at most " + MAX_CONNECTIONS + " requests in progress");
            }
            connections++;
        }
        Link link = null;
        try {
            link = live.agent().connectToPort(route.port());
            live.trail().preview(route.port(), request, Verdict.allow("ports"), false);
            return link;
        } catch (IOException e) {
            live.trail().preview(route.port(), request, Verdict.allow("ports"), true);
            throw e instanceof GuestError
                    ? new ApiException(
                            ErrorCode.SANDBOX_UNREACHABLE, "nothing in the sandbox listens on port " + route.port())
                    : live.unreachable("reach port " + route.port(), e);
        } finally {
            track(link);
        }
    }

    public void refused(String request) {
        live.trail().preview(route.port(), request, Verdict.deny("the preview's token"), false);
    }

    public synchronized void release(Link link) {
        link.close();
        if (links.remove(link)) {
            connections--;
        }
    }

    synchronized void close() {
        closed = true;
        links.forEach(Link::abort);
    }

    private synchronized void track(@Nullable Link link) {
        if (link == null) {
            connections--;
        } else if (links.add(link) && closed) {
            link.abort();
        }
    }
}
