package dev.glovebox.sandboxes;

import dev.glovebox.sandboxes.agent.Agent;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes a guest's programs trust its session's certificate authority, and the operator's. */
final class GuestTrust {
    private static final String BUNDLE = "/etc/ssl/certs/ca-certificates.crt";

    /** As on Vercel. */
    static final Map<String, String> VARIABLES = Stream.concat(
                    Stream.of(Map.entry("NODE_USE_SYSTEM_CA", "1")),
                    Stream.of(
                                    "SSL_CERT_FILE",
                                    "NODE_EXTRA_CA_CERTS",
                                    "CURL_CA_BUNDLE",
                                    "REQUESTS_CA_BUNDLE",
                                    "PIP_CERT",
                                    "NPM_CONFIG_CAFILE",
                                    "GIT_SSL_CAINFO",
                                    "AWS_CA_BUNDLE",
                                    "CARGO_HTTP_CAINFO",
                                    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH")
                            .map(name -> Map.entry(name, BUNDLE)))
            .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));

    private GuestTrust() {}

    /** Each replaces what an earlier session left, so a disk never trusts an authority but its running session's. */
    static List<Agent.Block> blocks(String sessionAuthority, String operatorAuthorities) {
        return List.of(
                new Agent.Block(BUNDLE, 0644, sessionAuthority + operatorAuthorities),
                // What dnf reads.
                new Agent.Block(
                        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", 0, sessionAuthority + operatorAuthorities),
                new Agent.Block("/usr/local/share/ca-certificates/vercel-proxy-ca.crt", 0644, sessionAuthority),
                new Agent.Block("/etc/pki/ca-trust/source/anchors/vercel-proxy-ca.pem", 0644, sessionAuthority),
                new Agent.Block("/usr/local/share/ca-certificates/glovebox-operator.crt", 0644, operatorAuthorities),
                new Agent.Block(
                        "/etc/sudoers.d/glovebox-trust",
                        0440,
                        "Defaults env_keep += \"" + String.join(" ", new TreeSet<>(VARIABLES.keySet())) + "\"\n"));
    }
}
