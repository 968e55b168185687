//! A certificate and its key, from files as people save them. The library refuses even a blank line after a PEM block.

use std::io::{self, Write};
use std::path::Path;

use fieldtest_core::text;
use opcua::client::IdentityToken;
use opcua::crypto::{PrivateKey, X509};
use tempfile::NamedTempFile;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Temporary files with a certificate and its key.
pub(super) type Copies = [NamedTempFile; 2];

pub(super) struct KeyPair {
    certificate: X509,
    key: PrivateKey,
    key_pem: String,
}

impl KeyPair {
    pub(super) fn read(certificate_path: &Path, key_path: &Path) -> Result<Self, String> {
        let read = |path| text::read_bytes(path, MAX_FILE_BYTES).map_err(|error| error.to_string());
        let (bytes, key_pem) = (read(certificate_path)?, without_blanks(&read(key_path)?));
        let certificate = X509::from_der(&bytes)
            .or_else(|_| X509::from_pem(without_blanks(&bytes).as_bytes()))
            .map_err(|_| format!("{} is not one certificate, in DER or PEM", certificate_path.display()))?;
        let key = PrivateKey::from_pem(key_pem.as_bytes())
            .map_err(|_| format!("{} is not an RSA key in PEM, with no password", key_path.display()))?;
        Ok(Self { certificate, key, key_pem })
    }

    pub(super) fn into_identity(self) -> IdentityToken {
        IdentityToken::new_x509(self.certificate, self.key)
    }

    /// The certificate and the key for the library's store, which takes only paths. Only our user can read the files,
    /// and dropping them deletes them.
    pub(super) fn to_files(&self) -> io::Result<Copies> {
        let file = |suffix, content: &[u8]| {
            let mut file = NamedTempFile::with_suffix(suffix)?;
            file.write_all(content).map(|()| file)
        };
        let der = self.certificate.to_der().map_err(io::Error::other)?;
        Ok([file(".der", &der)?, file(".pem", self.key_pem.as_bytes())?])
    }
}

fn without_blanks(pem: &[u8]) -> String {
    let pem = text::decode_lossy(pem);
    pem.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
