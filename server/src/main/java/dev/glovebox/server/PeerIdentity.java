package dev.glovebox.server;

import dev.glovebox.store.MasterKey;
import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.spec.EdECPrivateKeySpec;
import java.security.spec.NamedParameterSpec;
import java.time.Instant;
import java.util.Date;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.crypto.params.Ed25519PrivateKeyParameters;
import org.bouncycastle.crypto.util.SubjectPublicKeyInfoFactory;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/**
 * What nodes prove to each other in both directions: one key, derived from the master key, in a certificate that each
 * makes alike. So there is nothing to issue, renew or distribute.
 */
final class PeerIdentity {
    private static final X500Name NAME = new X500Name("CN=Glovebox node");
    private static final Instant NO_EXPIRY = Instant.parse("9999-12-31T23:59:59Z");

    private PeerIdentity() {}

    static SSLContext of(MasterKey masterKey) throws IOException {
        Ed25519PrivateKeyParameters seed = new Ed25519PrivateKeyParameters(masterKey.derive("peers v1"));
        try {
            PrivateKey key = KeyFactory.getInstance("Ed25519")
                    .generatePrivate(new EdECPrivateKeySpec(NamedParameterSpec.ED25519, seed.getEncoded()));
            Certificate certificate = new JcaX509CertificateConverter()
                    .getCertificate(new X509v3CertificateBuilder(
                                    NAME,
                                    BigInteger.ONE,
                                    Date.from(Instant.EPOCH),
                                    Date.from(NO_EXPIRY),
                                    NAME,
                                    SubjectPublicKeyInfoFactory.createSubjectPublicKeyInfo(seed.generatePublicKey()))
                            .build(new JcaContentSignerBuilder("Ed25519").build(key)));
            char[] password = TlsIdentity.STORE_PASSWORD.toCharArray();
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            store.setKeyEntry("node", key, password, new Certificate[] {certificate});
            KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            keys.init(store, password);
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(store);
            SSLContext context = SSLContext.getInstance("TLSv1.3");
            context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
            return context;
        } catch (GeneralSecurityException | OperatorCreationException e) {
            throw new IOException("cannot make the nodes' certificate: " + e.getMessage(), e);
        }
    }
}
