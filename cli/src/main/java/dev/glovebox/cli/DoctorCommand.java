package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.drivers.Drivers;
import dev.glovebox.machine.helper.HostChecks;
import dev.glovebox.machine.helper.ProductionGuide;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "doctor",
        description = "Say which boundary this host gives sandboxes, why, and how to get a stronger one.",
        footer = {"", "Example:", "  glovebox doctor --install-firecracker --verify"})
final class DoctorCommand implements Callable<Integer> {
    @Mixin
    private final HostOptions host = new HostOptions();

    @Option(names = "--probe", description = "Boot the KVM probe guests again, instead of trusting the last ones.")
    private boolean probe;

    @Option(names = "--install-firecracker", description = "Get Firecracker's pinned official release first.")
    private boolean install;

    /** The launcher acts on it, as the user who called it. */
    @Option(
            names = "--verify",
            description = "Then run the drivers' test suite on real sandboxes here. It takes a few minutes.")
    boolean verify;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Override
    public Integer call() throws IOException {
        Isolation requested = host.requestedIsolation();
        Drivers drivers = host.open().drivers();
        if (install) {
            drivers.installFirecracker();
        }
        Map<Isolation, Optional<String>> kvm = new EnumMap<>(Isolation.class);
        for (Isolation kind : List.of(Isolation.FIRECRACKER, Isolation.QEMU)) {
            kvm.put(kind, drivers.problem(kind, probe));
        }
        Optional<String> refusal = requested == null ? Optional.empty() : kvm.getOrDefault(requested, Optional.empty());
        Drivers.Choice choice = drivers.choose(refusal.isPresent() ? null : requested);
        Map<String, String> report = new LinkedHashMap<>();
        report.put("isolation", choice.isolation().label());
        report.put("boundary", choice.isolation().boundary());
        report.put("reason", choice.reason());
        report.put("stronger", stronger(choice.isolation(), drivers.choose(null).isolation()));
        kvm.forEach((kind, problem) -> report.put(kind.label(), problem.orElse("works")));
        if (choice.isolation() == Isolation.GVISOR) {
            report.put("runsc", drivers.runsc().toString());
        }
        List<String> problems = new ArrayList<>(HostChecks.problems(host.cgroup));
        refusal.ifPresent(reason -> problems.add("--isolation %s cannot be used, because %s"
                .formatted(requireNonNull(requested).label(), reason)));
        print(report, problems, new ProductionGuide(Path.of("/")).points());
        return problems.isEmpty() ? 0 : 1;
    }

    private void print(Map<String, String> report, List<String> problems, List<ProductionGuide.Point> points)
            throws IOException {
        if (json) {
            Map<String, Object> whole = new LinkedHashMap<>(report);
            whole.put("problems", problems);
            whole.put("production", points);
            System.out.println(new String(Json.write(whole), UTF_8));
            return;
        }
        report.forEach((name, value) -> line(name, value));
        problems.forEach(problem -> line("problem", problem));
        if (problems.isEmpty()) {
            line("host", "cgroups, loop devices, filesystems and nftables are in order");
        }
        System.out.println("\nFor production, by Firecracker's guide:");
        points.forEach(point -> System.out.printf(
                "  %-8s%s: %s%n",
                point.met() == null ? "check" : point.met() ? "ok" : "change", point.name(), point.text()));
    }

    private static void line(String name, String value) {
        System.out.printf("%-13s%s%n", name + ":", value);
    }

    private static String stronger(Isolation chosen, Isolation best) {
        if (!best.needsKvm()) {
            return (chosen == Isolation.QEMU_EMULATED ? "use --isolation auto, which gives gVisor here. " : "")
                    + "a KVM microVM needs bare metal with virtualization turned on in its firmware, or a VM with working nested virtualization;"
                    + " there, 'glovebox doctor --probe' checks again";
        }
        if (chosen != best) {
            return "use --isolation auto, which gives " + best.label() + " here";
        }
        return best == Isolation.FIRECRACKER
                ? "none; this is the strongest that Glovebox has"
                : "Firecracker has a smaller surface; 'glovebox doctor --install-firecracker' gets it";
    }
}
