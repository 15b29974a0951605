package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.gateway.CertificateAuthority;
import dev.glovebox.gateway.policy.HostNames;
import dev.glovebox.machine.DataSize;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the host's administrator has set up for its own programs' network. */
final class HostNetwork {
    private static final List<Path> LOCAL_AUTHORITIES =
            List.of(Path.of("/usr/local/share/ca-certificates"), Path.of("/etc/pki/ca-trust/source/anchors"));
    private static final int MAX_AUTHORITY_BYTES = 512 * 1024;
    private static final int MAX_HOSTS_LINES = 10_000;

    private HostNetwork() {}

    /** With none listed it is this machine, as for the C library. */
    static List<String> resolvers() throws IOException {
        List<String> listed = words(Path.of("/etc/resolv.conf")).stream()
                .filter(line ->
                        line.getFirst().equals("nameserver") && line.get(1).matches("[0-9a-fA-F:.]+"))
                .map(line -> line.get(1))
                .toList();
        return listed.isEmpty() ? List.of("127.0.0.1") : listed;
    }

    static Map<String, String> hosts() throws IOException {
        Map<String, String> hosts = new HashMap<>();
        for (List<String> line : words(Path.of("/etc/hosts"))) {
            if (line.getFirst().matches("((25[0-5]|2[0-4]\\d|1?\\d?\\d)(\\.(?!$)|$)){4}")) {
                line.stream()
                        .skip(1)
                        .flatMap(name -> HostNames.normal(name).stream())
                        .forEach(name -> hosts.putIfAbsent(name, line.getFirst()));
            }
        }
        return hosts;
    }

    /** The given files' certificates and those added to the host, as PEM. Nothing else in the files is copied. */
    static String authorities(List<Path> given) throws IOException {
        Set<String> found = new LinkedHashSet<>();
        for (Path file : given) {
            List<X509Certificate> certificates = certificates(file);
            if (certificates.isEmpty()) {
                throw new IOException("--trust-ca " + file + " holds no certificate");
            }
            certificates.forEach(certificate -> found.add(CertificateAuthority.pem(certificate)));
        }
        for (Path directory :
                LOCAL_AUTHORITIES.stream().filter(Files::isDirectory).toList()) {
            try (Stream<Path> files = Files.walk(directory, 4)) {
                // Debian trusts only the files that end in .crt.
                for (Path file : files.filter(Files::isRegularFile)
                        .filter(file ->
                                file.startsWith("/etc") || file.toString().endsWith(".crt"))
                        .sorted()
                        .toList()) {
                    certificates(file).forEach(certificate -> found.add(CertificateAuthority.pem(certificate)));
                }
            }
        }
        String pem = String.join("", found);
        if (pem.length() > MAX_AUTHORITY_BYTES) {
            throw new IOException(
                    "the certificate authorities may have at most " + new DataSize(MAX_AUTHORITY_BYTES) + " in all");
        }
        return pem;
    }

    /** PEM, among any other text, or else DER. */
    private static List<X509Certificate> certificates(Path file) throws IOException {
        List<MatchResult> blocks = Pattern.compile("(?s)-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----")
                .matcher(TextFiles.read(file))
                .results()
                .toList();
        List<X509Certificate> certificates = new ArrayList<>();
        try {
            CertificateFactory factory = CertificateFactory.getInstance("X.509");
            for (MatchResult block : blocks) {
                certificates.add((X509Certificate) factory.generateCertificate(
                        new ByteArrayInputStream(Base64.getMimeDecoder().decode(block.group(1)))));
            }
            return blocks.isEmpty()
                    ? List.of((X509Certificate)
                            factory.generateCertificate(new ByteArrayInputStream(Files.readAllBytes(file))))
                    : certificates;
        } catch (CertificateException | IllegalArgumentException e) {
            return List.of();
        }
    }

    private static List<List<String>> words(Path file) throws IOException {
        try (Stream<String> lines = Files.lines(file, ISO_8859_1)) {
            return lines.map(
                            line -> List.of(line.replaceFirst("#.*", "").strip().split("\\s+")))
                    .filter(line -> line.size() > 1)
                    .limit(MAX_HOSTS_LINES)
                    .toList();
        } catch (NoSuchFileException e) {
            return List.of();
        }
    }
}
