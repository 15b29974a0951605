package dev.glovebox.store;

import org.jspecify.annotations.Nullable;

/**
 * What a disk's files lie over. It is stored as JSON.
 *
 * @param reference the image as callers know it
 * @param imageId the very build, for ever
 * @param profile null if that build's own applies
 */
public record Base(
        String reference,
        String imageId,
        String directory,
        @Nullable Profile profile) {}
