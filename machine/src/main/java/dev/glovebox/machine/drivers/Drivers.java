package dev.glovebox.machine.drivers;

import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.images.Cache;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Decides which boundary this host gets, and makes its driver. */
public final class Drivers {
    private static final Duration PROBE_DEADLINE = Duration.ofSeconds(10);
    private static final Path KVM = Path.of("/dev/kvm");
    private static final int OLDEST_RUNSC = 20240729;
    private static final Pattern RUNSC_RELEASE = Pattern.compile("runsc version \\S*?(20\\d{6})");

    /** @param reason why it is this one and no stronger */
    public record Choice(Isolation isolation, String reason) {}

    /** @param host changes with whatever could change the outcome */
    record KvmVerdict(String host, @Nullable String problem) {}

    private final Cache cache;
    private final Images images;
    private final Path agent;
    private final FirecrackerSettings firecracker;
    private final Consumer<String> progress;

    public Drivers(Cache cache, Images images, Path agent, FirecrackerSettings firecracker, Consumer<String> progress) {
        this.firecracker = firecracker;
        this.cache = cache;
        this.images = images;
        this.agent = agent;
        this.progress = progress;
    }

    /** Never falls back from a requested boundary.
     *
     * @param requested null for the strongest that works */
    public Choice choose(@Nullable Isolation requested) throws IOException {
        if (requested != null && !requested.needsKvm()) {
            return new Choice(requested, "it was asked for");
        }
        if (requested == Isolation.FIRECRACKER
                && Files.exists(KVM)
                && findFirecracker().isEmpty()) {
            installFirecracker();
        }
        Optional<String> problem = Optional.empty();
        for (Isolation kind : requested == null ? List.of(Isolation.FIRECRACKER, Isolation.QEMU) : List.of(requested)) {
            problem = problem(kind, false);
            if (problem.isEmpty()) {
                return new Choice(kind, "a probe guest booted under KVM");
            }
        }
        if (requested != null) {
            throw new IOException("--isolation %s needs KVM, but %s. 'glovebox doctor' says more"
                    .formatted(requested.label(), problem.orElseThrow()));
        }
        return new Choice(Isolation.GVISOR, "KVM is not usable: " + problem.orElseThrow());
    }

    public Driver create(Isolation isolation, Path workDirectory) throws IOException {
        return switch (isolation) {
            case GVISOR -> new GvisorDriver(runsc(), images, agent, workDirectory);
            case FIRECRACKER -> firecrackerDriver(workDirectory.resolve("firecracker"));
            case QEMU, QEMU_EMULATED ->
                new QemuDriver(isolation == Isolation.QEMU, images, agent, workDirectory.resolve("qemu"));
        };
    }

    public void installFirecracker() throws IOException {
        images.installFirecracker(firecracker.mirror());
    }

    /** The operator's, or else the release that was installed, or else the host's. */
    public Optional<FirecrackerPrograms> findFirecracker() throws IOException {
        Optional<Path> installed = images.findFirecracker();
        return Optional.ofNullable(firecracker.directory())
                .or(() -> installed)
                .map(FirecrackerPrograms::in)
                .or(FirecrackerPrograms::onHost);
    }

    /** The host's own if it is newer than Debian 13's, otherwise that. */
    public Path runsc() throws IOException {
        Optional<Path> own = Program.find("runsc");
        if (own.isPresent()) {
            Matcher release =
                    RUNSC_RELEASE.matcher(Program.of(own.get(), "--version").run());
            if (release.find() && Integer.parseInt(release.group(1)) > OLDEST_RUNSC) {
                return own.get();
            }
        }
        return images.runsc(false);
    }

    /** Why a driver that needs KVM cannot be used. /dev/kvm can open and still not run a kernel, so only a boot counts. The verdict lasts until the host restarts. */
    public Optional<String> problem(Isolation kind, boolean probeAgain) throws IOException {
        boolean qemu = kind == Isolation.QEMU;
        if (!Files.exists(KVM)) {
            return Optional.of("this host has no /dev/kvm");
        }
        Optional<Path> program = Program.find(QemuDriver.PROGRAM);
        if (!qemu) {
            Optional<FirecrackerPrograms> found = findFirecracker();
            try {
                program = found.isEmpty()
                        ? Optional.empty()
                        : Optional.of(found.get().checked().firecracker());
            } catch (IOException e) {
                return Optional.of(String.valueOf(e.getMessage()));
            }
        }
        if (program.isEmpty()) {
            return Optional.of((qemu ? QemuDriver.PROGRAM : "Firecracker") + " is not installed");
        }
        String host = Host.bootId() + " " + Files.getLastModifiedTime(program.get());
        Path file = cache.resolve(qemu ? "kvm.json" : "firecracker.json");
        try (Descriptor lock = Descriptor.open(cache.resolve("kvm.lock"), Descriptor.READ_WRITE | Descriptor.CREATE)) {
            lock.lock();
            KvmVerdict verdict = probeAgain || !Files.exists(file) || Files.size(file) == 0
                    ? null
                    : Json.load(file, KvmVerdict.class);
            if (verdict == null || !verdict.host().equals(host)) {
                progress.accept("booting a probe guest, to see whether KVM works with %s (up to %d s)"
                        .formatted(kind.label(), PROBE_DEADLINE.toSeconds()));
                Path work = cache.resolve("probe");
                Optional<String> problem = qemu
                        ? new QemuDriver(true, images, agent, work).probe(PROBE_DEADLINE)
                        : firecrackerDriver(work).probe(PROBE_DEADLINE);
                verdict = new KvmVerdict(host, problem.orElse(null));
                Json.save(file, verdict);
            }
            return Optional.ofNullable(verdict.problem());
        }
    }

    private FirecrackerDriver firecrackerDriver(Path workDirectory) throws IOException {
        return new FirecrackerDriver(
                findFirecracker()
                        .orElseThrow(() -> new IOException("Firecracker is not installed"))
                        .checked(),
                firecracker,
                images,
                agent,
                workDirectory);
    }
}
