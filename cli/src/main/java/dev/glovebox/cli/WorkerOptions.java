package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.store.Secret;
import dev.glovebox.workers.WorkerSettings;
import java.io.IOException;
import java.net.URI;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The operator's settings for workers. */
final class WorkerOptions {
    /** What npm itself uses when nothing is set. */
    private static final String USUAL_REGISTRY = "https://registry.npmjs.org/";

    private static final Pattern URL = Pattern.compile("(?i)(https?://)(?:([^:@/]*):([^@/]+)@)?([^@]+)");
    private static final Pattern SETTING = Pattern.compile("(?m)^\\h*registry\\h*=\\h*[\"']?([^\\s\"';#]+)");

    @Option(
            names = "--npm-registry",
            paramLabel = "URL",
            description =
                    "All that workers' builds can reach, as https://[USER:PASSWORD@|:TOKEN@]HOST/PATH. Every project can read with that login. Default: the host's npm setting, without its login.")
    @Nullable
    String registry;

    @Option(
            names = "--max-worker-runs",
            paramLabel = "N",
            description = "At once in one project, of which one worker gets half. Default: 16.")
    int runs = 16;

    /** It reads the host's files, which the server cannot. */
    WorkerSettings settings(Map<String, String> environment) throws IOException {
        return settings(registry != null ? registry : withoutLogin(ofHost(environment)));
    }

    /** For a server that builds nothing, and must start whatever the host's setting is. */
    WorkerSettings unused() {
        return settings(USUAL_REGISTRY);
    }

    private WorkerSettings settings(String given) {
        if (runs < 1 || runs > 10_000) {
            throw new IllegalArgumentException("--max-worker-runs must be from 1 to 10000");
        }
        Matcher url = URL.matcher(given.strip());
        try {
            if (url.matches()) {
                return new WorkerSettings(
                        new Action.Forward(URI.create(url.group(1) + url.group(4))).url(),
                        url.group(3) == null ? null : login(url.group(2), url.group(3)),
                        runs);
            }
        } catch (IllegalArgumentException _) {
            // Its message may quote a password.
        }
        throw new IllegalArgumentException((registry == null ? "the host's npm registry cannot be used; " : "")
                + "--npm-registry must be an http or https URL with no query");
    }

    private static Secret login(String user, String password) {
        String decoded = URLDecoder.decode(((user.isEmpty() ? "" : user + ":") + password).replace("+", "%2B"), UTF_8);
        return new Secret(new Header(
                        "Authorization",
                        user.isEmpty()
                                ? "Bearer " + decoded
                                : "Basic " + Base64.getEncoder().encodeToString(decoded.getBytes(UTF_8)))
                .value());
    }

    /** Every project could read with it, so only the operator may give one. */
    private static String withoutLogin(String url) {
        String bare = url.replaceFirst("://[^/]*@", "://");
        if (!bare.equals(url)) {
            Glovebox.say(
                    "workers' builds do not get the login in the host's npm setting; --npm-registry gives them one");
        }
        return bare;
    }

    /** In npm's order. */
    private static String ofHost(Map<String, String> environment) throws IOException {
        Map<String, String> settings = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        environment.forEach((name, value) -> settings.compute(name, (_, earlier) -> value.isEmpty() ? earlier : value));
        if (settings.containsKey("npm_config_registry")) {
            return settings.get("npm_config_registry");
        }
        for (String file : List.of(
                settings.getOrDefault("npm_config_userconfig", Installation.userHome() + "/.npmrc"),
                settings.getOrDefault("npm_config_globalconfig", Installation.npmPrefix() + "/etc/npmrc"),
                "/etc/npmrc")) {
            List<MatchResult> found = SETTING.matcher(
                            Files.isRegularFile(Path.of(file)) ? TextFiles.read(Path.of(file)) : "")
                    .results()
                    .toList();
            if (!found.isEmpty()) {
                return Pattern.compile("\\$\\{(\\w+)}")
                        .matcher(found.getLast().group(1))
                        .replaceAll(name ->
                                Matcher.quoteReplacement(environment.getOrDefault(name.group(1), name.group())));
            }
        }
        return USUAL_REGISTRY;
    }
}
