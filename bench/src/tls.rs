//! The receivers' side of TLS.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use rcgen::{CertificateParams, CertifiedKey, KeyPair, PKCS_ECDSA_P256_SHA256};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::aws_lc_rs::default_provider},
};

static IDENTITY: LazyLock<CertifiedKey<KeyPair>> = LazyLock::new(|| identity().expect("the address is valid"));

fn identity() -> Result<CertifiedKey<KeyPair>> {
    let signing_key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    Ok(CertifiedKey { cert: CertificateParams::new(["127.0.0.1".into()])?.self_signed(&signing_key)?, signing_key })
}

/// The certificate that a gateway must trust, as PEM.
pub(crate) fn root() -> String {
    IDENTITY.cert.pem()
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Protocol {
    Http1,
    Http2,
}

impl Protocol {
    /// One that offers this protocol alone.
    pub(crate) fn acceptor(self) -> Result<TlsAcceptor> {
        let key = IDENTITY.signing_key.serialize_der().try_into().map_err(anyhow::Error::msg)?;
        let mut config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![IDENTITY.cert.der().clone()], key)?;
        config.alpn_protocols.push(match self {
            Self::Http1 => "http/1.1".into(),
            Self::Http2 => "h2".into(),
        });
        Ok(Arc::new(config).into())
    }
}
