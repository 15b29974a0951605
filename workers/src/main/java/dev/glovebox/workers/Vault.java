package dev.glovebox.workers;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.MasterKey;

/** Keeps values as sealed JSON, so the names in their types are part of the database's format. */
final class Vault {
    private static final JsonMapper JSON = JsonMapper.builder()
            .disable(MapperFeature.AUTO_DETECT_IS_GETTERS)
            .addModule(Json.times())
            .build();

    private final MasterKey key;

    Vault(MasterKey key) {
        this.key = key;
    }

    String seal(String owner, Object value) {
        try {
            return key.seal("workers " + owner, JSON.writeValueAsString(value));
        } catch (JsonProcessingException e) {
            throw new IllegalStateException("cannot write a " + value.getClass().getSimpleName(), e);
        }
    }

    <T> T open(String owner, String sealed, Class<T> type) {
        try {
            return JSON.readValue(
                    key.open("workers " + owner, sealed)
                            .orElseThrow(
                                    () -> new ApiException(
                                            ErrorCode.CONFLICT,
                                            "a worker's stored settings were sealed under another master.key; restore that, or delete the worker")),
                    type);
        } catch (JsonProcessingException _) {
            // Without the cause, which would quote it.
            throw new IllegalStateException("a stored " + type.getSimpleName() + " is from a newer Glovebox");
        }
    }
}
