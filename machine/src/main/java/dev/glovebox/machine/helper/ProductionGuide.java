package dev.glovebox.machine.helper;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The points of Firecracker's guide to production hosts, as this host meets them. All but the last hold for any driver. */
public final class ProductionGuide {
    /** @param met null if it cannot be seen from here */
    public record Point(String name, @Nullable Boolean met, String text) {}

    private static final Path CPU = Path.of("/sys/devices/system/cpu");
    private static final int KERNELS_TIMER_PERIOD_MICROS = 200;

    private final Path root;

    /** @param root beneath which {@code /proc} and {@code /sys} are */
    public ProductionGuide(Path root) {
        this.root = root;
    }

    public List<Point> points() throws IOException {
        List<String> vulnerable = vulnerabilities();
        String kernelLine = read("/proc/cmdline");
        String period = read("/sys/module/kvm/parameters/min_timer_period_us");
        return List.of(
                point(
                        "SMT",
                        !read(CPU + "/smt/active").equals("1"),
                        "off",
                        "on, so tenants can share a core; boot with nosmt"),
                point(
                        "KSM",
                        !read("/sys/kernel/mm/ksm/run").equals("1"),
                        "off",
                        "on, which shows one tenant what another's pages hold; write 0 to /sys/kernel/mm/ksm/run"),
                point(
                        "swap",
                        read("/proc/swaps").lines().count() < 2,
                        "off",
                        "on; guests may not use it, but the server's memory, with its secrets, can reach it"),
                Files.isDirectory(beneath(CPU + "/vulnerabilities"))
                        ? point(
                                "CPU",
                                vulnerable.isEmpty(),
                                "the kernel reports no open vulnerability",
                                "the kernel reports it vulnerable to %s; update the microcode and the kernel"
                                        .formatted(String.join(", ", vulnerable)))
                        : new Point("CPU", null, "this kernel does not report on vulnerabilities"),
                Files.exists(beneath("/sys/devices/system/edac/mc/mc0"))
                        ? new Point("Rowhammer", true, "the memory has ECC; check that it also has target row refresh")
                        : new Point("Rowhammer", null, "no ECC is visible; use memory with ECC and target row refresh"),
                new Point(
                        "patches",
                        null,
                        "keep the host's kernel and microcode current, and the guests' with 'glovebox images build --rebuild'"),
                point(
                        "console",
                        !kernelLine.matches(".*\\bconsole=tty(S|AMA).*")
                                || kernelLine.matches(".*\\b(quiet|loglevel=[0-4])\\b.*"),
                        "quiet",
                        "the host's kernel logs to a serial port, which slows every start; boot with quiet loglevel=1"),
                point(
                        "cgroups",
                        Files.exists(beneath("/sys/fs/cgroup/cgroup.controllers")),
                        "version 2",
                        "version 1, on which restoring a microVM is slow"),
                point(
                        "start-up",
                        read("/proc/self/mounts").contains("favordynmods")
                                || read("/sys/module/kvm/parameters/nx_huge_pages")
                                        .equals("never"),
                        "KVM need not wait for the cgroup lock",
                        "on Linux 6.1 and later, mount cgroups with favordynmods, or if the CPU is free of iTLB multihit, set kvm.nx_huge_pages=never"),
                point(
                        "timers",
                        period.matches("\\d{1,9}") && Integer.parseInt(period) > KERNELS_TIMER_PERIOD_MICROS,
                        "KVM limits guests' timer interrupts",
                        "a guest's kvm-pit thread runs outside its cgroup; raise kvm.min_timer_period_us"),
                new Point(
                        "Firecracker",
                        true,
                        "Glovebox sets the jailer, a uid for each guest, the default seccomp filters, cgroups, rate limits, a bounded console and the egress filter"));
    }

    private static Point point(String name, boolean met, String good, String bad) {
        return new Point(name, met, met ? good : bad);
    }

    private List<String> vulnerabilities() throws IOException {
        List<String> open = new ArrayList<>();
        Path directory = beneath(CPU + "/vulnerabilities");
        if (Files.isDirectory(directory)) {
            try (DirectoryStream<Path> files = Files.newDirectoryStream(directory)) {
                for (Path file : files) {
                    if (String.join(" ", Files.readAllLines(file))
                            .toLowerCase(Locale.ROOT)
                            .contains("vulnerable")) {
                        open.add(file.getFileName().toString());
                    }
                }
            }
        }
        return open.stream().sorted().toList();
    }

    private String read(String path) throws IOException {
        return Files.exists(beneath(path))
                ? String.join("\n", Files.readAllLines(beneath(path), ISO_8859_1))
                        .strip()
                : "";
    }

    private Path beneath(String path) {
        return root.resolve(path.substring(1));
    }
}
