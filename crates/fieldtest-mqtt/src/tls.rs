use crate::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

/// Whom to trust, and how to prove who we are. The default trusts the system's authorities.
///
/// The broker's certificate is always checked, and must name the host in a `subjectAltName`.
#[derive(Debug, Clone, Default)]
pub struct Tls {
    authority: Option<PathBuf>,
    identity: Option<(PathBuf, PathBuf)>,
}

impl Tls {
    /// Trusts only the certificates in this PEM file.
    #[must_use]
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.authority = Some(path.into());
        self
    }

    /// Presents a client certificate; both files are PEM.
    #[must_use]
    pub fn identity(mut self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.identity = Some((certificate.into(), key.into()));
        self
    }

    /// What encrypts a connection to `host`, for MQTT or any other protocol.
    ///
    /// The files are read for each connection, so a renewed certificate is picked up.
    pub fn connector(&self, host: &str) -> Result<(TlsConnector, ServerName<'static>), Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authority {
            Some(path) => certificates(path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        if roots.is_empty() {
            return Err(invalid("no usable certificate authority was found: give a CA file"));
        }
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far lighter to build than aws-lc")]
        let provider = Arc::new(crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(invalid)?
            .with_root_certificates(roots);
        let config = match &self.identity {
            Some((certificate, path)) => {
                let key = PrivateKeyDer::from_pem_file(path).map_err(|e| unreadable(path, &e))?;
                builder.with_client_auth_cert(certificates(certificate)?, key).map_err(invalid)?
            }
            None => builder.with_no_client_auth(),
        };
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(invalid)?;
        Ok((TlsConnector::from(Arc::new(config)), name))
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|e| unreadable(path, &e))
}

fn unreadable(path: &Path, error: &pem::Error) -> Error {
    match error {
        pem::Error::Io(error) => invalid(format!("{}: {error}", path.display())),
        // The other errors quote the file, which may be a key.
        _ => invalid(format!("{}: not the expected PEM content", path.display())),
    }
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("TLS: {reason}"))
}
