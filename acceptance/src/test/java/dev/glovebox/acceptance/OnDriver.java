package dev.glovebox.acceptance;

/** What a part of the driver contract is given. */
interface OnDriver {
    TestServer server();

    default String isolation() {
        return server().option("--isolation");
    }

    default boolean isMicroVm() {
        return !isolation().equals("gvisor");
    }

    default Api api() {
        return server().api();
    }
}
