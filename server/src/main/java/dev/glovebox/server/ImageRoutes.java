package dev.glovebox.server;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.CustomImages;
import dev.glovebox.store.CustomImage;
import io.javalin.http.HandlerType;

/** A project's custom images. These routes are Glovebox's own. A name has slashes, so it goes in the query. */
final class ImageRoutes {
    private static final String IMAGES = "/v1/images";

    private final CustomImages images;

    ImageRoutes(CustomImages images) {
        this.images = images;
    }

    void register(Router router) {
        router.add(
                HandlerType.GET,
                IMAGES,
                Scope.READ,
                call -> call.reply(Wire.of(
                        "images",
                        JsonNodeFactory.instance
                                .arrayNode()
                                .addAll(images.list(call.project()).stream()
                                        .map(ImageRoutes::json)
                                        .toList()))));
        router.addUpload(
                IMAGES,
                Scope.MANAGE,
                call -> call.reply(
                        201,
                        Wire.of(
                                "image",
                                json(call.consumeBody(body -> images.importFrom(call.project(), name(call), body))))));
        router.add(
                HandlerType.DELETE,
                IMAGES,
                Scope.MANAGE,
                call -> call.reply(Wire.of("image", json(images.delete(call.project(), name(call))))));
    }

    private static String name(Call call) {
        return call.query("name").orElseThrow(() -> ApiException.badRequest("name is required"));
    }

    private static ObjectNode json(CustomImage image) {
        return Wire.object()
                .put("name", image.reference())
                .put("id", image.digest())
                .put("imported", image.imported());
    }
}
