package dev.glovebox.gateway.policy;

/** What to do with some requests to a domain. */
public record Rule(DomainPattern domain, RequestMatch match, Action action) {}
