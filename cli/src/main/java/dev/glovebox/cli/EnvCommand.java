package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.client.Endpoint;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;

@Command(
        name = "env",
        description =
                "Print shell commands that point Vercel's Node and Python clients at the server in GLOVEBOX_URL and GLOVEBOX_TOKEN.",
        footer = {
            "",
            "GLOVEBOX_CA_FILE names the certificate authority of a server that has a private one.",
            "",
            "Example:",
            "  eval \"$(glovebox env)\""
        })
final class EnvCommand implements Callable<Integer> {
    private static final String PREFIX = "glovebox-redirect-";
    private static final Pattern EARLIER_PRELOAD =
            Pattern.compile("\\s*--require \"(?:[^\"\\\\]|\\\\.)*" + PREFIX + "[0-9a-f]+\\.cjs\"");

    @Override
    public Integer call() throws IOException, InterruptedException {
        Map<String, String> environment = System.getenv();
        Endpoint server = Endpoint.required();
        JsonNode owner = owner(server);
        String preload = UserFiles.install("redirect.cjs", PREFIX + "{}.cjs")
                .toString()
                .replace("\\", "\\\\")
                .replace("\"", "\\\"");
        Path site = UserFiles.install("sitecustomize.py", PREFIX + "{}/sitecustomize.py");
        export("GLOVEBOX_URL", server.url().toString());
        if (server.authorities() != null) {
            export("GLOVEBOX_CA_FILE", server.authorities().toString());
        }
        export("GLOVEBOX_TOKEN", server.token());
        export("GLOVEBOX_STAND_IN", standIn(owner));
        // No HTTP client sends a header that has a line break, so one that misses the redirect fails before its
        // request. With no token at all it would turn to the user's Vercel login.
        System.out.println("export VERCEL_OIDC_TOKEN=\"$GLOVEBOX_STAND_IN$(printf"
                + " '\\nonly for the Node and Python programs that glovebox env redirects')\"");
        // The clients prefer these, so Vercel's own that were left in them would be used.
        export("VERCEL_AUTH_TOKEN", "");
        export("VERCEL_OIDC_TOKEN_FILE", "");
        export("VERCEL_TEAM_ID", owner.path("owner_id").asText());
        export("VERCEL_PROJECT_ID", owner.path("project_id").asText());
        export("VERCEL_TELEMETRY_DISABLED", "1");
        export("SANDBOX_SKIP_VERSION_CHECK", "1");
        export(
                "NODE_OPTIONS",
                (EARLIER_PRELOAD
                                        .matcher(environment.getOrDefault("NODE_OPTIONS", ""))
                                        .replaceAll("") + " --require \"" + preload + "\"")
                        .strip());
        export(
                "PYTHONPATH",
                Stream.concat(
                                Stream.of(String.valueOf(site.getParent())),
                                Stream.of(environment
                                                .getOrDefault("PYTHONPATH", "")
                                                .split(File.pathSeparator, -1))
                                        .filter(entry -> !entry.isEmpty() && !entry.contains(PREFIX)))
                        .collect(Collectors.joining(File.pathSeparator)));
        return 0;
    }

    private static void export(String name, String value) {
        System.out.println("export " + name + "='" + value.replace("'", "'\\''") + "'");
    }

    /** The token's team and project. Only the server knows which of a provider's claims name them. */
    private static JsonNode owner(Endpoint server) throws IOException, InterruptedException {
        JsonNode claims = claims(server.token());
        if (claims.path("iss").asText("glovebox").equals("glovebox")) {
            return claims;
        }
        JsonNode user = Connections.open(server).send("GET", "/v2/user", null).path("user");
        return Api.object()
                .put("owner_id", user.path("defaultTeamId").asText())
                .put("project_id", user.path("projectId").asText());
    }

    /** An unsigned JWT with the claims that Vercel's clients read. It does not expire, or they would renew it at Vercel. */
    private static String standIn(JsonNode owner) {
        ObjectNode claims = Api.object().put("exp", 1L << 33);
        for (String claim : List.of("owner", "project")) {
            String name = owner.path(claim + "_id").asText();
            claims.put(claim, name).put(claim + "_id", name);
        }
        return Stream.of("{\"alg\":\"HS256\",\"typ\":\"JWT\"}", claims.toString(), "unsigned")
                .map(part -> Base64.getUrlEncoder().withoutPadding().encodeToString(part.getBytes(UTF_8)))
                .collect(Collectors.joining("."));
    }

    private static JsonNode claims(String token) {
        String[] parts = token.split("\\.", -1);
        try {
            return parts.length == 3
                    ? new JsonMapper().readTree(Base64.getUrlDecoder().decode(parts[1]))
                    : Api.object();
        } catch (IOException | IllegalArgumentException e) {
            return Api.object();
        }
    }
}
