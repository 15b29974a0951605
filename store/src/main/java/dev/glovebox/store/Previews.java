package dev.glovebox.store;

import java.util.List;

/** The ports of a sandbox that can be reached from outside. */
public record Previews(List<Route> routes, boolean needToken) {
    public static final Previews NONE = new Previews(List.of(), false);

    public record Route(int port, String subdomain) {}

    /** A port keeps its name for as long as it is listed. */
    public Previews withPorts(List<Integer> ports) {
        return new Previews(
                ports.stream()
                        .distinct()
                        .map(port -> routes.stream()
                                .filter(route -> route.port() == port)
                                .findFirst()
                                .orElseGet(() -> new Route(port, "sb-" + Ids.randomHex(16))))
                        .toList(),
                needToken);
    }
}
