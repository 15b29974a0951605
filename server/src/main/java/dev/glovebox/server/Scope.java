package dev.glovebox.server;

import dev.glovebox.store.Token;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

/** What a token may do in its project. */
public enum Scope {
    /** See sandboxes, sessions, commands and their output, and workers' runs, logs and rows. */
    READ,
    /** Create, change, resume, stop and delete sandboxes. */
    MANAGE,
    /** Run, signal and feed commands. */
    EXEC,
    /** Read and write files. */
    FILES,
    /** Call workers' tools and automations, trigger their syncs, and see their webhooks' URLs. */
    CALL,
    /** Deploy, roll back, schedule and delete workers. */
    DEPLOY,
    /** Set workers' network policies. */
    POLICY,
    /** Set workers' variables, secrets and OAuth connections, and say where each may go. */
    SECRETS,
    /** See every project's usage, the metrics and the nodes. Only a token that names it has it. */
    OPERATOR;

    /** Any of these may see which workers there are. */
    static final Set<Scope> OF_WORKERS = Collections.unmodifiableSet(EnumSet.of(READ, CALL, DEPLOY, POLICY, SECRETS));

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    boolean isHeldBy(Token token) {
        return (token.scopes().isEmpty() && this != OPERATOR) || token.scopes().contains(label());
    }
}
