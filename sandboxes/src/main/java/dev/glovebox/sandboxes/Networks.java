package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.CertificateAuthority;
import dev.glovebox.gateway.Errand;
import dev.glovebox.gateway.Gateway;
import dev.glovebox.gateway.NetworkEvent;
import dev.glovebox.gateway.SandboxNetwork;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.Permissions;
import dev.glovebox.machine.LinkSocket;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.agent.GuestError;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Joins running sessions to the gateway, and keeps each under its sandbox's policy and its project's settings. */
final class Networks {
    /** What the server holds for a running session that is idle, and has no policy of its own. */
    static final int SESSION_BYTES = 48 * 1024;

    private static final Logger LOG = LoggerFactory.getLogger(Networks.class);

    /** Projects are changed by another process. */
    private static final Duration PROJECTS_PERIOD = Duration.ofSeconds(1);

    private static final Permissions NOTHING =
            new Permissions(NetworkPolicy.DENY_ALL, NetworkPolicy.DENY_ALL, List.of());
    private static final Duration TOKEN_REUSE = Duration.ofMinutes(1);

    private final Node node;
    private final Gateway gateway;
    private final Policies policies;
    private final MasterKey key;
    private final IdentityTokens identities;
    private final Map<String, Attachment> attachments = new ConcurrentHashMap<>();
    private volatile boolean cutOff;
    private long projectsRevision;

    Networks(Node node, Gateway gateway, Policies policies, MasterKey key, IdentityTokens identities) {
        this.node = node;
        this.gateway = gateway;
        this.policies = policies;
        this.key = key;
        this.identities = identities;
        if (!node.fleet().isAlone()) {
            gateway.passOnlyWhile(node.fleet()::holdsLease);
        }
        node.timers().every(PROJECTS_PERIOD, this::followProjects);
    }

    /** It is made while the guest boots. */
    CompletableFuture<CertificateAuthority> newAuthority() {
        return CompletableFuture.supplyAsync(
                () -> CertificateAuthority.create(node.clock().instant()), Thread::startVirtualThread);
    }

    /** Returns the authority sealed, for the session's record. */
    String open(Sandbox sandbox, LiveSession live, CertificateAuthority authority)
            throws MachineException, IOException {
        try {
            trust(live.agent(), authority);
        } catch (GuestError e) {
            // The sandbox must start, or its owner could never mend it. Its TLS to brokered domains fails, which is
            // safe.
            live.trail()
                    .failed(AuditTrail.Kind.LIFECYCLE, "cannot install the certificate authority: " + e.getMessage());
        }
        return inherit(sandbox, live, authority);
    }

    /** Does the same for a guest that trusts the authority already. */
    String inherit(Sandbox sandbox, LiveSession live, CertificateAuthority authority) throws MachineException {
        attach(sandbox, live, authority);
        return key.seal(live.session().id(), authority.withKey());
    }

    void trust(Agent agent, CertificateAuthority authority) throws IOException {
        agent.setBlocks(GuestTrust.blocks(authority.certificatePem(), gateway.authorities()));
    }

    /** For a guest that has no owner: it lets nothing through. */
    DeadEnd openDeadEnd(String guestId, CertificateAuthority authority) throws MachineException {
        DeadEnd.Handover owner = new DeadEnd.Handover();
        return new DeadEnd(attach(guestId, NOTHING, authority, owner), owner);
    }

    /** Returns the authority sealed. Nothing passes until the next {@link #update}. */
    String takeOver(Sandbox sandbox, LiveSession live, Spare spare) {
        Attachment attachment = new Attachment(sandbox, live);
        spare.link().owner().passTo(attachment);
        attachment.use(spare.link().network());
        attachments.put(live.session().id(), attachment);
        return key.seal(live.session().id(), spare.authority().withKey());
    }

    CertificateAuthority authorityOf(String sessionId) {
        return node.database()
                .sessions()
                .authority(sessionId)
                .flatMap(stored -> key.open(sessionId, stored))
                .map(CertificateAuthority::restore)
                .orElseGet(() -> newAuthority().join());
    }

    boolean isInUse(String sessionId) {
        Attachment attachment = attachments.get(sessionId);
        return attachment != null && attachment.isInUse();
    }

    /** For a guest that was paused, or that an earlier server started. If this fails, it runs on with no network. */
    void reopen(Sandbox sandbox, LiveSession live) {
        String sessionId = live.session().id();
        try {
            attach(sandbox, live, authorityOf(sessionId));
        } catch (MachineException | RuntimeException e) {
            LOG.warn("session {} has no network until it is stopped and resumed", sessionId, e);
        }
    }

    /** Returns once the sandbox's stored policy is in force. */
    void update(Sandbox sandbox) {
        Attachment attachment = attachments.get(sandbox.sessionId());
        if (attachment != null) {
            NetworkPolicy policy = policies.of(sandbox);
            attachment.count(sandbox, policy);
            attachment.refresh(policy);
        }
    }

    /** Until the next {@link #update}. */
    void widen(Sandbox sandbox, UnaryOperator<NetworkPolicy> change) {
        try {
            requireNonNull(attachments.get(sandbox.sessionId())).refresh(change.apply(policies.of(sandbox)));
        } catch (IllegalArgumentException e) {
            throw new ApiException(ErrorCode.BAD_REQUEST, "source: " + e.getMessage(), e);
        }
    }

