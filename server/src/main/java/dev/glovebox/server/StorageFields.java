package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.policy.HostNames;
import dev.glovebox.sandboxes.Source;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Storage;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLDecoder;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the fields of a sandbox that are about its files. */
final class StorageFields {
    private static final int MAX_URL_CHARACTERS = 8192;

    private StorageFields() {}

    /** What is absent stays as it is. */
    static Storage apply(Fields body, Storage base) {
        Storage.KeepLast keepLast = body.object("keepLastSnapshots")
                .map(keep -> keep.allowOnly(List.of("count", "expiration", "deleteEvicted")))
                .map(keep -> new Storage.KeepLast(
                        keep.smallCount("count").orElseThrow(() -> keep.missing("count")),
                        keep.count("expiration").orElse(null),
                        keep.flag("deleteEvicted").orElse(true)))
                .orElse(body.keys().contains("keepLastSnapshots") ? null : base.keepLast());
        return new Storage(
                body.count("snapshotExpiration").orElse(base.snapshotLifetimeMillis()),
                keepLast,
                body.object("mounts")
                        .map(mounts -> mounts.keys().stream()
                                .map(path -> mount(mounts, path))
                                .toList())
                        .orElse(base.mounts()));
    }

    static @Nullable String snapshotId(Fields body) {
        return source(body)
                .filter(source -> source.requiredText("type").equals("snapshot"))
                .map(source -> source.allowOnly(List.of("type", "snapshotId")).requiredText("snapshotId"))
                .orElse(null);
    }

    static @Nullable Source fetched(Fields body) {
        return source(body)
                .flatMap(source -> switch (source.requiredText("type")) {
                    case "snapshot" -> Optional.empty();
                    case "git" ->
                        Optional.of(fetched(
                                source.allowOnly(List.of("type", "url", "depth", "revision", "username", "password")),
                                true));
                    case "tarball" -> Optional.of(fetched(source.allowOnly(List.of("type", "url")), false));
                    default -> throw source.invalid("type", "it must be git, tarball or snapshot");
                })
                .orElse(null);
    }

    private static Optional<Fields> source(Fields body) {
        return body.object("source").filter(_ -> body.asksFor("source"));
    }

    /** No message quotes the URL, which may hold a password. */
    private static Source fetched(Fields source, boolean git) {
        Matcher parts = Pattern.compile("(?i)(https?://)(?:([^/?#]*)@)?([\\w.-]+)(:\\d{1,5})?([/?][!-~]*)?")
                .matcher(source.requiredText("url"));
        URI url;
        try {
            if (source.requiredText("url").length() > MAX_URL_CHARACTERS || !parts.matches()) {
                throw new URISyntaxException("", "");
            }
            url = new URI((parts.group(1) + parts.group(3)).toLowerCase(Locale.ROOT)
                            + requireNonNullElse(parts.group(4), "")
                            + requireNonNullElse(parts.group(5), ""))
                    .parseServerAuthority();
        } catch (URISyntaxException e) {
            throw source.invalid(
                    "url", "it must be an http or https URL of at most " + MAX_URL_CHARACTERS + " characters");
        }
        Optional<String> login = source.text("username")
                .or(() -> source.text("password").map(_ -> ""))
                .map(user -> user + ":" + source.text("password").orElse(""))
                .or(() -> Optional.ofNullable(parts.group(2))
                        .map(given -> source.checked("url", () -> URLDecoder.decode(given.replace("+", "%2B"), UTF_8))
                                + (given.contains(":") ? "" : ":")));
        String revision = source.text("revision").orElse("");
        if (!revision.matches("(?:[^-\\p{Cc}\\s:][^\\p{Cc}\\s:]{0,254})?")) {
            throw source.invalid("revision", "it must be a branch, a tag or a commit");
        }
        if (login.isPresent()
                && (login.get().length() > 4096
                        || (!git
                                && !(url.getScheme().equals("https")
                                        && HostNames.normal(url.getHost()).isPresent())))) {
            throw source.invalid(
                    "url", "credentials may have 4096 characters, and a tarball's need https and a host name");
        }
        return new Source(
                git,
                url,
                source.smallCount("depth").orElse(0),
                revision,
                login.map(text -> new Secret(Base64.getEncoder().encodeToString(text.getBytes(UTF_8))))
                        .orElse(null));
    }

    private static Storage.Mount mount(Fields mounts, String path) {
        Fields mount =
                mounts.object(path).orElseThrow(() -> mounts.missing(path)).allowOnly(List.of("drive", "mode"));
        boolean frozen = switch (mount.text("mode").orElse("read-write")) {
            case "read-write" -> false;
            case "snapshot", "read-only" -> true;
            default -> throw mount.invalid("mode", "it must be read-write or snapshot");
        };
        return new Storage.Mount(path, mount.requiredText("drive"), frozen);
    }
}
