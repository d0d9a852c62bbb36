//! Settings for both ends of TLS.

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid as Valid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    ClientConfig, DigitallySignedStruct as Signed, InconsistentKeys, RootCertStore, ServerConfig, SignatureScheme,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but needs no system library or tool to build")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// From the contents of two PEM files.
pub fn acceptor(certificates: &[u8], key: &[u8]) -> io::Result<TlsAcceptor> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(certificates).collect::<Result<_, _>>().unwrap_or_default();
    if chain.is_empty() {
        return Err(io::Error::other("the certificate is not in PEM format"));
    }
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| io::Error::other("the key is no unencrypted PEM key"))?;
    let provider = Arc::new(provider());
    let identity = CertifiedKey::new(chain, provider.key_provider.load_private_key(key).map_err(io::Error::other)?);
    // Other faults are the clients' to judge: rustls cannot read version 1 certificates, which games still have.
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(io::Error::other("the key does not belong to the certificate"));
    }
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(io::Error::other)?.with_no_client_auth();
    Ok(Arc::new(builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))).into())
}

/// One that trusts the system's authorities or, without `verify`, anyone.
pub fn connector(verify: bool) -> io::Result<TlsConnector> {
    let builder = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    let builder = builder.map_err(io::Error::other)?;
    let builder = if verify {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        builder.with_root_certificates(roots)
    } else {
        builder.dangerous().with_custom_certificate_verifier(Arc::new(Anyone))
    };
    Ok(Arc::new(builder.with_no_client_auth()).into())
}

#[derive(Debug)]
struct Anyone;

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    /// A signature by a key that nobody vouches for proves nothing.
    fn verify_tls12_signature(&self, _: &[u8], _: &CertificateDer, _: &Signed) -> Verdict<Valid> {
        Ok(Valid::assertion())
    }

    fn verify_tls13_signature(&self, message: &[u8], certificate: &CertificateDer, signed: &Signed) -> Verdict<Valid> {
        self.verify_tls12_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}
