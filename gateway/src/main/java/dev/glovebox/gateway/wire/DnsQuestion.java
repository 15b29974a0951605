package dev.glovebox.gateway.wire;

import dev.glovebox.gateway.policy.HostNames;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.xbill.DNS.DClass;
import org.xbill.DNS.Flags;
import org.xbill.DNS.Message;
import org.xbill.DNS.Opcode;
import org.xbill.DNS.Record;
import org.xbill.DNS.Section;

/**
 * All that is taken from a guest's DNS query. What goes upstream is built anew from the name and type, so nothing else
 * in the query can carry data out.
 *
 * @param asked the question as it came, which the reply must repeat
 * @param name null if it is not a host name
 */
public record DnsQuestion(int id, Record asked, @Nullable String name) {
    public static final int MAX_QUERY_BYTES = 1232;

    /** Empty unless it is a standard query with one question about the Internet. */
    public static Optional<DnsQuestion> parse(byte[] query) {
        try {
            Message message = query.length > MAX_QUERY_BYTES ? new Message() : new Message(query);
            Record asked = message.getQuestion();
            if (message.getHeader().getFlag(Flags.QR)
                    || message.getHeader().getOpcode() != Opcode.QUERY
                    || message.getSection(Section.QUESTION).size() != 1
                    || asked.getDClass() != DClass.IN) {
                return Optional.empty();
            }
            // A dot within a label comes out with a backslash, which no host name has.
            return Optional.of(new DnsQuestion(
                    message.getHeader().getID(),
                    asked,
                    HostNames.normal(asked.getName().toString()).orElse(null)));
        } catch (IOException | RuntimeException malformed) {
            return Optional.empty();
        }
    }

    public int type() {
        return asked.getType();
    }

    /** It says that it was truncated if the answers do not fit. */
    public byte[] reply(int code, List<Record> answers, int maxBytes) {
        Message reply = new Message(id);
        List.of(Flags.QR, Flags.RD, Flags.RA).forEach(flag -> reply.getHeader().setFlag(flag));
        reply.getHeader().setRcode(code);
        reply.addRecord(asked, Section.QUESTION);
        answers.forEach(answer -> reply.addRecord(answer.withName(asked.getName()), Section.ANSWER));
        return reply.toWire(maxBytes);
    }
}
