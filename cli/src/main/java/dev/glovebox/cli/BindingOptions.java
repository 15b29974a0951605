package dev.glovebox.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.workers.Binding;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say where a secret may go, and whose it is. */
final class BindingOptions {
    @Option(
            names = "--domain",
            paramLabel = "DOMAIN",
            split = ",",
            description = "Broker it, and let it be sent here (*.example.com for the names beneath). Repeatable.")
    final List<String> domains = new ArrayList<>();

    @Option(
            names = "--header",
            paramLabel = "NAME: TEMPLATE",
            description = "Add this header to every request, with the secret for {{credential}}. Repeatable.")
    final List<String> headers = new ArrayList<>();

    @Option(names = "--user", paramLabel = "USER", description = "It is this end user's.")
    @Nullable
    String user;

    ObjectNode json() {
        ObjectNode json = Api.object().put("user", user);
        domains.forEach(json.putArray("domains")::add);
        for (String header : headers) {
            String[] parts = header.split(":", 2);
            json.withObjectProperty("headers").put(parts[0].strip(), parts.length > 1 ? parts[1] : Binding.MARKER);
        }
        return json;
    }
}
