package dev.glovebox.sandboxes.disks;

import dev.glovebox.store.Project;
import java.util.Set;

/** For a server that is no node. Its disks are where they are. */
public final class LocalDisks implements DiskStore {
    @Override
    public void save(Project project, String diskId) {}

    @Override
    public void saveInUse(Project project, String diskId, String savedId, boolean verify) {}

    @Override
    public void expect(String diskId) {}

    @Override
    public boolean renewImage(String imageId) {
        return false;
    }

    @Override
    public void checkForRestore() {}

    @Override
    public boolean isSaved(String diskId) {
        return false;
    }

    @Override
    public Hold fetch(String diskId) {
        return () -> {};
    }

    @Override
    public void beginWriting(String diskId) {}

    @Override
    public void forget(String diskId) {}

    @Override
    public void saveImage(String imageId) {}

    @Override
    public void fetchImage(String imageId) {}

    @Override
    public Set<String> holders(String diskId) {
        return Set.of();
    }

    @Override
    public void forgetNode(String node) {}

    @Override
    public void sweep() {}

    @Override
    public boolean giveWay() {
        return false;
    }
}
