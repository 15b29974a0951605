package dev.glovebox.server;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.SandboxLocks;
import dev.glovebox.sandboxes.fleet.Elsewhere;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.Database;
import dev.glovebox.store.IdempotencyTable;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Project;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Makes a request that has an {@code Idempotency-Key} take effect at most once. The key is on disk before the effect, so after a crash a repeat is told that the outcome is unknown, and is not carried out. */
final class Idempotency {
    private static final Duration RETENTION = Duration.ofDays(1);
    private static final long KEPT_BYTES = 128L << 20;
    private static final int MAX_REPLY_CHARACTERS = 256 * 1024;

    private final Map<Project, Long> writtenSinceTrim = new ConcurrentHashMap<>();
    private final IdempotencyTable table;
    private final MasterKey masterKey;
    private final InstantSource clock;
    private final SandboxLocks locks;

    Idempotency(Database database, MasterKey masterKey, Fleet fleet, InstantSource clock) {
        this.locks = new SandboxLocks(fleet, "request");
        this.table = database.idempotencyKeys();
        this.masterKey = masterKey;
        this.clock = clock;
    }

    void handle(Call call, String key, Router.Handler handler) throws IOException, InterruptedException {
        if (!key.matches("[!-~]{1,255}")) {
            throw ApiException.badRequest("Idempotency-Key must be 1 to 255 ASCII characters, with no space");
        }
        Project project = call.project();
        String fingerprint = HexFormat.of().formatHex(masterKey.derive("request v1 " + call.identity()));
        String owner = "reply " + fingerprint;
        // A repeat waits until the first has its reply, which may be long before its stream ends.
        Deque<SandboxLocks.Held> held = new ArrayDeque<>(List.of(locks.lock(project, key)));
        try {
            IdempotencyTable.Entry known = table.claim(project, key, fingerprint, clock.instant(), RETENTION)
                    .orElse(null);
            if (known != null) {
                replay(call, known, fingerprint, owner);
                return;
            }
            wrote(project, IdempotencyTable.ROW_BYTES);
            call.onOutcome((status, json) -> {
                if (json.length() <= MAX_REPLY_CHARACTERS) {
                    table.setReply(project, key, masterKey.seal(owner, status + json));
                    wrote(project, json.length());
                }
                held.pop().close();
            });
            try {
                handler.handle(call);
            } catch (ApiException refusal) {
                // These may come after the effect.
                if (!held.isEmpty()
                        && refusal.code() != ErrorCode.INTERNAL_ERROR
                        && refusal.code() != ErrorCode.SANDBOX_UNREACHABLE) {
                    table.release(project, key);
                }
                throw refusal;
            } catch (Elsewhere untouched) {
                call.onOutcome((_, _) -> {});
                table.release(project, key);
                throw untouched;
            }
        } finally {
            held.forEach(SandboxLocks.Held::close);
        }
    }

    private void wrote(Project project, long bytes) {
        if (writtenSinceTrim.merge(project, bytes, Long::sum) > KEPT_BYTES / 8) {
            writtenSinceTrim.remove(project);
            table.trim(project, KEPT_BYTES);
        }
    }

    private void replay(Call call, IdempotencyTable.Entry known, String fingerprint, String owner) {
        if (!known.fingerprint().equals(fingerprint)) {
            throw new ApiException(ErrorCode.CONFLICT, "this Idempotency-Key was used for another request");
        }
        String reply = Optional.ofNullable(known.reply())
                .flatMap(stored -> masterKey.open(owner, stored))
                .orElseThrow(() -> new ApiException(
                        ErrorCode.OUTCOME_UNKNOWN,
                        "the request with this Idempotency-Key may have taken effect, but its reply was not kept"));
        call.replay(Integer.parseInt(reply.substring(0, 3)), reply.substring(3));
    }
}
