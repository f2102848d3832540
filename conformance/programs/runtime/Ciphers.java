// eager-variant: -XX:UseAVX=0
// eager-variant: -XX:UseAVX=2
import static support.Check.*;

import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Random;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Digests and ciphers, in parts of all sizes, at odd offsets and in place. SHA-3 and DES share their callers. */
public class Ciphers {
    static final Random RANDOM = new Random(6);
    /** Longer than what the VM takes between two safepoints. */
    static final byte[] DATA = new byte[70_000];

    public static void main(String[] arguments) throws Exception {
        RANDOM.nextBytes(DATA);
        for (String name : new String[] {"MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512", "SHA3-256"}) digest(name);
        for (String mode : new String[] {"ECB", "CBC", "CTR", "GCM", "CFB"}) cipher("AES", mode);
        for (String mode : new String[] {"CBC", "CTR"}) cipher("DES", mode);
    }

    static void digest(String name) throws Exception {
        MessageDigest digest = MessageDigest.getInstance(name);
        long sum = 0;
        for (int i = 0; i < 60; i++) {
            digest.update(DATA, i, i % 3 * 31);
            digest.update(DATA, i % 7, i == 0 && !name.startsWith("SHA3") ? 69_000 : 16 * (i / 2) - i % 2 + 1);
            sum = mix(sum, Arrays.hashCode(digest.digest()));
        }
        print(name, sum);
    }

    static void cipher(String algorithm, String mode) throws Exception {
        Cipher cipher = Cipher.getInstance(algorithm + "/" + mode + "/NoPadding");
        boolean isAes = algorithm.equals("AES"), isStream = !mode.endsWith("CB") && !mode.equals("CBC");
        long sum = 0;
        int restored = 0;
        for (int i = 0; i < 42; i++) {
            SecretKeySpec key = new SecretKeySpec(DATA, i, isAes ? 16 + i % 3 * 8 : 8, algorithm);
            byte[] start = Arrays.copyOfRange(DATA, i, i + cipher.getBlockSize());
            // The counter carries into its high half, or wraps.
            if (i % 4 == 1) Arrays.fill(start, i % 8 == 1 ? 0 : start.length / 2, start.length, (byte) -1);
            start[start.length - 1] -= 3 + i / 16 * 9;
            var parameters = mode.equals("ECB") ? null : mode.equals("GCM") ? new GCMParameterSpec(128, start, 0, 12 + i % 2) : new IvParameterSpec(start);
            int size = (i == 41 && isAes && !mode.equals("CFB") ? 66_000 : 16 * (i < 20 ? i / 2 : 2 * i - 30)) + (isStream ? i * 5 % 16 : 0);
            int from = 20, to = new int[] {20, 3, 19, 21, 37}[i % 5], first = RANDOM.nextInt(Math.min(size, 40) + 1);

            byte[] text = Arrays.copyOf(DATA, size + 80), secret = i % 2 == 0 ? text : new byte[size + 80];
            cipher.init(Cipher.ENCRYPT_MODE, key, parameters);
            if (mode.equals("GCM")) cipher.updateAAD(DATA, 1, 3 * i);
            if (secret == text) first = 0;
            int length = cipher.update(text, from, first, secret, to);
            length += cipher.doFinal(text, from + first, size - first, secret, to + length);
            sum = mix(sum, Arrays.hashCode(secret));

            cipher.init(Cipher.DECRYPT_MODE, key, parameters);
            if (mode.equals("GCM")) cipher.updateAAD(DATA, 1, 3 * i);
            length = cipher.doFinal(secret, to, length, text, from);
            if (Arrays.equals(text, from, from + length, DATA, from, from + size)) restored++;
        }
        print(algorithm + "/" + mode, sum, restored);
    }
}
