package dev.glovebox.store;

/** The few expressions that the engines spell differently. PostgreSQL's baseline defines the functions named here. */
enum Dialect {
    SQLITE(
            "max",
            "json_each(%s, '$.tags')",
            "json_each(%s)",
            "json_extract(%s, '$.tags')",
            "instr(lower(%s), lower(%s)) > 0",
            "tags"),
    POSTGRESQL(
            "greatest",
            "json_members(tags_of(%s))",
            "json_members(%s)",
            "tags_of(%s)",
            "contains_folded(%s, %s)",
            "digest_of(tags)");

    private final String greatest;
    private final String eachTag;
    private final String eachMember;
    private final String tags;
    private final String contains;
    private final String usageKey;

    Dialect(String greatest, String eachTag, String eachMember, String tags, String contains, String usageKey) {
        this.greatest = greatest;
        this.eachTag = eachTag;
        this.eachMember = eachMember;
        this.tags = tags;
        this.contains = contains;
        this.usageKey = usageKey;
    }

    /** The function that gives the larger of two values, neither of them null. */
    String greatest() {
        return greatest;
    }

    /** A table of the key and value of each tag in a sandbox's settings. */
    String eachTag(String settings) {
        return eachTag.formatted(settings);
    }

    /** A table of the key and value of each member of a JSON object. */
    String eachMember(String object) {
        return eachMember.formatted(object);
    }

    /** The right side of an IN, for a parameter that {@link Columns#listed} made. */
    String listed() {
        return "(SELECT key FROM " + eachMember("?") + ")";
    }

    /** The tags in a sandbox's settings, as the JSON that was stored. */
    String tags(String settings) {
        return tags.formatted(settings);
    }

    /** In any case of ASCII. */
    String contains(String text, String part) {
        return contains.formatted(text, part);
    }

    /** What stands for the tags in the ledger's unique index. */
    String usageKey() {
        return usageKey;
    }
}
