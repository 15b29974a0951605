package dev.glovebox.machine;

/**
 * What to start.
 *
 * @param newDisk whether the disk is made now, or must be there from an earlier guest
 */
public record GuestSpec(String id, String diskId, boolean newDisk, String imageId, int vcpus, DataSize memory) {}
