package dev.glovebox.cli;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.images.Images;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "images", description = "Build, import and list the images that sandboxes start from.")
final class ImagesCommand {
    @Command(
            name = "build",
            description = "Build images ahead of their first use. With no name: all that default use needs offline.",
            footer = {"", "Example:", "  glovebox images build node22 python:3.14"})
    void build(
            @Mixin HostOptions host,
            @Option(
                            names = "--rebuild",
                            description =
                                    "Build again, with today's packages. Existing sandboxes keep the build that they have.")
                    boolean rebuild,
            @Parameters(paramLabel = "NAME", description = "As 'images list' shows them.") @Nullable List<String> names)
            throws IOException {
        Isolation isolation = host.requestedIsolation();
        List<ImageName> wanted = names == null
                ? List.of(ImageName.UNIVERSAL)
                : names.stream().map(ImageName::of).toList();
        HostOptions.Parts parts = host.open();
        Images images = parts.images();
        if (rebuild) {
            images.rebuildBase();
        }
        for (ImageName name : wanted) {
            Image image = rebuild ? images.rebuild(name) : images.prepare(name);
            if (names == null || (isolation != null && isolation.isMicroVm())) {
                images.blockImage(image.id());
            }
            Glovebox.say("the image " + name.shortName() + " is ready");
        }
        if (names == null) {
            images.blockImage(images.prepareScratch().id());
            images.runsc(rebuild);
            images.kernel(rebuild);
            Glovebox.say("runsc and the microVM kernel are ready; this host gets "
                    + parts.drivers().choose(isolation).isolation().label());
        }
    }

    @Command(name = "list", aliases = "ls", description = "List the images, and which are built.")
    void list(@Mixin HostOptions host, @Option(names = "--json", description = "Print JSON.") boolean json)
            throws IOException {
        Images images = host.open().images();
        List<ObjectNode> rows = new ArrayList<>();
        for (ImageName name : ImageName.values()) {
            Image image = images.find(name).orElse(null);
            rows.add(JsonNodeFactory.instance
                    .objectNode()
                    .put("name", name.shortName())
                    .put("node", name.node() == 0 ? null : Integer.toString(name.node()))
                    .put("python", name.newerPython() ? "3.14" : "3.13")
                    .put("built", image == null ? null : images.tree(image.id()).toString()));
        }
        Table.print(rows, json, "");
    }

    @Command(
            name = "import",
            description =
                    "Give the project in GLOVEBOX_URL and GLOVEBOX_TOKEN a custom image, from an OCI archive or 'docker save'.",
            footer = {"", "Example:", "  docker save app:1.2 | glovebox images import --name app:1.2 -"})
    void importArchive(
            @Option(
                            names = "--name",
                            required = true,
                            paramLabel = "NAME",
                            description = "What sandboxes will ask for.")
                    String name,
            @Parameters(paramLabel = "FILE", description = "The archive; - for standard input.") Path file)
            throws IOException, InterruptedException {
        try (InputStream archive = SnapshotsCommand.open(file)) {
            System.out.println(Connections.open().importImage(name, archive));
        }
    }

    @Command(
            name = "remove",
            aliases = "rm",
            description = "Remove a custom image from that project. Its sandboxes keep their files.")
    void remove(@Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        Connections.open().deleteImage(name);
    }
}
