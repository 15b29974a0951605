package dev.glovebox.gateway.policy;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** What a rule does with a request. */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
@JsonSubTypes({
    @JsonSubTypes.Type(Action.Transform.class),
    @JsonSubTypes.Type(Action.Forward.class),
    @JsonSubTypes.Type(Action.Respond.class),
    @JsonSubTypes.Type(Action.Service.class)
})
public sealed interface Action {
    /** Sets or replaces headers. */
    record Transform(List<Header> headers) implements Action {}

    /** Sends it to the tenant's own proxy. */
    record Forward(URI url) implements Action {
        private static final int MAX_CHARACTERS = 2048;

        public Forward {
            String host = url.getHost();
            if (!String.valueOf(url.getScheme()).matches("(?i)https?")
                    || host == null
                    || url.getPort() == 0
                    || url.getPort() > 65535
                    || url.toString().length() > MAX_CHARACTERS) {
                throw new IllegalArgumentException(
                        "it must be an http or https URL of at most " + MAX_CHARACTERS + " characters");
            }
            if (url.getRawUserInfo() != null || url.getRawQuery() != null || url.getRawFragment() != null) {
                throw new IllegalArgumentException("it cannot have credentials, a query or a fragment");
            }
            if (HostNames.normal(host).isEmpty() && !host.matches("((0|[1-9]\\d{0,2})\\.){3}(0|[1-9]\\d{0,2})")) {
                throw new IllegalArgumentException("its host must be a name or an IPv4 address");
            }
        }

        public boolean usesTls() {
            return url.getScheme().equalsIgnoreCase("https");
        }

        public String host() {
            return HostNames.normal(url.getHost()).orElse(url.getHost());
        }

        public int port() {
            return url.getPort() < 0 ? usualPort() : url.getPort();
        }

        public String authority() {
            return host() + (port() == usualPort() ? "" : ":" + port());
        }

        /** With no final slash. */
        public String path() {
            return URI.create(url.toASCIIString()).getRawPath().replaceFirst("/+\\z", "");
        }

        public String audience() {
            return (usesTls() ? "https://" : "http://") + authority() + path();
        }

        private int usualPort() {
            return usesTls() ? 443 : 80;
        }
    }

    /**
     * Sends it, with these headers, to one origin that the operator has named. That is reached whatever the project's
     * ceiling and the private ranges say, so no policy that a caller writes can have this.
     */
    record Service(Forward origin, List<Header> headers) implements Action {}

    /** Answers it without going anywhere. */
    record Respond(int status, List<Header> headers, String body) implements Action {
        public Respond {
            if (status < 200 || status > 599) {
                throw new IllegalArgumentException("its status must be from 200 to 599");
            }
            if (!body.isEmpty() && Set.of(204, 205, 304).contains(status)) {
                throw new IllegalArgumentException("the status " + status + " cannot have a body");
            }
            if (headers.stream()
                            .map(header -> header.name().toLowerCase(Locale.ROOT))
                            .distinct()
                            .count()
                    < headers.size()) {
                throw new IllegalArgumentException("it has a header twice");
            }
        }
    }
}
