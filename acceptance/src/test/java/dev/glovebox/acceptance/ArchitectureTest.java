package dev.glovebox.acceptance;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("/acceptance/"))
            .importPackages("dev.glovebox");

    @Test
    void dependenciesPointDownOnly() {
        var layers = layeredArchitecture().consideringOnlyDependenciesInLayers();
        for (String module :
                List.of("cli", "client", "server", "workers", "sandboxes", "gateway", "store", "machine")) {
            layers = layers.layer(module).definedBy("dev.glovebox." + module + "..");
        }
        layers.whereLayer("cli")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("server")
                .mayOnlyBeAccessedByLayers("cli")
                .whereLayer("workers")
                .mayOnlyBeAccessedByLayers("server", "cli")
                .whereLayer("sandboxes")
                .mayOnlyBeAccessedByLayers("workers", "server", "cli")
                .whereLayer("client")
                .mayNotAccessAnyLayer()
                .whereLayer("gateway")
                .mayNotAccessAnyLayer()
                .whereLayer("store")
                .mayNotAccessAnyLayer()
                .whereLayer("machine")
                .mayNotAccessAnyLayer()
                .check(CLASSES);
    }

    @Test
    void theServerReachesRootOnlyThroughTheTypedOperations() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.glovebox.server..", "dev.glovebox.workers..", "dev.glovebox.sandboxes..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("dev.glovebox.machine.*..")
                .check(CLASSES);
    }

    @Test
    void onlyTheServerKnowsHttpAndOnlyOnePackageCallsC() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.glovebox.server..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.javalin..", "org.eclipse.jetty..")
                .check(CLASSES);
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.glovebox.machine.linux")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("java.lang.foreign")
                .check(CLASSES);
    }

    @Test
    void theHelperNeverUsesProcessBuilder() {
        noClasses()
                .that()
                .resideInAPackage("dev.glovebox.machine..")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(ProcessBuilder.class)
                .check(CLASSES);
    }
}
