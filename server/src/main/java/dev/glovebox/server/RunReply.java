package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.workers.Caller;
import dev.glovebox.workers.Failure;
import dev.glovebox.workers.Outcome;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Answers a request that runs something. A caller that accepts lines of JSON gets the logs as they come, and then the
 * outcome as the last line; any other gets the outcome alone.
 */
final class RunReply {
    private static final String LINES = "application/x-ndjson";

    private final Call call;
    private final boolean streams;
    private @Nullable OutputStream out;
    private boolean gone;

    RunReply(Call call) {
        this.call = call;
        this.streams = call.header("Accept").orElse("").contains(LINES);
    }

    Caller caller(@Nullable String user) {
        return call.caller(user, text -> {
            if (streams) {
                send(Wire.object().put("log", text).toString());
            }
        });
    }

    void finish(Outcome given) throws IOException {
        try (Outcome outcome = given) {
            finish(WorkerWire.outcome(outcome));
        }
    }

    /** It has been written when this returns. */
    void finish(ObjectNode outcome) throws IOException {
        int status = streams || !outcome.has("error")
                ? 200
                : outcome.at("/error/code").asText().equals(Failure.Code.INVALID_INPUT.label()) ? 400 : 422;
        String json = outcome.toString();
        call.outcome(status, json);
        if (!streams) {
            call.status(status);
        }
        send(json);
    }

    /** A run goes on, and is recorded, when its caller has gone. */
    private void send(String line) {
        try {
            if (!gone) {
                out = out != null ? out : call.stream(streams ? LINES : "application/json");
                out.write((line + "\n").getBytes(UTF_8));
                out.flush();
            }
        } catch (IOException e) {
            gone = true;
        }
    }
}
