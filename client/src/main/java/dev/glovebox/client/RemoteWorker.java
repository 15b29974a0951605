package dev.glovebox.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A worker, by name. A build or run that fails throws {@link GloveboxException.WorkerFailed}. */
public final class RemoteWorker {
    private final Transport transport;
    private final String path;

    RemoteWorker(Transport transport, String name) {
        this.transport = transport;
        this.path = "/v1/workers/" + Transport.encode(name);
    }

    /** Builds a tar archive of its folder, gzipped or not, and returns the number of the version that now serves. */
    public int deploy(InputStream archive) throws IOException, InterruptedException {
        return transport
                .upload(transport.request(path + "/deploy"), archive)
                .at("/worker/version")
                .asInt();
    }

    /** Calls a tool or an automation, and returns its result. The input is anything that Jackson makes an object of. */
    public JsonNode call(String key, Object input) throws IOException, InterruptedException {
        return callFor(null, key, input);
    }

    /** Does the same for an end user, with their brokered tokens. */
    public JsonNode callFor(@Nullable String user, String key, Object input) throws IOException, InterruptedException {
        return transport
                .change(
                        "POST",
                        path + "/capabilities/" + Transport.encode(key) + "/run",
                        Trees.object().put("user", user).putPOJO("input", input))
                .path("result");
    }

    /** Sets a variable. With domains it is a brokered secret, which can go only there. Without any, one that looks like a secret is refused. */
    public void setVariable(String name, String value, String... domains) throws IOException, InterruptedException {
        ObjectNode body = Trees.object().set("values", Trees.object().put(name, value));
        Stream.of(domains).forEach(body.putArray("domains")::add);
        transport.change("POST", path + "/env", body);
    }

    /** Sets a variable that the worker can read, even if it looks like a secret. */
    public void setPlainVariable(String name, String value) throws IOException, InterruptedException {
        ObjectNode body = Trees.object().set("values", Trees.object().put(name, value));
        body.putArray("plain").add(name);
        transport.change("POST", path + "/env", body);
    }

    /** Sets what its runs may reach. */
    public void setPolicy(NetworkPolicy policy) throws IOException, InterruptedException {
        transport.change("PUT", path + "/policy", policy.json());
    }

    /** Starts a cycle of a sync, and returns its number. */
    public long triggerSync(String key) throws IOException, InterruptedException {
        return transport
                .change("POST", path + "/syncs/" + Transport.encode(key) + "/trigger", null)
                .path("cycle")
                .asLong();
    }

    /** Deletes it, with its versions, variables and rows. */
    public void delete() throws IOException, InterruptedException {
        transport.change("DELETE", path, null);
    }
}
