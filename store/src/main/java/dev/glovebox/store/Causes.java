package dev.glovebox.store;

import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

final class Causes {
    private Causes() {}

    /** The failure itself counts. */
    static <T extends Throwable> Optional<T> find(Throwable failure, Class<T> type) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .filter(type::isInstance)
                .map(type::cast)
                .findFirst();
    }
}
