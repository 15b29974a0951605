package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.drivers.Drivers;
import dev.glovebox.machine.helper.HostChecks;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.util.ArrayList;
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
        description = "Say which boundary this host gives sandboxes, why, and how to get a stronger one.")
final class DoctorCommand implements Callable<Integer> {
    @Mixin
    private final HostOptions host = new HostOptions();

    @Option(names = "--probe", description = "Boot a KVM probe guest again, instead of trusting the last one.")
    private boolean probe;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Override
    public Integer call() throws IOException {
        Isolation requested = host.requestedIsolation();
        Drivers drivers = host.open().drivers();
        Optional<String> kvmProblem = drivers.kvmProblem(probe);
        Drivers.Choice choice =
                drivers.choose(requested == Isolation.QEMU && kvmProblem.isPresent() ? null : requested);
        Map<String, String> report = new LinkedHashMap<>();
        report.put("isolation", choice.isolation().label());
        report.put("boundary", choice.isolation().boundary());
        report.put("reason", choice.reason());
        report.put("stronger", stronger(choice.isolation(), kvmProblem));
        if (choice.isolation() == Isolation.GVISOR) {
            report.put("runsc", drivers.runsc().toString());
        }

        List<String> problems = new ArrayList<>(HostChecks.problems());
        if (requested != null && requested != choice.isolation()) {
            problems.add("--isolation qemu cannot be used, because " + kvmProblem.orElseThrow());
        }
        if (json) {
            Map<String, Object> whole = new LinkedHashMap<>(report);
            whole.put("problems", problems);
            System.out.println(new String(Json.write(whole), UTF_8));
        } else {
            report.forEach((name, value) -> System.out.printf("%-11s%s%n", name + ":", value));
            problems.forEach(problem -> System.out.println("problem:   " + problem));
            if (problems.isEmpty()) {
                System.out.println("host:      cgroups, loop devices, filesystems and nftables are in order");
            }
        }
        return problems.isEmpty() ? 0 : 1;
    }

    private static String stronger(Isolation isolation, Optional<String> kvmProblem) {
        if (kvmProblem.isEmpty()) {
            return isolation == Isolation.QEMU
                    ? "none; this is the strongest that Glovebox has"
                    : "KVM works here, so use --isolation auto or qemu";
        }
        return (isolation == Isolation.QEMU_EMULATED ? "use --isolation auto, which gives gVisor here. " : "")
                + "a KVM microVM needs bare metal with virtualization turned on in its firmware, or a VM with working nested virtualization;"
                + " there, 'glovebox doctor --probe' checks again";
    }
}
