package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.store.Environment;
import dev.glovebox.store.Previews;
import dev.glovebox.store.Profile;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.Storage;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What may go into a sandbox's settings and commands. */
final class Checks {
    private static final int MAX_PATH_BYTES = 4095;

    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_-]{1,128}");
    private static final Set<String> RESERVED_NAMES = Set.of("sessions", "snapshots", "drives");
    private static final int MAX_PORTS = 15;
    private static final int MAX_KEPT = 10;
    private static final int MAX_MOUNT_CHARACTERS = 512;
    private static final Duration MAX_LIFETIME = Duration.ofDays(3653);
    private static final int MAX_TAGS = 5;
    private static final int MAX_TAG_CHARACTERS = 256;
    private static final int MAX_VARIABLES = 1024;
    private static final int MAX_ENVIRONMENT_BYTES = 256 * 1024;
    /** Linux's own limit for one argument or variable. */
    private static final int MAX_STRING_BYTES = 128 * 1024 - 1;

    private static final int MAX_ARGUMENTS_BYTES = 1024 * 1024;

    private Checks() {}

    static void name(String name) {
        require(NAME.matcher(name).matches(), "name must be 1 to 128 letters, digits, '-' or '_'");
        require(!RESERVED_NAMES.contains(name), "name cannot be '" + name + "', which is reserved");
    }

    static void settings(SandboxSettings settings, Limits limits) {
        int vcpus = settings.vcpus();
        require(vcpus == 1 || (vcpus > 0 && vcpus % 2 == 0), "resources.vcpus must be 1 or an even number");
        require(
                vcpus <= limits.guest().vcpus(),
                "resources.vcpus must be at most " + limits.guest().vcpus());
        long most = (long) vcpus * GuestLimits.MEGABYTES_PER_VCPU;
        require(
                settings.memoryMegabytes() >= GuestLimits.MIN_MEGABYTES && settings.memoryMegabytes() <= most,
                "resources.memory must be from %d to %d MB (%d for each vCPU)"
                        .formatted(GuestLimits.MIN_MEGABYTES, most, GuestLimits.MEGABYTES_PER_VCPU));
        timeout("timeout", Duration.ofMillis(settings.timeoutMillis()), limits);
        if (settings.environment() instanceof Environment.Given given) {
            environment(given.variables());
        }
        storage(settings.storage());
        List<Previews.Route> routes = settings.previews().routes();
        require(routes.size() <= MAX_PORTS, "ports may have at most " + MAX_PORTS + " entries");
        routes.forEach(route -> require(
                route.port() >= 1 && route.port() <= 65535 && route.port() != Agent.PORT,
                "ports must be from 1 to 65535, and not " + Agent.PORT + ", which is reserved"));
        require(settings.tags().size() <= MAX_TAGS, "tags may have at most " + MAX_TAGS + " entries");
        settings.tags()
                .forEach((key, value) -> require(
                        !key.isEmpty() && key.length() <= MAX_TAG_CHARACTERS && value.length() <= MAX_TAG_CHARACTERS,
                        "tags need a key, and keys and values may have at most " + MAX_TAG_CHARACTERS + " characters"));
    }

    /** @param millis 0 for ever; null for the default */
    static void lifetime(String field, @Nullable Long millis) {
        require(
                millis == null || millis <= MAX_LIFETIME.toMillis(),
                field + " must be 0, for never, or at most ten years in milliseconds");
    }

    /** One comes from an image or an archive, and so from anywhere. */
    static void profile(Profile profile) {
        require(
                profile.uid() >= 0
                        && profile.gid() >= 0
                        && profile.directory().startsWith("/")
                        && profile.environment().values().stream().allMatch(Objects::nonNull),
                "the image's user, directory or variables are malformed");
        Stream.of(profile.user(), profile.home(), profile.directory()).forEach(text -> path("", text));
        environment(profile.environment());
    }

    private static void storage(Storage storage) {
        lifetime("snapshotExpiration", storage.snapshotLifetimeMillis());
        if (storage.keepLast() != null) {
            require(
                    storage.keepLast().count() >= 1 && storage.keepLast().count() <= MAX_KEPT,
                    "keepLastSnapshots.count must be from 1 to " + MAX_KEPT);
            lifetime("keepLastSnapshots.expiration", storage.keepLast().lifetimeMillis());
        }
        List<Storage.Mount> mounts = storage.mounts();
        require(
                mounts.size() <= GuestSpec.MAX_ATTACHMENTS,
                "mounts may have at most " + GuestSpec.MAX_ATTACHMENTS + " entries");
        for (Storage.Mount mount : mounts) {
            require(
                    mount.path().length() <= MAX_MOUNT_CHARACTERS
                            && mount.path()
                                    .matches("(?!/(proc|sys|dev|\\.glovebox)(/|$))(/(?!\\.\\.?(/|$))[^/\\x00]+)+/?"),
                    "mounts: '" + mount.path() + "' must be an absolute path of at most " + MAX_MOUNT_CHARACTERS
                            + " characters, with no dots, outside /proc, /sys and /dev");
            require(
                    mounts.stream()
                                    .filter(other -> (other.path() + "/")
                                            .startsWith(mount.path().replaceFirst("/$", "") + "/"))
                                    .count()
                            == 1,
                    "mounts: another path is within " + mount.path());
            require(
                    mount.frozen()
                            || mounts.stream()
                                            .filter(other -> other.drive().equals(mount.drive()) && !other.frozen())
                                            .count()
                                    == 1,
                    "mounts: drive '" + mount.drive() + "' can be written at one path only");
        }
    }

    static void timeout(String field, Duration timeout, Limits limits) {
        if (!timeout.isPositive() || timeout.compareTo(limits.maxTimeout()) > 0) {
            throw new ApiException(
                    ErrorCode.SANDBOX_TIMEOUT_INVALID,
                    "%s must be from 1 to %d ms (%s)"
                            .formatted(field, limits.maxTimeoutMillis(), Limits.words(limits.maxTimeout())));
        }
    }

    static void environment(Map<String, String> variables) {
        require(variables.size() <= MAX_VARIABLES, "env may have at most " + MAX_VARIABLES + " variables");
        variables
                .keySet()
                .forEach(name -> require(
                        !name.isEmpty() && !name.contains("="), "a name in env cannot be empty or contain '='"));
        strings(
                "env",
                variables.entrySet().stream()
                        .map(entry -> entry.getKey() + "=" + entry.getValue())
                        .toList(),
                MAX_ENVIRONMENT_BYTES);
    }

    static void commandLine(List<String> line) {
        require(!line.getFirst().isEmpty(), "command cannot be empty");
        strings("command and args", line, MAX_ARGUMENTS_BYTES);
    }

    /** Only joins. The guest resolves the result, so a link or ".." in it can lead nowhere but the guest. */
    static String path(String directory, String path) {
        String joined = path.startsWith("/") ? path : directory + (directory.endsWith("/") ? "" : "/") + path;
        require(joined.indexOf(0) < 0, "a path cannot contain a NUL character");
        require(
                joined.getBytes(UTF_8).length <= MAX_PATH_BYTES,
                "a path may have at most " + MAX_PATH_BYTES + " bytes");
        return joined;
    }

    private static void strings(String field, List<String> strings, int maxBytes) {
        long total = 0;
        for (String string : strings) {
            int bytes = string.getBytes(UTF_8).length;
            require(string.indexOf(0) < 0, field + " cannot contain a NUL character");
            require(
                    bytes <= MAX_STRING_BYTES,
                    "each entry of " + field + " may have at most " + MAX_STRING_BYTES + " bytes");
            total += bytes + 1;
        }
        require(total <= maxBytes, field + " may have at most " + maxBytes + " bytes in all");
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw ApiException.badRequest(message);
        }
    }
}
