//! The TLS client set-up that deliveries and the database share, with errors that say what to mend.
//!
//! The cryptography provider is passed explicitly, so none is forced on the rest of the process.

#![warn(missing_docs)]

mod endpoint;
mod pem;
mod verifier;

use std::{io, sync::Arc};

use rustls::{
    AlertDescription, CertificateError, ClientConfig, ConfigBuilder, Error, RootCertStore, client::WantsClientCert,
};

use self::verifier::Verifier;
pub use self::{
    endpoint::{EndpointTls, InvalidTls},
    pem::{InvalidPem, Roots},
};

// Turning on a second provider would stop an embedder's own rustls from choosing one, so they pick which.
cfg_select! {
    feature = "aws-lc" => {
        use rustls::crypto::aws_lc_rs::default_provider;
    }
    feature = "ring" => {
        #[allow(deprecated, reason = "only for its lack of post-quantum key exchange, and the embedder has chosen it")]
        fn default_provider() -> rustls::crypto::CryptoProvider {
            rustls::crypto::ring::default_provider()
        }
    }
    _ => {
        compile_error!("turn on the feature `aws-lc` or `ring` of hookyard-engine, whichever your own rustls uses");
    }
}

/// What is checked of a server's certificate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// The connection is encrypted, but to anyone.
    Nothing,
    /// It is in date and leads to a trusted root, whatever host it names.
    Issuer,
    /// That, and it names the host.
    IssuerAndName,
}

/// The machine's root certificates, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
pub fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        tracing::warn!("this machine has no root certificates, so HTTPS will fail; install ca-certificates");
    }
    roots
}

/// A client that trusts `roots`.
pub fn client(roots: RootCertStore, check: Check) -> ConfigBuilder<ClientConfig, WantsClientCert> {
    ClientConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()
        .expect("the default provider has the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier::new(roots, check)))
}

/// Why a handshake failed, in words for the server's owner.
pub fn explain(error: &io::Error) -> String {
    use AlertDescription::{HandshakeFailure, InsufficientSecurity, ProtocolVersion};
    const NEEDS: &str = "Hookyard needs TLS 1.2 or later with GCM or ChaCha20, and has no CBC ciphers";
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(CertificateError::Other(cause))) => cause.to_string(),
        // TLS 1.2 has the one alert for both.
        Some(Error::AlertReceived(HandshakeFailure)) => {
            format!("no shared cipher or version, or the server requires a client certificate ({error}); {NEEDS}")
        }
        Some(Error::PeerIncompatible(_) | Error::AlertReceived(InsufficientSecurity | ProtocolVersion)) => {
            format!("no shared cipher or version ({error}); {NEEDS}")
        }
        Some(Error::InvalidMessage(_)) => "the server does not speak TLS on this port".into(),
        _ => explain_refusal(error).unwrap_or_else(|| error.to_string()),
    }
}

/// Why the server turned the client away, if that was over its certificate. Under TLS 1.3 this comes after the
/// handshake, at the first read.
pub fn explain_refusal(error: &io::Error) -> Option<String> {
    use AlertDescription::*;
    let Error::AlertReceived(alert) = error.get_ref()?.downcast_ref()? else { return None };
    let why = match alert {
        CertificateRequired => return Some("the server requires a client certificate".into()),
        UnknownCA => "it does not trust the issuer, or an intermediate is missing",
        CertificateExpired => "it has expired, or is not yet valid",
        CertificateRevoked => "it is revoked",
        BadCertificate | CertificateUnknown | UnsupportedCertificate | AccessDenied | DecryptError => {
            return Some(format!("the server refused the client certificate, or requires one ({alert:?})"));
        }
        _ => return None,
    };
    Some(format!("the server refused the client certificate: {why}"))
}
