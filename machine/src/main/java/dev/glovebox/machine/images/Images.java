package dev.glovebox.machine.images;

import dev.glovebox.machine.Image;
import dev.glovebox.machine.ImageName;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;

/** The base images, and the other parts that are fetched on first use. */
public final class Images {
    static final String FACTS = "image.properties";

    private static final int USER_ID = 1000;
    private static final Cache.Recipe DEBIAN =
            new Cache.Recipe("debian", "Debian 13, the base of every image", "debian.sh", Map.of());
    private static final Cache.Recipe RUNSC =
            new Cache.Recipe("runsc", "gVisor's runsc, from Debian 13", "runsc.sh", Map.of());
    private static final Cache.Recipe KERNEL =
            new Cache.Recipe("kernel", "the microVM kernel, from Debian 13", "kernel.sh", Map.of());

    private static final Cache.Recipe FIRECRACKER = new Cache.Recipe(
            "firecracker",
            "Firecracker's official release",
            "firecracker.sh",
            Map.of("RELEASE", "v1.16.1", "SHA256", "382a02a869e4d6d5cb14c40577f9545e8458021ea8b0b2d3fc10ec14d9c242e6"));

    private final BuildStore builds;
    private final Sources sources;

    /** For work that stores nothing, and so can run on the cache's own builds. */
    public Images(Cache shared, Sources sources) {
        this(shared, shared, sources);
    }

    /** @param own a data directory's builds */
    public Images(Cache own, Cache shared, Sources sources) {
        this.builds = new BuildStore(own, shared);
        this.sources = sources;
    }

    /** The base for a disk that holds a whole system. */
    public Image prepareScratch() throws IOException {
        Cache.Recipe recipe = new Cache.Recipe("scratch", "the base for custom images", "scratch.sh", Map.of());
        Path build = builds.get(
                recipe,
                false,
                () -> Map.of(
                        "BASE",
                        builds.shared()
                                .get(DEBIAN, false, sources::variables)
                                .resolve("rootfs")
                                .toString()));
        return describe(build.getFileName().toString());
    }

    public Image prepare(ImageName name) throws IOException {
        return build(name, false);
    }

    /** Gets today's packages, for the images that are built after this. */
    public void rebuildBase() throws IOException {
        builds.shared().get(DEBIAN, true, sources::variables);
    }

    /** Makes a new build the current one. Sandboxes on an older build keep theirs. */
    public Image rebuild(ImageName name) throws IOException {
        return build(name, true);
    }

    public Optional<Image> find(ImageName name) throws IOException {
        Optional<Path> build = builds.find(recipe(name));
        return build.isEmpty()
                ? Optional.empty()
                : Optional.of(describe(build.get().getFileName().toString()));
    }

    public Image describe(String imageId) throws IOException {
        Properties facts = new Properties();
        try (Reader reader = Files.newBufferedReader(builds.build(imageId).resolve(FACTS))) {
            facts.load(reader);
        }
        return new Image(
                imageId,
                facts.getProperty("user"),
                USER_ID,
                USER_ID,
                facts.getProperty("home"),
                facts.getProperty("directory"),
                facts.getProperty("path"));
    }

    public BuildArchives archives() {
        return new BuildArchives(builds);
    }

    /** The image as a directory, for gVisor. */
    public Path tree(String imageId) throws IOException {
        return builds.build(imageId).resolve("rootfs");
    }

    /** The image as an ext4 filesystem, for a microVM. */
    public Path blockImage(String imageId) throws IOException {
        Map<String, String> source = Map.of("TREE", tree(imageId).toString());
        Cache.Recipe recipe =
                new Cache.Recipe("block-" + imageId, "the microVM form of the image", "block.sh", Map.of());
        // Saved memory goes with the very file that it was saved over, so one that is here already stays.
        Optional<Path> used = builds.own().find(recipe);
        return (used.isPresent() ? used.get() : builds.get(recipe, false, () -> source)).resolve("base.ext4");
    }

    public Path runsc(boolean rebuild) throws IOException {
        return builds.get(RUNSC, rebuild, sources::variables).resolve("runsc");
    }

    /** A directory with {@code vmlinux}, the {@code modules} for booting, which sort in their order, and all as a disk. */
    public Path kernel(boolean rebuild) throws IOException {
        return builds.get(KERNEL, rebuild, sources::variables);
    }

    /** A directory with {@code firecracker} and {@code jailer}. */
    public Path installFirecracker(String mirror) throws IOException {
        return builds.get(FIRECRACKER, false, () -> Map.of("MIRROR", mirror));
    }

    public Optional<Path> findFirecracker() throws IOException {
        return builds.find(FIRECRACKER);
    }

    private Image build(ImageName name, boolean rebuild) throws IOException {
        Path build = builds.get(recipe(name), rebuild, () -> {
            Map<String, String> context = new HashMap<>(sources.variables());
            context.put(
                    "BASE",
                    builds.shared()
                            .get(DEBIAN, false, sources::variables)
                            .resolve("rootfs")
                            .toString());
            return context;
        });
        return describe(build.getFileName().toString());
    }

    private Cache.Recipe recipe(ImageName name) throws IOException {
        return new Cache.Recipe(
                name.shortName().replace(':', '-'),
                "the image " + name.shortName(),
                "image.sh",
                Map.of(
                        "BASE_RECIPE", Cache.key(DEBIAN),
                        "GUEST_USER", name.isRuntime() ? "vercel-sandbox" : "ubuntu",
                        "GUEST_UID", Integer.toString(USER_ID),
                        "GUEST_HOME", name.isRuntime() ? "/home/vercel-sandbox" : "/vercel",
                        "GUEST_DIRECTORY", name.isRuntime() ? "/vercel/sandbox" : "/vercel",
                        "RUNTIMES", name.isRuntime() ? "/vercel/runtimes" : "/opt",
                        "NODE", name.node() == 0 ? "" : Integer.toString(name.node()),
                        "NEWER_PYTHON", name.newerPython() ? "yes" : ""));
    }
}
