import java.io.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.zip.GZIPInputStream;

/** Reads a heap dump of {@link Target}, and prints what any VM's must say. It fails on a byte out of place. */
public class Hprof {
    record Field(String name, int type) {}

    record Type(long parent, Map<String, Object> statics, List<Field> fields) {}

    record Instance(long type, ByteBuffer values) {}

    record Id(long value) {}

    static final Map<Long, String> texts = new HashMap<>(), names = new HashMap<>(), frames = new HashMap<>();
    static final Map<Long, Type> types = new HashMap<>();
    static final Map<Long, Instance> instances = new HashMap<>();
    static final Map<Long, Object[]> arrays = new HashMap<>();
    static final Map<Integer, List<String>> stacks = new HashMap<>();
    static final Map<Long, Integer> frameRoots = new HashMap<>();

    static Object value(ByteBuffer in, int type) {
        return switch (type) {
            case 2 -> new Id(in.getLong());
            case 4 -> in.get() != 0;
            case 5 -> "U+" + Integer.toHexString(in.getChar());
            case 6 -> in.getFloat();
            case 7 -> in.getDouble();
            case 8 -> in.get();
            case 9 -> in.getShort();
            case 10 -> in.getInt();
            case 11 -> in.getLong();
            default -> throw new Error("type " + type);
        };
    }

    static ByteBuffer take(ByteBuffer in, int length) {
        ByteBuffer part = in.slice(in.position(), length);
        in.position(in.position() + length);
        return part;
    }

    static void item(ByteBuffer in) {
        int tag = in.get();
        long id = in.getLong();
        switch (tag) {
            case 0x05, 0x07 -> {}
            case 0x01, 0x02, 0x08 -> take(in, 8);
            case 0x03 -> frameRoots.put(id, take(in, 8).getInt());
            case 0x20 -> {
                Type type = new Type(take(in, 4 + 6 * 8 + 4 + 2).getLong(4), new HashMap<>(), new ArrayList<>());
                for (int left = in.getChar(); left > 0; left--) {
                    type.statics.put(Objects.requireNonNull(texts.get(in.getLong())), value(in, in.get()));
                }
                for (int left = in.getChar(); left > 0; left--) type.fields.add(new Field(texts.get(in.getLong()), in.get()));
                types.put(id, type);
            }
            case 0x21 -> instances.put(id, new Instance(take(in, 12).getLong(4), take(in, in.getInt())));
            case 0x22, 0x23 -> {
                Object[] elements = new Object[take(in, 8).getInt(4)];
                if (tag == 0x22) Objects.requireNonNull(names.get(in.getLong()));
                int type = tag == 0x22 ? 2 : in.get();
                Arrays.setAll(elements, index -> value(in, type));
                arrays.put(id, elements);
            }
            default -> throw new Error("item " + tag);
        }
    }

    static void read(ByteBuffer file) {
        System.out.println(StandardCharsets.US_ASCII.decode(take(file, 19).limit(18)) + " " + take(file, 12).getInt());
        for (int tag = 0; tag != 0x2c; ) {
            tag = take(file, 5).get();
            ByteBuffer in = take(file, file.getInt());
            switch (tag) {
                case 0x01 -> texts.put(in.getLong(), StandardCharsets.UTF_8.decode(in).toString());
                case 0x02 -> names.put(in.getLong(4), texts.get(in.getLong(16)));
                case 0x04 -> frames.put(in.getLong(0), texts.get(in.getLong(8)) + ":" + in.getInt(36));
                case 0x05 -> {
                    List<String> stack = new ArrayList<>();
                    for (int depth = 0; depth < in.getInt(8); depth++) stack.add(frames.get(in.getLong(12 + 8 * depth)));
                    stacks.put(in.getInt(4), stack);
                }
                case 0x1c -> {
                    while (in.hasRemaining()) item(in);
                }
                case 0x2c -> {}
                default -> throw new Error("record " + tag);
            }
        }
        System.out.println("bytes after the end: " + file.remaining());
    }

    static Map<String, Object> fields(long id) {
        Map<String, Object> found = new TreeMap<>();
        ByteBuffer values = instances.get(id).values.duplicate();
        for (Type type = types.get(instances.get(id).type); type != null; type = types.get(type.parent)) {
            for (Field field : type.fields) found.putIfAbsent(field.name, value(values, field.type));
        }
        if (values.hasRemaining()) throw new Error("an instance is longer than its fields");
        return found;
    }

    static long id(Object reference) {
        return ((Id) reference).value;
    }

    static long named(String name) {
        return names.entrySet().stream().filter(entry -> entry.getValue().equals(name)).findAny().get().getKey();
    }

    static List<Long> instancesOf(String name) {
        long type = named(name);
        return instances.keySet().stream().filter(id -> instances.get(id).type == type).toList();
    }

    static boolean dangles(Object value) {
        return value instanceof Id id && id.value != 0
                && !instances.containsKey(id.value) && !arrays.containsKey(id.value) && !types.containsKey(id.value);
    }

    public static void main(String[] arguments) throws IOException {
        InputStream file = new FileInputStream(arguments[0]);
        read(ByteBuffer.wrap((arguments[0].endsWith(".gz") ? new GZIPInputStream(file) : file).readAllBytes()));
        Map<String, Object> statics = types.get(named("Target")).statics;
        long sum = 0;
        Map<String, Object> node = null;
        for (long next = id(statics.get("head")); next != 0; next = id(node.get("next"))) {
            node = fields(next);
            sum += (int) node.get("number");
        }
        System.out.println("nodes: " + instancesOf("Target$Node").size() + " " + sum + " " + node);
        System.out.println("garbage: " + instancesOf("Target$Garbage").size());
        System.out.println("large: " + Arrays.hashCode(arrays.get(id(statics.get("large")))));
        Object[] mixed = arrays.get(id(statics.get("mixed")));
        mixed[0] = fields(id(mixed[0])).get("value");
        for (Object element : mixed) System.out.println("mixed: " + Arrays.toString(arrays.get(id(element))));
        List<String> stack = stacks.get(frameRoots.get(instancesOf("Target$OnStack").get(0)));
        System.out.println("held by: " + stack.subList(0, 1 + stack.stream().map(frame -> frame.split(":")[0]).toList().indexOf("waiter")));
        if (arguments.length > 1) {
            long inFields = instances.keySet().stream().flatMap(id -> fields(id).values().stream()).filter(Hprof::dangles).count();
            long inArrays = arrays.values().stream().flatMap(Arrays::stream).filter(Hprof::dangles).count();
            long inStatics = types.values().stream().flatMap(type -> type.statics.values().stream()).filter(Hprof::dangles).count();
            if (inFields + inArrays + inStatics != 0) throw new Error("dangling: " + inFields + " " + inArrays + " " + inStatics);
        }
    }
}
