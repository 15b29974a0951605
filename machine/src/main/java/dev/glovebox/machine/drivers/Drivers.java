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
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Decides which boundary this host gets, and makes its driver. */
public final class Drivers {
    private static final Duration PROBE_DEADLINE = Duration.ofSeconds(10);
    private static final int OLDEST_RUNSC = 20240729;
    private static final Pattern RUNSC_RELEASE = Pattern.compile("runsc version \\S*?(20\\d{6})");

    /** @param reason why it is this one and no stronger */
    public record Choice(Isolation isolation, String reason) {}

    /** @param host changes with whatever could change the outcome */
    record KvmVerdict(String host, @Nullable String problem) {}

    private final Cache cache;
    private final Images images;
    private final Path agent;
    private final Consumer<String> progress;

    public Drivers(Cache cache, Images images, Path agent, Consumer<String> progress) {
        this.cache = cache;
        this.images = images;
        this.agent = agent;
        this.progress = progress;
    }

    /**
     * Never falls back from a requested boundary.
     *
     * @param requested null for the strongest that works
     */
    public Choice choose(@Nullable Isolation requested) throws IOException {
        if (requested != null && requested != Isolation.QEMU) {
            return new Choice(requested, "it was asked for");
        }
        Optional<String> problem = kvmProblem(false);
        if (problem.isEmpty()) {
            return new Choice(Isolation.QEMU, "a probe guest booted under KVM");
        }
        if (requested != null) {
            throw new IOException("--isolation qemu needs KVM, but " + problem.get() + ". 'glovebox doctor' says more");
        }
        return new Choice(Isolation.GVISOR, "KVM is not usable: " + problem.get());
    }

    public Driver create(Isolation isolation, Path workDirectory) throws IOException {
        return isolation.isMicroVm()
                ? new QemuDriver(isolation == Isolation.QEMU, images, agent, workDirectory.resolve("qemu"))
                : new GvisorDriver(runsc(), images, agent, workDirectory.resolve("gvisor"));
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

    /** /dev/kvm can open and still not run a kernel, so only a boot counts. The verdict lasts until the host restarts. */
    public Optional<String> kvmProblem(boolean probeAgain) throws IOException {
        Optional<Path> qemu = Program.find(QemuDriver.PROGRAM);
        if (!Files.exists(Path.of("/dev/kvm"))) {
            return Optional.of("this host has no /dev/kvm");
        }
        if (qemu.isEmpty()) {
            return Optional.of(QemuDriver.PROGRAM + " is not installed");
        }
        String host = Host.bootId() + " " + Files.getLastModifiedTime(qemu.get());
        Path file = cache.resolve("kvm.json");
        try (Descriptor lock = Descriptor.open(cache.resolve("kvm.lock"), Descriptor.READ_WRITE | Descriptor.CREATE)) {
            lock.lock();
            KvmVerdict verdict = probeAgain || !Files.exists(file) || Files.size(file) == 0
                    ? null
                    : Json.load(file, KvmVerdict.class);
            if (verdict == null || !verdict.host().equals(host)) {
                QemuDriver driver = new QemuDriver(true, images, agent, cache.resolve("probe"));
                progress.accept(
                        "booting a probe guest, to see whether KVM works (up to " + PROBE_DEADLINE.toSeconds() + " s)");
                verdict = new KvmVerdict(host, driver.probe(PROBE_DEADLINE).orElse(null));
                Json.save(file, verdict);
            }
            return Optional.ofNullable(verdict.problem());
        }
    }
}
