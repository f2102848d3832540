import harness.*;
import java.math.BigInteger;
import java.util.*;
import org.bouncycastle.crypto.*;
import org.bouncycastle.crypto.digests.*;
import org.bouncycastle.crypto.ec.CustomNamedCurves;
import org.bouncycastle.crypto.engines.AESEngine;
import org.bouncycastle.crypto.modes.*;
import org.bouncycastle.crypto.params.*;
import org.bouncycastle.crypto.signers.*;

/** Hashes, encrypts and signs generated messages with Bouncy Castle, whose plain Java no intrinsic replaces. */
public final class BouncyCastle implements Workload {
    private final List<byte[]> messages = new ArrayList<>();
    private byte[] key;

    public static void main(String[] args) {
        Harness.run(new BouncyCastle(), args);
    }

    @Override
    public void setUp(Config config) {
        Rng rng = new Rng(config.seed());
        key = bytes(rng, 32);
        for (int message = config.scale(2, 240, 2400); message > 0; message--) {
            messages.add(bytes(rng, 16_000 + rng.below(16_000)));
        }
    }

    private static byte[] bytes(Rng rng, int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) {
            bytes[i] = (byte) rng.below(256);
        }
        return bytes;
    }

    @Override
    public void iterate(Checksum sum) throws CryptoException {
        Ed25519PrivateKeyParameters edwards = new Ed25519PrivateKeyParameters(key);
        Ed25519PublicKeyParameters edwardsPublic = edwards.generatePublicKey();
        ECDomainParameters curve = new ECDomainParameters(CustomNamedCurves.getByName("secp256r1"));
        ECPrivateKeyParameters nist = new ECPrivateKeyParameters(new BigInteger(1, key).mod(curve.getN()), curve);
        ECPublicKeyParameters nistPublic = new ECPublicKeyParameters(curve.getG().multiply(nist.getD()), curve);
        for (byte[] message : messages) {
            byte[] hash = digest(new SHA256Digest(), message);
            sum.add(digest(new SHA3Digest(256), message)).add(digest(new Blake2bDigest(256), message));
            AEADParameters parameters = new AEADParameters(new KeyParameter(key), 128, Arrays.copyOf(hash, 12));
            sum.add(encrypt(new GCMBlockCipher(new AESEngine()), parameters, message));
            sum.add(encrypt(new ChaCha20Poly1305(), parameters, message));
            sum.add(sign(new Ed25519Signer(), edwards, edwardsPublic, hash));
            DSA deterministic = new ECDSASigner(new HMacDSAKCalculator(new SHA256Digest()));
            sum.add(sign(new DSADigestSigner(deterministic, new SHA256Digest()), nist, nistPublic, hash));
        }
    }

    private static byte[] digest(Digest digest, byte[] message) {
        byte[] hash = new byte[digest.getDigestSize()];
        digest.update(message, 0, message.length);
        digest.doFinal(hash, 0);
        return hash;
    }

    private static byte[] encrypt(AEADCipher cipher, AEADParameters parameters, byte[] message) throws CryptoException {
        cipher.init(true, parameters);
        byte[] sealed = new byte[cipher.getOutputSize(message.length)];
        cipher.doFinal(sealed, cipher.processBytes(message, 0, message.length, sealed, 0));
        return sealed;
    }

    private static byte[] sign(Signer signer, CipherParameters privateKey, CipherParameters publicKey, byte[] message)
            throws CryptoException {
        signer.init(true, privateKey);
        signer.update(message, 0, message.length);
        byte[] signature = signer.generateSignature();
        signer.init(false, publicKey);
        signer.update(message, 0, message.length);
        if (!signer.verifySignature(signature)) {
            throw new CryptoException("the signature does not verify");
        }
        return signature;
    }
}
