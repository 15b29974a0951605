package dev.glovebox.gateway.policy;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which requests a rule applies to. Every part that is given must match. */
public record RequestMatch(@Nullable TextMatch path, List<String> methods, List<Pair> query, List<Pair> headers) {
    public static final RequestMatch ANY = new RequestMatch(null, List.of(), List.of(), List.of());

    /** Matches if any one entry has both its key and its value. */
    public record Pair(@Nullable TextMatch key, @Nullable TextMatch value) {
        boolean isIn(List<Map.Entry<String, String>> entries) {
            return entries.stream()
                    .anyMatch(entry -> (key == null || key.test(entry.getKey()))
                            && (value == null || value.test(entry.getValue())));
        }
    }

    boolean matchesAllButPath(RequestHead request) {
        return (methods.isEmpty() || methods.contains(request.method()))
                && (query.isEmpty()
                        || query.stream()
                                .allMatch(pair -> pair.isIn(request.target().parameters())))
                && headers.stream().allMatch(pair -> pair.isIn(request.headers()));
    }

    int cost() {
        return Stream.concat(
                        Stream.of(path),
                        Stream.concat(query.stream(), headers.stream())
                                .flatMap(pair -> Stream.of(pair.key(), pair.value())))
                .mapToInt(match -> match == null ? 1 : match.cost())
                .sum();
    }
}
