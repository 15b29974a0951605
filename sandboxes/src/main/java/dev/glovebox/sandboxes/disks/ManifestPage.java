package dev.glovebox.sandboxes.disks;

import dev.glovebox.machine.Attestation;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** A part of the list of a version's chunks, small enough to hold in memory. The chunks that no page lists are zeros. */
record ManifestPage(Attestation attestation, List<Entry> entries, boolean last) {
    static final int MAX_ENTRIES = 1024;
    static final int MAX_INLINE_BYTES = 1 << 20;
    static final int MAX_BYTES = MAX_INLINE_BYTES + MAX_ENTRIES * 64 + 4096;

    private static final int VERSION = 1;
    private static final int NAME_BYTES = 32;
    private static final int GENERATION_BYTES = 16;
    /** A disk has at most 16 TiB. */
    private static final int MAX_INDEX = (1 << 24) - 1;

    private static final HexFormat HEX = HexFormat.of();

    sealed interface Entry {
        long index();
    }

    record Stored(long index, String name, String generation) implements Entry {}

    @SuppressWarnings("ArrayRecordComponent")
    record Inline(long index, byte[] chunk) implements Entry {}

    byte[] encode() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeByte(VERSION);
        out.writeUTF(attestation.id());
        out.writeUTF(attestation.kind().name());
        out.writeUTF(attestation.format());
        out.writeLong(attestation.bytes());
        out.writeLong(attestation.dataBytes());
        out.writeUTF(attestation.digest());
        out.writeUTF(attestation.mac());
        out.writeBoolean(last);
        out.writeInt(entries.size());
        for (Entry entry : entries) {
            out.writeLong(entry.index());
            switch (entry) {
                case Stored stored -> {
                    out.writeInt(0);
                    out.write(HEX.parseHex(stored.name() + stored.generation()));
                }
                case Inline inline -> {
                    out.writeInt(inline.chunk().length);
                    out.write(inline.chunk());
                }
            }
        }
        return bytes.toByteArray();
    }

    static ManifestPage decode(byte[] bytes) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
        try {
            if (in.readByte() != VERSION) {
                throw new IOException("it has another version");
            }
            Attestation attestation = new Attestation(
                    in.readUTF(),
                    Attestation.Kind.valueOf(in.readUTF()),
                    in.readUTF(),
                    in.readLong(),
                    in.readLong(),
                    in.readUTF(),
                    in.readUTF());
            boolean last = in.readBoolean();
            List<Entry> entries = new ArrayList<>();
            for (long left = within(in.readInt(), MAX_ENTRIES); left > 0; left--) {
                long index = within(in.readLong(), MAX_INDEX);
                int length = (int) within(in.readInt(), MAX_INLINE_BYTES);
                entries.add(
                        length > 0
                                ? new Inline(index, read(in, length))
                                : new Stored(
                                        index,
                                        HEX.formatHex(read(in, NAME_BYTES)),
                                        HEX.formatHex(read(in, GENERATION_BYTES))));
            }
            within(in.available(), 0);
            return new ManifestPage(attestation, entries, last);
        } catch (IOException | IllegalArgumentException e) {
            throw new IOException("its manifest is damaged, or from a newer Glovebox", e);
        }
    }

    private static long within(long number, int most) throws IOException {
        if (number < 0 || number > most) {
            throw new IOException(number + " is out of range");
        }
        return number;
    }

    private static byte[] read(DataInputStream in, int length) throws IOException {
        byte[] bytes = new byte[length];
        in.readFully(bytes);
        return bytes;
    }
}
