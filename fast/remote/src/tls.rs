//! TLS 1.3 in which each side proves a raw public key (RFC 7250) that the other has listed.

use std::io;
use std::sync::Arc;

use ring::signature::{ED25519, Ed25519KeyPair, UnparsedPublicKey};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{AlwaysResolvesClientRawPublicKeys, Resumption};
use rustls::crypto::ring::{cipher_suite, kx_group};
use rustls::crypto::{CryptoProvider, GetRandomFailed, KeyProvider, SecureRandom, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::AlwaysResolvesServerRawPublicKeys;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::{CertifiedKey, Signer, SigningKey};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, CommonState, DigitallySignedStruct, DistinguishedName,
    Error, ServerConfig, SignatureAlgorithm, SignatureScheme,
};

use crate::{Keys, PublicKey};

/// The application protocol. Builds with different compilers have none in common, so they never exchange a message.
pub const PROTOCOL: &str = concat!("scorch/", env!("FINGERPRINT"));

/// The DER of an Ed25519 `SubjectPublicKeyInfo`, up to the key (RFC 8410).
const KEY_INFO: [u8; 12] = [0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00];

fn provider() -> Arc<CryptoProvider> {
    let mut cipher_suites =
        vec![cipher_suite::TLS13_AES_128_GCM_SHA256, cipher_suite::TLS13_CHACHA20_POLY1305_SHA256];
    // The library has no AES instructions for POWER. A server goes by the client's order.
    if cfg!(target_arch = "powerpc64") {
        cipher_suites.reverse();
    }
    Arc::new(CryptoProvider {
        cipher_suites,
        kx_groups: vec![kx_group::X25519],
        signature_verification_algorithms: WebPkiSupportedAlgorithms { all: &[], mapping: &[] },
        secure_random: &Bare,
        key_provider: &Bare,
    })
}

/// The library's own provider would link RSA and ECDSA into the VM, for certificates that never come.
#[derive(Debug)]
struct Bare;

impl SecureRandom for Bare {
    fn fill(&self, buffer: &mut [u8]) -> Result<(), GetRandomFailed> {
        ring::rand::SecureRandom::fill(&ring::rand::SystemRandom::new(), buffer).map_err(|_| GetRandomFailed)
    }
}

impl KeyProvider for Bare {
    fn load_private_key(&self, _: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        Err(Error::General("keys come from the key folder".to_owned()))
    }
}

pub fn client_config(keys: &Keys) -> ClientConfig {
    let mut config = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("the provider has TLS 1.3")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Trusted(keys.servers.clone())))
        .with_client_cert_resolver(Arc::new(AlwaysResolvesClientRawPublicKeys::new(identity(keys))));
    config.alpn_protocols = vec![PROTOCOL.into()];
    config.resumption = Resumption::disabled();
    config.enable_sni = false;
    config
}

pub fn server_config(keys: &Keys) -> ServerConfig {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("the provider has TLS 1.3")
        .with_client_cert_verifier(Arc::new(Trusted(keys.clients.clone())))
        .with_cert_resolver(Arc::new(AlwaysResolvesServerRawPublicKeys::new(identity(keys))));
    config.alpn_protocols = vec![PROTOCOL.into()];
    config.send_tls13_tickets = 0;
    config
}

/// The key that the peer has proved in a finished handshake, if it speaks this build's protocol.
pub fn peer(connection: &CommonState) -> io::Result<PublicKey> {
    let key = connection.peer_certificates().and_then(|chain| key_of(chain.first()?));
    let key = key.filter(|_| connection.alpn_protocol() == Some(PROTOCOL.as_bytes()));
    key.ok_or_else(|| io::Error::other("it is not Scorch"))
}

/// What went wrong with a peer, in the user's terms.
pub fn explain(error: &io::Error) -> String {
    let reason = match (error.kind(), error.get_ref().and_then(|inner| inner.downcast_ref())) {
        (
            _,
            Some(
                Error::NoApplicationProtocol | Error::AlertReceived(AlertDescription::NoApplicationProtocol),
            ),
        ) => "it is another build of Scorch",
        (_, Some(Error::InvalidCertificate(CertificateError::ApplicationVerificationFailure))) => {
            "its key is not trusted here"
        }
        (_, Some(Error::AlertReceived(AlertDescription::AccessDenied))) => {
            "it does not trust the key used here"
        }
        (io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut, _) => "it takes too long",
        (io::ErrorKind::UnexpectedEof, _) => "it has closed the connection",
        _ => return error.to_string(),
    };
    reason.to_owned()
}

fn key_of(info: &CertificateDer<'_>) -> Option<PublicKey> {
    info.strip_prefix(&KEY_INFO)?.try_into().ok().map(PublicKey)
}

fn identity(keys: &Keys) -> Arc<CertifiedKey> {
    let info = [&KEY_INFO[..], &keys.public().0].concat();
    Arc::new(CertifiedKey::new(vec![info.into()], Arc::new(Own(keys.pair.clone()))))
}

#[derive(Clone, Debug)]
struct Own(Arc<Ed25519KeyPair>);

impl SigningKey for Own {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.scheme()).then(|| Box::new(self.clone()) as _)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ED25519
    }
}

impl Signer for Own {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.0.sign(message).as_ref().to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SignatureScheme::ED25519
    }
}

#[derive(Debug)]
struct Trusted(Vec<PublicKey>);

impl Trusted {
    fn check(&self, info: &CertificateDer<'_>) -> Result<PublicKey, Error> {
        let key = key_of(info).filter(|key| self.0.contains(key));
        Ok(key.ok_or(CertificateError::ApplicationVerificationFailure)?)
    }
}

/// The methods that the two kinds of verifier have in common.
macro_rules! signature_checks {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(CertificateError::BadSignature.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            info: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            match UnparsedPublicKey::new(&ED25519, self.check(info)?.0).verify(message, signed.signature()) {
                Ok(()) if signed.scheme == SignatureScheme::ED25519 => {
                    Ok(HandshakeSignatureValid::assertion())
                }
                _ => Err(CertificateError::BadSignature.into()),
            }
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for Trusted {
    fn verify_server_cert(
        &self,
        info: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(info).map(|_| ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Trusted {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        info: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(info).map(|_| ClientCertVerified::assertion())
    }

    signature_checks!();
}

#[cfg(test)]
pub(crate) fn claiming(key: PublicKey, keys: &Keys) -> Arc<CertifiedKey> {
    Arc::new(CertifiedKey::new(vec![[&KEY_INFO[..], &key.0].concat().into()], identity(keys).key.clone()))
}
