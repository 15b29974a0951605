package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Header;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Edits the heads of HTTP messages. */
final class Heads {
    private Heads() {}

    /** @param which is given each name as {@link Header#comparable} spells it */
    static void removeIf(HttpHeaders headers, Predicate<String> which) {
        headers.names().stream()
                .filter(name -> which.test(Header.comparable(name)))
                .toList()
                .forEach(headers::remove);
    }

    /** Removes what describes the last hop and the framing there, for the gateway to frame the message anew. */
    static void stripHop(HttpHeaders headers) {
        Set<String> listed = headers.getAll(HttpHeaderNames.CONNECTION).stream()
                .flatMap(value -> Stream.of(value.split(",")))
                .map(name -> Header.comparable(name.strip()))
                .collect(Collectors.toSet());
        removeIf(
                headers,
                name -> Header.HOP_BY_HOP.contains(name) || listed.contains(name) || name.startsWith("x-http2-"));
    }

    static boolean isWebSocketUpgrade(HttpMessage head) {
        return head.headers().containsValue(HttpHeaderNames.CONNECTION, HttpHeaderValues.UPGRADE, true)
                && head.headers().contains(HttpHeaderNames.UPGRADE, HttpHeaderValues.WEBSOCKET, true);
    }

    static void markWebSocketUpgrade(HttpMessage head) {
        head.headers().set("Connection", "Upgrade").set("Upgrade", "websocket");
    }

    static void mask(HttpHeaders headers, List<String> secrets) {
        if (!secrets.isEmpty() && !headers.isEmpty()) {
            List<Map.Entry<String, String>> masked = headers.entries().stream()
                    .map(entry -> Map.entry(Mask.apply(secrets, entry.getKey()), Mask.apply(secrets, entry.getValue())))
                    .toList();
            headers.clear();
            masked.forEach(entry -> headers.add(entry.getKey(), entry.getValue()));
        }
    }
}
