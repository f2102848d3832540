import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Damages a class file. It aims at each part of the format alike, since most bytes are only the text of names. */
final class Mutator {
    private enum Part { CONSTANT, TEXT, HEADER, MEMBER, LIMITS, CODE, HANDLERS, FRAMES, ATTRIBUTE }

    private record Span(int start, int length) {}

    private static final Part[] AIMS = {
        Part.CONSTANT, Part.TEXT, Part.HEADER, Part.MEMBER, Part.LIMITS, Part.HANDLERS, Part.ATTRIBUTE, Part.ATTRIBUTE,
        Part.CODE, Part.CODE, Part.CODE, Part.CODE, Part.CODE, Part.FRAMES, Part.FRAMES,
    };
    private static final byte[] PUNCTUATION = "/.;[<>()LVIJ".getBytes(StandardCharsets.US_ASCII);

    private final byte[] file;
    private final ByteBuffer input;
    private final SplittableRandom random;
    private final Map<Part, List<Span>> parts = new EnumMap<>(Part.class);
    private final Map<Integer, String> texts = new HashMap<>();

    Mutator(byte[] original, SplittableRandom random) {
        file = original.clone();
        input = ByteBuffer.wrap(original).position(8);
        this.random = random;
        readConstants();
        int header = input.position();
        take(Part.HEADER, 8 + 2 * input.getChar(header + 6));
        for (int table = 0; table < 2; table++) {
            for (int members = input.getChar(); members > 0; members--) {
                take(Part.MEMBER, 6);
                readAttributes();
            }
        }
        readAttributes();
    }

    private void take(Part part, int length) {
        if (length > 0) parts.computeIfAbsent(part, key -> new ArrayList<>()).add(new Span(input.position(), length));
        input.position(input.position() + length);
    }

    private void readConstants() {
        for (int index = 1, count = input.getChar(); index < count; index++) {
            int tag = input.get(input.position());
            switch (tag) {
                case 1 -> {
                    int length = input.getChar(input.position() + 1);
                    texts.put(index, new String(file, input.position() + 3, length, StandardCharsets.ISO_8859_1));
                    input.position(input.position() + 3);
                    take(Part.TEXT, length);
                }
                case 5, 6 -> { take(Part.CONSTANT, 9); index++; }
                case 7, 8, 16, 19, 20 -> take(Part.CONSTANT, 3);
                case 15 -> take(Part.CONSTANT, 4);
                default -> take(Part.CONSTANT, 5);
            }
        }
    }

    private void readAttributes() {
        for (int count = input.getChar(); count > 0; count--) {
            String name = texts.get((int) input.getChar(input.position()));
            int length = input.getInt(input.position() + 2);
            if (name.equals("Code")) {
                input.position(input.position() + 6);
                take(Part.LIMITS, 4);
                take(Part.CODE, input.getInt());
                take(Part.HANDLERS, 8 * input.getChar());
                readAttributes();
            } else if (name.equals("StackMapTable")) {
                input.position(input.position() + 6);
                take(Part.FRAMES, length);
            } else {
                take(Part.ATTRIBUTE, 6 + length);
            }
        }
    }

    byte[] mutant() {
        // Each version has its own rules, and those before 50 their own verifier.
        if (random.nextInt(6) == 0) file[7] = (byte) random.nextInt(45, 62);
        int edits = random.nextInt(4) == 0 ? random.nextInt(2, 5) : 1;
        while (edits > 0) {
            Part part = AIMS[random.nextInt(AIMS.length)];
            if (parts.containsKey(part) && edit(part)) edits--;
        }
        return random.nextInt(200) == 0 ? Arrays.copyOf(file, random.nextInt(file.length + 10)) : file;
    }

    private int place(Part part) {
        List<Span> spans = parts.get(part);
        Span span = spans.get(random.nextInt(spans.size()));
        return span.start + random.nextInt(span.length);
    }

    /** Tells whether the file has changed. */
    private boolean edit(Part part) {
        int at = place(part), before = file[at];
        file[at] = (byte) switch (random.nextInt(8)) {
            case 0 -> random.nextInt(256);
            case 1 -> before ^ 1 << random.nextInt(8);
            case 2 -> random.nextInt(4) == 0 ? 0xff : 0;
            // A like opcode, local, constant or offset.
            case 3, 4, 5 -> part == Part.TEXT ? PUNCTUATION[random.nextInt(PUNCTUATION.length)] : before + random.nextInt(-3, 4);
            default -> file[place(part)];
        };
        return file[at] != before;
    }
}