    /** For a helper sandbox, which may reach what the project's ceiling allows. */
    SandboxNetwork openForJob(String guestId, Project project, Agent agent, Consumer<String> onDenial)
            throws MachineException, IOException {
        agent.setBlocks(GuestTrust.blocks("", gateway.authorities()));
        return attach(
                guestId,
                permissions(project, NetworkPolicy.ALLOW_ALL),
                newAuthority().join(),
                event -> event.denial().ifPresent(onDenial));
    }

    Errand.Reply send(Project project, NetworkPolicy policy, Errand errand) throws IOException {
        node.fleet().requireLease();
        return gateway.send(permissions(project, policy), errand);
    }

    /** While it is, nothing passes, whatever the policies. This waits for no database. */
    void setCutOff(boolean now) {
        cutOff = now;
        attachments.values().forEach(Attachment::enforce);
    }

    void close(String sessionId) {
        Attachment attachment = attachments.remove(sessionId);
        if (attachment != null) {
            attachment.close();
        }
    }

    private void attach(Sandbox sandbox, LiveSession live, CertificateAuthority authority) throws MachineException {
        Attachment attachment = new Attachment(sandbox, live);
        // Listed first, so that a change to the project either finds it or is read by it.
        attachments.put(live.session().id(), attachment);
        attachment.connect(authority);
    }

    private SandboxNetwork attach(
            String guestId, Permissions permissions, CertificateAuthority authority, Gateway.Owner owner)
            throws MachineException {
        Map<LinkSocket, Integer> link = node.machine().openLink(guestId);
        return gateway.attach(
                new Gateway.Sockets(
                        requireNonNull(link.get(LinkSocket.CONNECTIONS)),
                        requireNonNull(link.get(LinkSocket.DATAGRAMS)),
                        requireNonNull(link.get(LinkSocket.PACKETS))),
                permissions,
                authority,
                owner);
    }

    private Permissions permissions(Project owner, NetworkPolicy policy) {
        ProjectNetwork project = policies.of(owner);
        return new Permissions(policy, project.ceiling(), project.openedRanges());
    }

    private void followProjects() {
        long revision = node.database().sealed().projectsRevision();
        if (revision != projectsRevision) {
            attachments.values().forEach(attachment -> attachment.refresh(null));
            projectsRevision = revision;
        }
    }

    private final class Attachment implements Gateway.Owner {
        private record Token(CompletableFuture<String> text, Instant made) {}

        private final Sandbox sandbox;
        private final String sessionId;
        private final AuditTrail trail;
        private final Presence presence;
        private final MemoryBudget.Reservation own;
        private final MemoryBudget.Reservation traffic;
        private final Map<String, Token> tokens = new HashMap<>();

        // Guarded by this.
        private NetworkPolicy policy;

        // Guarded by the valve, which is never held while the database is asked.
        private final Object valve = new Object();
        private Permissions wanted = NOTHING;
        private @Nullable SandboxNetwork network;

        Attachment(Sandbox sandbox, LiveSession live) {
            this.sandbox = sandbox;
            this.sessionId = live.session().id();
            this.trail = live.trail();
            this.presence = live.presence();
            this.policy = policies.of(sandbox);
            this.own = node.memory().open(sandbox.project(), MemoryBudget.Use.SESSIONS);
            this.traffic = node.memory().open(sandbox.project(), MemoryBudget.Use.NETWORK);
            count(sandbox, policy);
        }

        /** The session was admitted before it booted, and its policy before that was stored. */
        void count(Sandbox current, NetworkPolicy inForce) {
            own.resize(SESSION_BYTES + Math.max(sandbox.heapBytes(), current.heapBytes()) + inForce.matcherBytes());
        }

        void use(SandboxNetwork opened) {
            synchronized (valve) {
                network = opened;
            }
        }

        synchronized void connect(CertificateAuthority authority) throws MachineException {
            Permissions first = permissions(sandbox.project(), policy);
            synchronized (valve) {
                wanted = first;
                network = attach(sessionId, cutOff ? NOTHING : first, authority, this);
            }
        }

        /** @param next null if only the project has changed */
        synchronized void refresh(@Nullable NetworkPolicy next) {
            policy = requireNonNullElse(next, policy);
            Permissions now = permissions(sandbox.project(), policy);
            synchronized (valve) {
                wanted = now;
                enforce();
            }
        }

        void enforce() {
            synchronized (valve) {
                if (network != null) {
                    network.update(cutOff ? NOTHING : wanted);
                }
            }
        }

        boolean isInUse() {
            synchronized (valve) {
                return network != null && network.isInUse();
            }
        }

        synchronized void close() {
            synchronized (valve) {
                if (network != null) {
                    network.close();
                }
                network = null;
            }
            own.close();
            traffic.close();
        }

        @Override
        public void record(NetworkEvent event) {
            presence.touch();
            trail.network(event);
        }

        @Override
        public boolean takeMemory(long bytes) {
            return traffic.tryAdd(bytes);
        }

        @Override
        public void giveBackMemory(long bytes) {
            traffic.remove(bytes);
        }

        /** Only the sandbox's event loop calls this. */
        @Override
        public CompletableFuture<String> identityToken(String audience) {
            Instant now = node.clock().instant();
            tokens.values()
                    .removeIf(token -> token.made().plus(TOKEN_REUSE).isBefore(now)
                            || token.text().isCompletedExceptionally());
            return tokens.computeIfAbsent(audience, _ -> new Token(identities.sign(sandbox, sessionId, audience), now))
                    .text();
        }
    }
}
