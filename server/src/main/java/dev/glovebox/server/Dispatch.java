package dev.glovebox.server;

import dev.glovebox.sandboxes.Quotas;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.sandboxes.fleet.Elsewhere;
import dev.glovebox.store.Plan;
import dev.glovebox.store.Project;
import dev.glovebox.store.Stores;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.time.InstantSource;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Takes an authenticated request past the rate limits and its idempotency key, to its handler or to another node's. */
final class Dispatch {
    private static final Pattern ENDING = Pattern.compile(".*/sandboxes/(sessions/)?sbx_\\w+/(stop|snapshot)");
    private static final Project OPERATOR = new Project("", "operator");

    private final Throttle throttle;
    private final Quotas quotas;
    private final Idempotency idempotency;
    private final Peers peers;
    private final @Nullable SharedRate sharedRate;

    Dispatch(Throttle throttle, Sandboxes sandboxes, Stores stores, Peers peers, InstantSource clock) {
        this.throttle = throttle;
        this.quotas = sandboxes.quotas();
        this.idempotency = new Idempotency(stores.database(), stores.key(), sandboxes.fleet(), clock);
        this.peers = peers;
        this.sharedRate = sandboxes.fleet().isAlone()
                ? null
                : new SharedRate(stores.database().requestCounts(), clock);
    }

    /** @param holdsBody false if the handler streams it */
    void run(Context context, Call call, boolean holdsBody, Router.Handler handler) throws Exception {
        String key = context.method().equals(HandlerType.GET) ? null : context.header("Idempotency-Key");
        if (key != null && !holdsBody) {
            throw Router.takesNoKey();
        }
        // The operator must be able to revoke the token that has used up a project's rate.
        boolean operator = ConsolePasses.isOperator(call.token().id());
        Plan plan = operator ? Plan.NONE : quotas.plan(call.project());
        if (sharedRate != null && call.passed().isEmpty()) {
            sharedRate.admit(call.project(), plan);
        }
        Project payer = operator ? OPERATOR : call.project();
        call.admit(throttle.admit(payer, plan));
        Connections.keepFor(payer, Peers.requestOf(context), call.permit()::close);
        var _ = ScopedValue.where(AuditTrail.CALLER, call.token().id()).call(() -> {
            deliver(
                    context,
                    call,
                    key == null
                            ? handler
                            : keyed -> idempotency.handle(
                                    keyed, key, ENDING.matcher(context.path()).matches(), handler));
            return true;
        });
    }

    private void deliver(Context context, Call call, Router.Handler handler) throws IOException, InterruptedException {
        while (true) {
            try {
                handler.handle(call);
                return;
            } catch (Elsewhere target) {
                if (peers.forward(context, call, target)) {
                    return;
                }
                call.passOver(target.node());
            }
        }
    }
}
