package dev.glovebox.gateway.policy;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A range of addresses. An IPv6 range is accepted and contains nothing, because sandboxes have no IPv6. */
public final class Cidr {
    private static final String OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
    private static final Pattern FORM =
            Pattern.compile("(?:(" + OCTET + "(?:\\." + OCTET + "){3})|([0-9a-fA-F:]{2,39}))(?:/(0|[1-9]\\d{0,2}))?");

    private final String text;
    private final long first;
    private final long last;

    private Cidr(String text, long first, long last) {
        this.text = text;
        this.first = first;
        this.last = last;
    }

    /** An address with no prefix length stands for itself. */
    @JsonCreator
    public static Cidr parse(String given) {
        String text = given.strip();
        Matcher form = FORM.matcher(text);
        if (form.matches()) {
            int prefix = form.group(3) == null ? -1 : Integer.parseInt(form.group(3));
            if (form.group(1) != null && prefix <= 32) {
                long size = prefix < 0 ? 1 : 1L << (32 - prefix);
                long first = number(Inet4Address.ofLiteral(form.group(1))) / size * size;
                return new Cidr(text, first, first + size - 1);
            }
            if (form.group(2) != null && prefix <= 128 && isPlainIpv6(form.group(2))) {
                return new Cidr(text, 1, 0);
            }
        }
        throw new IllegalArgumentException("'" + given + "' is not a range of addresses, such as 10.1.0.0/16");
    }

    public static Optional<Cidr> containing(List<Cidr> ranges, Inet4Address address) {
        long number = number(address);
        return ranges.stream()
                .filter(range -> range.first <= number && number <= range.last)
                .findFirst();
    }

    boolean covers(Cidr other) {
        return other.first > other.last || (first <= other.first && other.last <= last);
    }

    /** An IPv4 address in IPv6's form would be taken for a range that contains nothing. */
    private static boolean isPlainIpv6(String address) {
        try {
            return InetAddress.ofLiteral(address) instanceof Inet6Address;
        } catch (IllegalArgumentException e) {
            return false;
        }
    }

    private static long number(Inet4Address address) {
        return Integer.toUnsignedLong(ByteBuffer.wrap(address.getAddress()).getInt());
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Cidr range && text.equals(range.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @JsonValue
    @Override
    public String toString() {
        return text;
    }
}
