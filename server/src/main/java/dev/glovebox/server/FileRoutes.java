package dev.glovebox.server;

import static io.javalin.http.HandlerType.POST;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.GuestFiles;
import dev.glovebox.sandboxes.Sandboxes;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** A session's files. */
final class FileRoutes {
    private static final String FILES = SandboxRoutes.SESSION + "/fs";

    /** The most entries of a directory, with the longest names. */
    private static final int LISTING_BYTES = 3 << 20;

    private final Sandboxes sandboxes;

    FileRoutes(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    void register(Router router) {
        router.addUpload(FILES + "/write", Scope.FILES, this::write);
        router.add(POST, FILES + "/read", Scope.FILES, this::read);
        router.add(POST, FILES + "/list", Scope.FILES, this::list);
        router.add(POST, FILES + "/mkdir", Scope.FILES, this::makeDirectory);
    }

    private void write(Call call) throws IOException, InterruptedException {
        call.reply(call.consumeBody(body -> {
            files(call).unpack(call.header("x-cwd").orElse(""), body);
            return Wire.object();
        }));
    }

    private void read(Call call) throws IOException {
        Fields body = call.body();
        try (InputStream content = files(call).read(body.text("cwd").orElse(""), body.requiredText("path"))) {
            OutputStream out = call.stream("application/octet-stream");
            out.flush();
            content.transferTo(out);
        }
    }

    private void list(Call call) throws IOException {
        Fields body = call.body();
        call.permit().awaitRoom(LISTING_BYTES);
        GuestFiles.Listing listing =
                files(call).list(body.text("cwd").orElse(""), body.text("path").orElse(""));
        ObjectNode json = Wire.object().put("path", listing.path()).put("truncated", listing.truncated());
        ArrayNode entries = json.putArray("entries");
        listing.entries()
                .forEach(entry -> entries.addObject()
                        .put("name", entry.name())
                        .put("directory", entry.isDirectory())
                        .put("link", entry.isLink())
                        .put("mode", entry.permissions())
                        .put("size", entry.bytes())
                        .put("modifiedAt", entry.modifiedSeconds() * 1000));
        call.permit().shrinkBodyTo(0);
        call.replyIfRoom(json);
    }

    private void makeDirectory(Call call) throws IOException {
        Fields body = call.body();
        files(call)
                .makeDirectory(
                        body.text("cwd").orElse(""),
                        body.requiredText("path"),
                        body.flag("recursive").orElse(true));
        call.reply(Wire.object());
    }

    private GuestFiles files(Call call) {
        return sandboxes.files(SandboxRoutes.session(sandboxes, call));
    }
}
