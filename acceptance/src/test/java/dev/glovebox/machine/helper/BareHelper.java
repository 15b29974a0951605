package dev.glovebox.machine.helper;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.drivers.Driver;
import dev.glovebox.machine.drivers.Drivers;
import dev.glovebox.machine.drivers.FirecrackerSettings;
import dev.glovebox.machine.images.Cache;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.images.Sources;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.MessageSocket;
import dev.glovebox.machine.linux.Reaper;
import dev.glovebox.store.RootKey;
import dev.glovebox.store.Secret;
import java.io.IOException;
import java.nio.file.Path;
import java.time.InstantSource;

/** A root helper that answers the test which started it, in the place of a server. */
public final class BareHelper {
    private BareHelper() {}

    /** @param arguments its directory, the cache directory, the agent, the master key, and the disk reserve */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        Host.resetUmask();
        Reaper.adoptOrphans();
        Path home = Host.privateDirectory(Path.of(arguments[0]));
        Cache cache = new Cache(Path.of(arguments[1]), System.err::println);
        Images images = new Images(cache, new Sources("", "", "", "", ""));
        DataSize none = new DataSize(0);
        Driver driver = new Drivers(
                        cache, images, Path.of(arguments[2]), new FirecrackerSettings(null, "", none, 0, none), _ -> {})
                .create(Isolation.GVISOR, home);
        Notary notary =
                new Notary(RootKey.parse("the key", new Secret(arguments[3])).forAttestations());
        try (Guests guests = new Guests(
                        home,
                        driver,
                        new GuestLimits(1, 256, DataSize.parse("32G")),
                        new Capacity(none, new DataSize(Long.parseLong(arguments[4])), 16, 256, 4, 0),
                        null,
                        InstantSource.system());
                MessageSocket socket = new MessageSocket(new Descriptor(Machine.INHERITED_DESCRIPTOR))) {
            new RequestLoop(socket, guests, images, driver, notary).run();
            guests.clear();
        }
        Reaper.sweep();
    }
}
