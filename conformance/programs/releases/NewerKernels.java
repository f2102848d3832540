// jdk: 21
import static support.Check.*;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.*;

/** The loops and the arithmetic that libraries after JDK 17 add, or use in new ways. */
public class NewerKernels {
    static long bits(int i) { return i % 7 == 0 ? i % 5 - 2 : mix(i, 77) >> i % 64; }

    public static void main(String[] args) {
        Random random = new Random(1);
        byte[] bytes = new byte[300], mostlyAscii = new byte[300];
        random.nextBytes(bytes);
        for (int i = 0; i < 300; i++) mostlyAscii[i] = (byte) (i % 97 == 96 ? -1 : 'a' + i % 26);
        String wide = "abc\u0100d".repeat(40), narrow = "abc\u00ffd".repeat(40);

        hot("hash of a buffer", i -> ByteBuffer.wrap(bytes, i % 100, i % 199).hashCode());
        hot("hash of a number", i -> new BigInteger(bytes, i % 100, 1 + i % 199).hashCode());
        hot("hash of a list", i -> Arrays.hashCode(Arrays.copyOf(bytes, i % 70)) + wide.substring(i % 200).hashCode());
        hot("decoding", i -> new String(mostlyAscii, i % 100, i % 199, java.nio.charset.StandardCharsets.UTF_8).hashCode());
        hot("encoding", i -> Arrays.hashCode(narrow.substring(i % 200).getBytes(java.nio.charset.StandardCharsets.UTF_8)));
        hot("compressing", i -> new String((i % 2 == 0 ? wide : narrow).toCharArray(), i % 50, i % 150).hashCode());
        hot("a search in a range", i -> (i % 2 == 0 ? wide : narrow).indexOf("d\u0100\u00ffz".charAt(i % 4), i % 50, 50 + i % 3));
        hot("a search past the end", i -> wide.indexOf('d', i % 260 - 10) + narrow.indexOf('d', i % 260 - 10));

        hot("unsigned products", i -> Math.unsignedMultiplyHigh(bits(i), bits(i + 1)));
        hot("unsigned quotients", i -> bits(i + 1) == 0 ? 0 : mix(Long.divideUnsigned(bits(i), bits(i + 1)), Long.remainderUnsigned(bits(i), bits(i + 1))));
        hot("compress and expand", i -> mix(Long.compress(bits(i), bits(i + 1)), Long.expand(bits(i), bits(i + 1))));
        hot("the same of ints", i -> mix(Integer.compress((int) bits(i), (int) bits(i + 1)), Integer.expand((int) bits(i), (int) bits(i + 1))));
        hot("halves", i -> mix(Float.floatToIntBits(Float.float16ToFloat((short) (i * 7))), Float.floatToFloat16(bits(i) / 1e4f)));
        hot("strict functions", i -> Double.doubleToLongBits(StrictMath.sqrt(bits(i)) + StrictMath.sin(bits(i)) + StrictMath.log10(i) + StrictMath.asin(1.0 / (i + 1))));
    }
}
