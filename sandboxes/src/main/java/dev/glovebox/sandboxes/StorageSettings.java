package dev.glovebox.sandboxes;

import dev.glovebox.machine.DataSize;
import dev.glovebox.store.Secret;
import java.util.List;
import java.util.Map;

/**
 * The operator's settings for drives, custom images and a fleet's saved disks.
 *
 * @param runtimeImages the image that stands for each runtime or built-in name
 * @param registryLogins by host, as user:password in base64
 * @param insecureRegistries hosts that may be spoken to without TLS
 * @param autosaveMillis how often a node saves the disks of its running sessions
 * @param deletionGraceMillis how long an object stays in a fleet's bucket after its last use
 */
public record StorageSettings(
        DataSize maxDriveSize,
        Map<String, String> runtimeImages,
        Map<String, Secret> registryLogins,
        List<String> insecureRegistries,
        long autosaveMillis,
        long deletionGraceMillis) {}
