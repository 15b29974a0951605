package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "oauth",
        description = "Connect a worker to a provider. Its tokens are brokered, and refreshed.",
        footer = {"", "Example:", "  glovebox workers oauth start issues github --domain github.com,api.github.com"})
final class OAuthCommand {
    private static final String ALL = "/v1/workers/{}/oauth";

    @Command(
            name = "start",
            description = "Print the page at which to agree. --domain must cover the API and the provider's endpoints.")
    void start(@Mixin Api api, @Mixin Part part, @Mixin BindingOptions binding)
            throws IOException, InterruptedException {
        JsonNode flow = api.send("POST", part.path("oauth", "/start"), binding.json());
        api.report(
                flow,
                "open this within 15 minutes; the provider must allow the redirect to "
                        + flow.path("redirectUrl").asText() + ". The code will be exchanged at "
                        + flow.path("tokenEndpoint").asText());
        if (!api.json) {
            System.out.println(flow.path("url").asText());
        }
    }

    @Command(name = "list", aliases = "ls", description = "List its connections.")
    void list(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        api.table(
                api.get(Api.path(ALL, name)).path("connections"),
                "no connections",
                "key",
                "user",
                "domains",
                "expires=/expiresAt");
    }

    @Command(name = "revoke", description = "Forget a connection's tokens. The provider is not told.")
    void revoke(@Mixin Api api, @Mixin Part part, @Option(names = "--user", paramLabel = "USER") @Nullable String user)
            throws IOException, InterruptedException {
        api.report(api.send("DELETE", part.path("oauth", Api.path("?user={}", user)), null), "forgot " + part.key);
    }

    @Command(name = "show-redirect-url", description = "Print the URL to register with the provider.")
    void redirect(@Mixin Api api, @Parameters(paramLabel = "NAME") String name)
            throws IOException, InterruptedException {
        JsonNode url = api.get(Api.path(ALL, name)).path("redirectUrl");
        System.out.println(api.json ? url : url.asText());
    }
}
