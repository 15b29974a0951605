package dev.glovebox.gateway.wire;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.AlphaChars;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.xbill.DNS.ARecord;
import org.xbill.DNS.DClass;
import org.xbill.DNS.Flags;
import org.xbill.DNS.Message;
import org.xbill.DNS.Name;
import org.xbill.DNS.Rcode;
import org.xbill.DNS.Record;
import org.xbill.DNS.Section;
import org.xbill.DNS.Type;

class DnsQuestionTest {
    @Property(seed = "1")
    void aReplyRepeatsTheQuestionAndFitsItsLimit(
            @ForAll @AlphaChars @StringLength(min = 1, max = 63) String label,
            @ForAll @IntRange(min = 1, max = 255) int type,
            @ForAll @IntRange(max = 60) int answers)
            throws IOException {
        Message query = Message.newQuery(Record.newRecord(Name.fromString(label + ".test."), type, DClass.IN));
        DnsQuestion question = DnsQuestion.parse(query.toWire()).orElseThrow();
        assertThat(question.name()).isEqualTo(label.toLowerCase(Locale.ROOT) + ".test");

        byte[] wire = question.reply(
                Rcode.NOERROR, Collections.nCopies(answers, new ARecord(Name.root, DClass.IN, 1, new byte[4])), 512);
        Message reply = new Message(wire);
        assertThat(wire.length).isLessThanOrEqualTo(512);
        assertThat(reply.getHeader().getID()).isEqualTo(query.getHeader().getID());
        assertThat(reply.getQuestion().getName().toString()).isEqualTo(label + ".test.");
        assertThat(reply.getHeader().getFlag(Flags.TC))
                .isEqualTo(reply.getSection(Section.ANSWER).size() < answers);
    }

    @Property(seed = "1")
    void whateverAGuestSendsGivesAPlainNameOrNone(@ForAll Random random, @ForAll byte[] rest) throws IOException {
        byte[] query = Message.newQuery(Record.newRecord(Name.fromString("ab.ok.test."), Type.A, DClass.IN))
                .toWire();
        query[random.nextInt(query.length)] = (byte) random.nextInt();
        byte[] wire = ByteBuffer.allocate(query.length + rest.length)
                .put(query)
                .put(rest)
                .array();
        assertThat(Stream.of(wire, rest).flatMap(bytes -> DnsQuestion.parse(bytes).map(DnsQuestion::name).stream()))
                .allMatch(name -> name.matches("[a-z0-9_-]+(\\.[a-z0-9_-]+)*"));
    }

    @Test
    void aDotWithinALabelDoesNotMakeItASubdomain() throws IOException {
        byte[] query = Message.newQuery(Record.newRecord(Name.fromString("x\\.ok.test."), Type.A, DClass.IN))
                .toWire();
        assertThat(DnsQuestion.parse(query).orElseThrow().name()).isNull();
    }
}
