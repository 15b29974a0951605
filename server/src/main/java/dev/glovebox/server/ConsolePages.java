package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Ids;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;

/** The console's files. They hold nothing secret. */
final class ConsolePages {
    static final String ROOT = "/console";

    private static final Map<String, String> TYPES =
            Map.of("main.js", "text/javascript", "main.css", "text/css", "icon.svg", "image/svg+xml");

    /** The nonce is for the style sheets that the terminal makes. No script can turn text into markup. */
    private static final String POLICY =
            "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

    private ConsolePages() {}

    static void register(Router router) {
        router.addOpenForConsole(HandlerType.GET, "/", context -> context.redirect(ROOT + "/"));
        router.addOpenForConsole(HandlerType.GET, ROOT, ConsolePages::page);
        TYPES.forEach((name, type) -> router.addOpenForConsole(
                HandlerType.GET,
                ROOT + "/" + name,
                context -> isolated(context, "default-src 'none'")
                        .contentType(type + "; charset=utf-8")
                        .result(open(name))));
    }

    private static void page(Context context) throws IOException {
        String nonce = Ids.randomHex(16);
        try (InputStream page = open("index.html")) {
            isolated(context, POLICY.replace("{nonce}", nonce))
                    .contentType("text/html; charset=utf-8")
                    .result(new String(page.readAllBytes(), UTF_8)
                            .replace("{nonce}", nonce)
                            .getBytes(UTF_8));
        }
    }

    private static Context isolated(Context context, String policy) {
        return context.header("Content-Security-Policy", policy)
                .header("Referrer-Policy", "no-referrer")
                .header("Cross-Origin-Opener-Policy", "same-origin")
                .header("Cross-Origin-Resource-Policy", "same-origin");
    }

    private static InputStream open(String name) {
        InputStream file = ConsolePages.class.getResourceAsStream("console/" + name);
        if (file == null) {
            throw new ApiException(ErrorCode.NOT_FOUND, "this build has no console; the glovebox script builds one");
        }
        return file;
    }
}
