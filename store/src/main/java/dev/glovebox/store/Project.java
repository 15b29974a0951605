package dev.glovebox.store;

/** The owner of everything, and the wall between tenants. */
public record Project(String team, String name) {}
