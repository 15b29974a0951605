package dev.glovebox.gateway.policy;

import java.util.List;
import java.util.Map;

/** What rules see of a request. */
public record RequestHead(String host, String method, RequestTarget target, List<Map.Entry<String, String>> headers) {}
