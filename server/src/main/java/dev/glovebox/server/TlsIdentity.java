package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.store.Secret;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringReader;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;

/** The server's certificate chain and key, as PEM. */
public record TlsIdentity(String certificates, Secret key) {
    static final String STORE_PASSWORD = "in-memory";

    KeyStore keyStore() throws IOException {
        try {
            Certificate[] chain = chain();
            PrivateKey privateKey = privateKey();
            requirePair(privateKey, chain[0]);
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            store.setKeyEntry("server", privateKey, STORE_PASSWORD.toCharArray(), chain);
            return store;
        } catch (GeneralSecurityException | RuntimeException e) {
            throw new IOException("cannot use --tls-cert and --tls-key: " + e.getMessage(), e);
        }
    }

    private Certificate[] chain() throws GeneralSecurityException {
        // Only the certificates, so that one file may hold the key too.
        String blocks = Pattern.compile("(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----")
                .matcher(certificates)
                .results()
                .map(MatchResult::group)
                .collect(Collectors.joining("\n"));
        if (blocks.isEmpty()) {
            throw new GeneralSecurityException("--tls-cert holds no PEM certificate");
        }
        return CertificateFactory.getInstance("X.509")
                .generateCertificates(new ByteArrayInputStream(blocks.getBytes(UTF_8)))
                .toArray(Certificate[]::new);
    }

    private PrivateKey privateKey() throws IOException {
        try (PEMParser parser = new PEMParser(new StringReader(key.reveal()))) {
            for (Object item; (item = parser.readObject()) != null; ) {
                if ((item instanceof PEMKeyPair pair ? pair.getPrivateKeyInfo() : item)
                        instanceof PrivateKeyInfo info) {
                    return new JcaPEMKeyConverter().getPrivateKey(info);
                }
            }
        }
        throw new IOException("--tls-key holds no unencrypted PEM private key");
    }

    /** Otherwise the server would start, and every handshake fail. */
    private static void requirePair(PrivateKey key, Certificate certificate) throws GeneralSecurityException {
        Signature signature = Signature.getInstance(
                switch (key.getAlgorithm()) {
                    case "RSA" -> "SHA256withRSA";
                    case "EC", "ECDSA" -> "SHA256withECDSA";
                    default -> key.getAlgorithm();
                });
        signature.initSign(key);
        byte[] signed = signature.sign();
        signature.initVerify(certificate.getPublicKey());
        if (!signature.verify(signed)) {
            throw new GeneralSecurityException("the key does not belong to the first certificate");
        }
    }
}
