package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.audit.AuditReader;
import dev.glovebox.sandboxes.audit.AuditTrail;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.time.Duration;

/** A sandbox's audit trail, as lines of JSON. */
final class AuditRoutes {
    private static final Duration KEEP_ALIVE = Duration.ofSeconds(10);

    private final Sandboxes sandboxes;

    AuditRoutes(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    void register(Router router) {
        router.add(
                HandlerType.GET,
                "/v2/sandboxes/{name}/audit",
                Scope.READ,
                call -> send(call, () -> sandboxes.audit(call.project(), call.path("name"))));
    }

    interface Finding {
        AuditTrail trail() throws IOException;
    }

    static void send(Call call, Finding finding) throws IOException, InterruptedException {
        String after = call.query("after").orElse("0");
        if (!after.matches("\\d{1,15}")) {
            throw ApiException.badRequest("after must be the seq of a record");
        }
        boolean follow = call.queryFlag("follow");
        try (AuditReader reader = finding.trail().read(Long.parseLong(after))) {
            Writer out = new OutputStreamWriter(call.stream("application/x-ndjson"), UTF_8);
            for (Duration patience = Duration.ZERO; reader.copyTo(out, patience) && follow; patience = KEEP_ALIVE) {
                // The blank line is how a reader that has gone is noticed.
                out.append('\n').flush();
            }
            out.flush();
        }
    }
}
