package dev.glovebox.workers;

import dev.glovebox.sandboxes.ApiException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * On whose behalf something runs.
 *
 * @param tokenId null if a schedule or a webhook caused it
 * @param user the end user whose tokens it gets
 * @param logs gets what the worker prints, as it does; it must not throw
 */
public record Caller(@Nullable String tokenId, @Nullable String user, Consumer<String> logs) {
    static final Caller SERVER = new Caller(null, null, _ -> {});

    public Caller {
        if (user != null) {
            checkUser(user);
        }
    }

    public static String checkUser(String user) {
        if (!user.matches("[^\\p{C}\\s]{1,200}")) {
            throw ApiException.badRequest(
                    "a user must be 1 to 200 printable characters with no space, such as an id or an address");
        }
        return user;
    }
}
