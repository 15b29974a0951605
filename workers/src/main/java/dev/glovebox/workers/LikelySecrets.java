package dev.glovebox.workers;

import java.util.Locale;
import java.util.regex.Pattern;

/** Tells the variables that are probably credentials, which a worker should not be able to read by accident. */
final class LikelySecrets {
    private static final Pattern CREDENTIAL = Pattern.compile(
            "SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|API_?KEY|(TOKEN|(^|_)(ACCESS|PRIVATE)?KEY|(^|_)(PASS|PWD|PAT|DSN))(_|\\d|$)|(^|_)AUTH(ORIZATION)?$");
    private static final Pattern ABOUT_ONE = Pattern.compile(
            "_(ID|NAME|URL|URI|ENDPOINT|PATH|FILE|HEADER|PREFIX|TTL|LIMIT|LENGTH)$|PUBL(IC|ISHABLE)_KEY");
    private static final Pattern CREDENTIAL_VALUE =
            Pattern.compile("^[a-z][a-z0-9+]{1,30}://[^/:@]*+:[^/@]++@|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----");

    private LikelySecrets() {}

    static boolean includes(String name, String value) {
        String words = name.replaceAll("(?<=[a-z])(?=[A-Z])", "_").toUpperCase(Locale.ROOT);
        return (CREDENTIAL.matcher(words).find() && !ABOUT_ONE.matcher(words).find())
                || CREDENTIAL_VALUE.matcher(value).find();
    }
}
