package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.MachineException;
import dev.glovebox.store.Base;
import dev.glovebox.store.CustomImage;
import dev.glovebox.store.Ids;
import dev.glovebox.store.ImageTable;
import dev.glovebox.store.KeptDisk;
import dev.glovebox.store.Profile;
import dev.glovebox.store.Project;
import dev.glovebox.store.Secret;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Turns the name of an image into what a sandbox starts from. A custom image is unpacked once for each project, on a
 * disk over an almost empty base, and each sandbox's disk is a clone of that one.
 */
public final class CustomImages {
    static final JsonMapper JSON = JsonMapper.builder()
            .enable(
                    DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES,
                    DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
            .build();

    /** A burst of sandboxes asks the registry once. */
    private static final Duration TAG_FRESHNESS = Duration.ofSeconds(10);

    private static final Duration UNUSED_LIFETIME = Duration.ofDays(30);
    private static final int MAX_IMAGES = 1000;
    private static final int MAX_RESULT_BYTES = 512 * 1024;
    private static final int NOT_FOUND = 3;
    private static final int UNAVAILABLE = 4;

    /** Gives the second script the first as a module. */
    private static final String LOADER = """
            import sys, types
            module = sys.modules["image_layers"] = types.ModuleType("image_layers")
            exec(sys.argv[1], module.__dict__)
            exec(sys.argv[2])""";

    private final Node node;
    private final ImageTable table;
    private final StorageSettings settings;
    private final ImagePreparation builtIn;
    private final Workshop workshop;
    private final LooseDisks disks;
    private final SandboxLocks locks;

    CustomImages(Node node, StorageSettings settings, ImagePreparation builtIn, Workshop workshop, LooseDisks disks) {
        this.node = node;
        this.locks = new SandboxLocks(node.fleet(), "image");
        this.table = node.database().images();
        this.settings = settings;
        this.builtIn = builtIn;
        this.workshop = workshop;
        this.disks = disks;
    }

    public List<CustomImage> list(Project project) {
        return table.of(project);
    }

    /** Takes an OCI layout or what {@code docker save} writes, and replaces any image of that name. */
    public CustomImage importFrom(Project project, String name, InputStream archive) {
        ImageReference reference = ImageReference.parse(name)
                .filter(parsed -> !parsed.isPinned() && ImageName.find(name).isEmpty())
                .orElseThrow(
                        () -> ApiException.badRequest(
                                "an image's name must be like app or team/app:1.2, in lower case, and not that of a built-in image"));
        try (var _ = locks.lock(project, reference.toString())) {
            return unpack(project, reference, JSON.createObjectNode(), archive);
        }
    }

    /** Sandboxes and snapshots that came from it have copies of their own. */
    public CustomImage delete(Project project, String name) {
        String reference =
                ImageReference.parse(name).map(ImageReference::toString).orElse(name);
        try (var _ = locks.lock(project, reference)) {
            CustomImage image = table.find(project, reference)
                    .orElseThrow(
                            () -> new ApiException(ErrorCode.NOT_FOUND, "this project has no image '" + name + "'"));
            disks.release(image.diskId(), () -> table.delete(image));
            return image;
        }
    }

    /** @param refresh whether to unpack a pulled image again even if it has not changed */
    Origin resolve(Project project, String name, boolean refresh) {
        Optional<ImageName> known = ImageName.find(name);
        String mapped =
                settings.runtimeImages().get(known.map(ImageName::shortName).orElse(name));
        if (mapped == null && known.isPresent()) {
            Image image = builtIn.prepare(known.get());
            return new Origin(new Base(known.get().reference(), image.id(), image.directory(), null), null, null);
        }
        CustomImage image = find(
                project,
                ImageReference.parse(requireNonNullElse(mapped, name)).orElseThrow(() -> unknown(name)),
                name,
                refresh);
        Base base = image.base();
        return new Origin(
                new Base(
                        known.map(ImageName::reference).orElse(name), base.imageId(), base.directory(), base.profile()),
                image.diskId(),
                null);
    }

    /** Empty if the operator has put a registry's image in its place. */
    Optional<Image> builtInDefault() {
        return settings.runtimeImages().containsKey(ImageName.UNIVERSAL.shortName())
                ? Optional.empty()
                : Optional.of(builtIn.prepare(ImageName.UNIVERSAL));
    }

    void sweep() {
        for (CustomImage image : table.pulledBefore(node.clock().instant().minus(UNUSED_LIFETIME))) {
            delete(image.project(), image.reference());
        }
    }

    private CustomImage find(Project project, ImageReference reference, String name, boolean refresh) {
        try (var _ = locks.lock(project, reference.toString())) {
            Optional<CustomImage> had =
                    table.find(project, reference.toString()).filter(image -> image.imported() || !refresh);
            if (had.isPresent()
                    && (had.get().imported()
                            || had.get()
                                    .checkedAt()
                                    .plus(TAG_FRESHNESS)
                                    .isAfter(node.clock().instant()))) {
                return had.get();
            }
            if (had.isPresent() && reference.isPinned()) {
                return renew(had.get());
            }
            if (reference.host().isEmpty()) {
                throw unknown(name);
            }
            return unpack(
                    project,
                    reference,
                    JSON.createObjectNode()
                            .put("host", reference.host())
                            .put("repository", reference.repository())
                            .put("version", reference.version())
                            .put("known", had.map(CustomImage::digest).orElse(""))
                            .put(
                                    "basic",
                                    settings.registryLogins()
                                            .getOrDefault(reference.host(), new Secret(""))
                                            .reveal())
                            .put(
                                    "insecure",
                                    settings.insecureRegistries().contains(reference.host())
                                            || reference.host().matches("(localhost|127\\.0\\.0\\.1)(:.*)?")),
                    null);
        }
    }

    /** The caller holds the lock. */
    private CustomImage unpack(
            Project project, ImageReference reference, ObjectNode request, @Nullable InputStream archive) {
        Optional<CustomImage> had = table.find(project, reference.toString());
        if (had.isEmpty() && table.of(project).size() >= MAX_IMAGES) {
            throw new ApiException(
                    ErrorCode.LIMIT_REACHED, "a project may have at most " + MAX_IMAGES + " custom images");
        }
        try {
            String disk = workshop.newDisk(project);
            try {
                JsonNode result = runUnpacker(project, reference, request, disk, archive);
                if (!result.has("profile")) {
                    return renew(had.orElseThrow());
                }
                Profile profile = JSON.treeToValue(result.get("profile"), Profile.class);
                Checks.profile(profile);
                Instant now = node.clock().instant();
                CustomImage image = new CustomImage(
                        project,
                        reference.toString(),
                        result.path("digest").asText(),
                        Ids.next("img", now),
                        new Base(reference.toString(), builtIn.prepareScratch().id(), profile.directory(), profile),
                        archive != null,
                        now);
                disks.adopt(
                        new KeptDisk(image.diskId(), project, image.base()),
                        () -> node.machine().renameDisk(disk, image.diskId()),
                        _ -> {
                            table.put(image);
                            had.ifPresent(old -> node.database().looseDisks().add(old.diskId(), node.name()));
                        });
                had.ifPresent(old -> disks.delete(old.diskId()));
                return image;
            } finally {
                disks.delete(disk);
            }
        } catch (MachineException e) {
            throw ApiException.of("get the image " + reference, e);
        } catch (IOException e) {
            throw new ApiException(
                    ErrorCode.IMAGE_FAILED, "cannot get the image " + reference + ": " + e.getMessage(), e);
        }
    }

    private JsonNode runUnpacker(
            Project project, ImageReference reference, ObjectNode request, String disk, @Nullable InputStream archive)
            throws IOException, MachineException {
        ByteArrayOutputStream printed = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int length) {
                super.write(bytes, offset, Math.min(length, MAX_RESULT_BYTES - size()));
            }
        };
        List<String> line = List.of(
                "/usr/bin/python3",
                "-I",
                "-c",
                LOADER,
                GuestProgram.resource("image_layers.py"),
                GuestProgram.resource("image_sources.py"));
        Workshop.Outcome outcome = workshop.run(
                new Workshop.Job(project, line, Map.of("REQUEST", request.toString()), archive == null),
                new GuestSpec.Attachment(disk, false, null),
                archive,
                printed);
        if (outcome.exitCode() == UNAVAILABLE && !request.path("known").asText().isEmpty()) {
            // An outage or a rate limit does not stop what has run before.
            return JSON.createObjectNode();
        }
        if (outcome.exitCode() != 0) {
            throw new ApiException(
                    outcome.exitCode() == NOT_FOUND ? ErrorCode.NOT_FOUND : ErrorCode.IMAGE_FAILED,
                    "cannot get the image " + reference + ": " + outcome.problem());
        }
        return JSON.readTree(printed.toByteArray());
    }

    private CustomImage renew(CustomImage image) {
        CustomImage renewed = new CustomImage(
                image.project(),
                image.reference(),
                image.digest(),
                image.diskId(),
                image.base(),
                false,
                node.clock().instant());
        table.put(renewed);
        return renewed;
    }

    private static ApiException unknown(String name) {
        return new ApiException(
                ErrorCode.NOT_FOUND,
                "there is no image '%s'; the images are %s, those that were imported, and a registry's by their full names, such as docker.io/library/alpine"
                        .formatted(
                                name,
                                Arrays.stream(ImageName.values())
                                        .map(ImageName::shortName)
                                        .collect(Collectors.joining(", "))));
    }
}
