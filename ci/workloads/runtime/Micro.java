import harness.*;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Services of the runtime and intrinsics, one at a time. The first argument names the case. */
public final class Micro implements Workload {
    /** Does the operation {@code count} times. */
    interface Loop {
        long run(int count) throws Exception;
    }

    /** With the count for the default size. */
    record Case(int count, Loop loop) {}

    private final String name;
    private Case chosen;
    private int count;

    private Micro(String name) {
        this.name = name;
    }

    public static void main(String[] args) {
        Harness.run(new Micro(args[0]), Arrays.copyOfRange(args, 1, args.length));
    }

    @Override
    public void setUp(Config config) throws Exception {
        chosen = find(name, new Random(config.seed()));
        count = config.scale(Math.max(1, chosen.count / 200), chosen.count, chosen.count * 10);
    }

    @Override
    public void iterate(Checksum sum) throws Exception {
        sum.add(chosen.loop.run(count));
    }

    static Case find(String name, Random random) throws Exception {
        byte[] data = new byte[16384];
        random.nextBytes(data);
        String latin = text(random, 'a'), wide = text(random, '\u0430');
        return switch (name) {
            case "failed-checks" -> new Case(2_000_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += failCheck(i); return s; });
            case "unwinding" -> new Case(50_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += catchFrom(8, i, false); return s; });
            case "stack-traces" -> new Case(20_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += traceFrom(40, i); return s; });
            case "small-matrices" -> new Case(1_000_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += keep(new int[3][3]); return s; });
            case "matrices" -> new Case(100_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += keep(new int[8 + i % 16][1 + i % 8]); return s; });
            case "thin-lock" -> new Case(2_000_000, n -> lock(new Cell(), n));
            case "hashed-lock" -> new Case(2_000_000, n -> lock(hashed(new Cell()), n));
            case "contended-lock" -> new Case(1_000_000, Micro::contend);
            case "jni-call" -> Native.load(new Case(2_000_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += Native.add(i, 3); return s; }));
            case "jni-fields" -> Native.load(new Case(500_000, n -> { Cell c = new Cell(); long s = 0; for (int i = 0; i < n; i++) s += Native.bump(c); return s; }));
            case "jni-arrays" -> Native.load(new Case(200_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += Native.read(data, i & 1023); return s; }));
            case "jni-upcall" -> Native.load(new Case(100_000, n -> { Cell c = new Cell(); long s = 0; for (int i = 0; i < n; i++) s += Native.callBack(c, i); return s; }));
            case "jni-strings" -> Native.load(new Case(100_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += Native.echo("a string of some length").length(); return s; }));
            case "method-invoke" -> invoke(Cell.class.getDeclaredMethod("plus", int.class));
            case "field-get" -> get(Cell.class.getDeclaredField("value"));
            case "md5" -> digest("MD5", 500, data);
            case "sha1" -> digest("SHA-1", 1500, data);
            case "sha256" -> digest("SHA-256", 1500, data);
            case "sha512" -> digest("SHA-512", 600, data);
            case "aes-ecb" -> cipher("ECB", 2000, data);
            case "aes-cbc" -> cipher("CBC", 600, data);
            case "aes-ctr" -> cipher("CTR", 2000, data);
            case "aes-gcm" -> cipher("GCM", 600, data);
            case "crc32" -> checksum(new CRC32(), data);
            case "crc32c" -> checksum(new CRC32C(), data);
            case "adler32" -> checksum(new Adler32(), data);
            case "base64" -> new Case(1000, n -> { long s = 0; for (int i = 0; i < n; i++) s += Base64.getDecoder().decode(Base64.getEncoder().encode(data))[i & 1023]; return s; });
            case "big-multiply" -> multiply(new BigInteger(2000, random), new BigInteger(2000, random));
            case "big-power" -> power(new BigInteger(2040, random), new BigInteger(2048, random).setBit(2047).setBit(0));
            case "big-shift" -> shift(new BigInteger(8000, random));
            case "sin-cos" -> new Case(500_000, n -> { double s = 0; for (int i = 0; i < n; i++) s += Math.sin(i * 1e-4) + Math.cos(i * 2e-4); return (long) s; });
            case "exp-log" -> new Case(1_000_000, n -> { double s = 0; for (int i = 0; i < n; i++) s += Math.exp(i * -1e-6) + Math.log(1 + i); return (long) s; });
            case "pow" -> new Case(500_000, n -> { double s = 0; for (int i = 0; i < n; i++) s += Math.pow(1 + i, 0.3); return (long) s; });
            case "latin1-search" -> search(latin, latin.substring(990) + '!');
            case "utf16-search" -> search(wide, wide.substring(990) + '!');
            case "utf16-compare" -> compare(wide + 'a', wide + 'b');
            case "utf16-copy" -> new Case(50_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += new String(wide.toCharArray()).hashCode(); return s; });
            case "encode" -> new Case(100_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += new String(latin.toCharArray()).getBytes(StandardCharsets.UTF_8)[i & 511]; return s; });
            case "array-hash" -> hash(random.ints(1000).toArray(), Arrays.copyOf(data, 1000));
            case "array-fill" -> new Case(100_000, Micro::fillAndCompare);
            default -> throw new IllegalArgumentException("no case " + name);
        };
    }

    static final class Cell {
        int value;

        int plus(int other) {
            return value + other;
        }
    }

    private static final Object[] MIXED = {null, 1, "text"}, STRINGS = new String[1];
    private static final RuntimeException SIGNAL = new RuntimeException();
    private static Object kept;

    private static int failCheck(int i) {
        try {
            if (i % 5 == 4) STRINGS[0] = MIXED;
            return ((String) MIXED[i % 5]).length() / (i % 5 - 2);
        } catch (RuntimeException failure) {
            return i & 7;
        }
    }

    private static int catchFrom(int depth, int value, boolean isInner) {
        if (isInner) {
            if (depth == 0) throw SIGNAL;
            return catchFrom(depth - 1, value, true) + 1;
        }
        try {
            return catchFrom(depth, value, true);
        } catch (RuntimeException signal) {
            return value;
        }
    }

    private static int traceFrom(int depth, int value) {
        if (depth > 0) return traceFrom(depth - 1, value) + 1;
        kept = new IllegalStateException();
        return value;
    }

    private static int keep(int[][] matrix) {
        kept = matrix;
        return matrix.length + matrix[0].length;
    }

    private static Cell hashed(Cell cell) {
        kept = cell.hashCode();
        return cell;
    }

    private static long lock(Cell cell, int count) {
        kept = cell;
        for (int i = 0; i < count; i++) {
            synchronized (cell) {
                cell.value += i;
            }
            // Keeps a compiler from merging the rounds' locks.
            if (kept == null) kept = new Object();
        }
        return cell.value;
    }

    private static long contend(int count) throws Exception {
        Cell cell = new Cell();
        Threads.run(4, thread -> lock(cell, count / 4));
        return cell.value;
    }

    private static Case invoke(Method method) {
        Cell cell = new Cell();
        return new Case(2_000_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += (Integer) method.invoke(cell, i & 63); return s; });
    }

    private static Case get(Field field) {
        Cell cell = new Cell();
        return new Case(2_000_000, n -> { long s = 0; for (int i = 0; i < n; i++) { field.setInt(cell, i & 63); s += (Integer) field.get(cell); } return s; });
    }

    private static Case digest(String algorithm, int count, byte[] data) throws Exception {
        MessageDigest digest = MessageDigest.getInstance(algorithm);
        return new Case(count, n -> { long s = 0; for (int i = 0; i < n; i++) s += digest.digest(data)[i & 15]; return s; });
    }

    /** Encrypts and decrypts. */
    private static Case cipher(String mode, int count, byte[] data) throws Exception {
        Cipher cipher = Cipher.getInstance("AES/" + mode + "/NoPadding");
        SecretKeySpec key = new SecretKeySpec(data, 0, 16, "AES");
        byte[] secret = new byte[data.length + 16], plain = new byte[data.length + 16];
        return new Case(count, n -> {
            long sum = 0;
            for (int i = 0; i < n; i++) {
                var parameters = mode.equals("ECB") ? null
                        : mode.equals("GCM") ? new GCMParameterSpec(128, data, i + 1 & 1023, 12) : new IvParameterSpec(data, i & 1023, 16);
                cipher.init(Cipher.ENCRYPT_MODE, key, parameters);
                int length = cipher.doFinal(data, 0, data.length, secret);
                cipher.init(Cipher.DECRYPT_MODE, key, parameters);
                sum += cipher.doFinal(secret, 0, length, plain) + secret[i & 1023] + plain[i & 1023];
            }
            // GCM refuses to encrypt twice running with the same parameters.
            if (mode.equals("GCM")) cipher.init(Cipher.ENCRYPT_MODE, key, new GCMParameterSpec(128, new byte[12]));
            return sum;
        });
    }

    private static Case checksum(java.util.zip.Checksum checksum, byte[] data) {
        return new Case(10_000, n -> { checksum.reset(); for (int i = 0; i < n; i++) checksum.update(data); return checksum.getValue(); });
    }

    private static Case multiply(BigInteger a, BigInteger b) {
        return new Case(15_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += a.multiply(b).intValue() + a.multiply(a).intValue(); return s; });
    }

    private static Case power(BigInteger base, BigInteger modulus) {
        return new Case(8, n -> { long s = 0; for (int i = 0; i < n; i++) s += base.modPow(base, modulus).intValue(); return s; });
    }

    private static Case shift(BigInteger value) {
        return new Case(100_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += value.shiftLeft(i & 63).shiftRight(7).intValue(); return s; });
    }

    private static String text(Random random, char first) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 1000; i++) text.append((char) (first + random.nextInt(26)));
        return text.toString();
    }

    private static Case search(String text, String end) {
        String whole = text + '!';
        return new Case(100_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += whole.indexOf(end, i & 7) + whole.indexOf('!', i & 7); return s; });
    }

    private static Case compare(String a, String b) {
        String[] both = {a, b};
        return new Case(200_000, n -> { long s = 0; for (int i = 0; i < n; i++) s += both[i & 1].compareTo(both[~i & 1]) * i; return s; });
    }

    private static Case hash(int[] ints, byte[] bytes) {
        return new Case(20_000, n -> { long s = 0; for (int i = 0; i < n; i++) { ints[0] = i; s += Arrays.hashCode(ints) + Arrays.hashCode(bytes); } return s; });
    }

    private static long fillAndCompare(int count) {
        long[] longs = new long[250];
        short[] shorts = new short[1000];
        long sum = 0;
        for (int i = 0; i < count; i++) {
            Arrays.fill(longs, i);
            Arrays.fill(shorts, (short) i);
            if (Arrays.equals(longs, Arrays.copyOf(longs, 250))) sum += shorts[i % 1000];
        }
        return sum;
    }

    /** Its library is built with {@code cc}. */
    static final class Native {
        private static final String SOURCE = """
            #include <jni.h>
            #define NATIVE(type, name) JNIEXPORT type JNICALL Java_Micro_00024Native_##name
            static jfieldID value;
            static jmethodID plus;
            NATIVE(void, prepare)(JNIEnv *env, jclass own, jclass cell) {
                value = (*env)->GetFieldID(env, cell, "value", "I");
                plus = (*env)->GetMethodID(env, cell, "plus", "(I)I");
            }
            NATIVE(jint, add)(JNIEnv *env, jclass own, jint a, jint b) { return a + b; }
            NATIVE(jint, bump)(JNIEnv *env, jclass own, jobject cell) {
                jint old = (*env)->GetIntField(env, cell, value);
                (*env)->SetIntField(env, cell, value, old + 1);
                return old;
            }
            NATIVE(jint, read)(JNIEnv *env, jclass own, jbyteArray array, jint at) {
                jbyte part[16], *all;
                (*env)->GetByteArrayRegion(env, array, at, 16, part);
                jint sum = part[3] + (*env)->GetArrayLength(env, array);
                all = (*env)->GetPrimitiveArrayCritical(env, array, 0);
                sum += all[at];
                (*env)->ReleasePrimitiveArrayCritical(env, array, all, JNI_ABORT);
                return sum;
            }
            NATIVE(jint, callBack)(JNIEnv *env, jclass own, jobject cell, jint other) {
                return (*env)->CallIntMethod(env, cell, plus, other);
            }
            NATIVE(jstring, echo)(JNIEnv *env, jclass own, jstring text) {
                const char *bytes = (*env)->GetStringUTFChars(env, text, 0);
                jstring copy = (*env)->NewStringUTF(env, bytes);
                (*env)->ReleaseStringUTFChars(env, text, bytes);
                return copy;
            }
            """;

        static {
            try {
                Path folder = Files.createTempDirectory("micro"), include = Path.of(System.getProperty("java.home"), "include");
                Path source = Files.writeString(folder.resolve("micro.c"), SOURCE), library = folder.resolve("libmicro.so");
                new ProcessBuilder("cc", "-O2", "-shared", "-fPIC", "-I" + include, "-I" + include.resolve("linux"),
                        "-o", library.toString(), source.toString()).inheritIO().start().waitFor();
                System.load(library.toString());
                for (Path made : new Path[] {source, library, folder}) Files.delete(made);
            } catch (Exception failure) {
                throw new IllegalStateException("cannot build the JNI library", failure);
            }
        }

        static Case load(Case user) {
            prepare(Cell.class);
            return user;
        }

        private static native void prepare(Class<?> cell);
        static native int add(int a, int b);
        static native int bump(Cell cell);
        static native int read(byte[] array, int at);
        static native int callBack(Cell cell, int other);
        static native String echo(String text);
    }
}
