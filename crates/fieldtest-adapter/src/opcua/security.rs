//! Our certificate, the server's, and the choice of endpoint. Nothing falls back to less than the map asks for.

use opcua::crypto::{CertificateStore, SecurityPolicy, X509, X509Data};
use opcua::types::{ApplicationDescription, EndpointDescription, MessageSecurityMode, StatusCode, UserTokenType};

use super::key_pair::{Copies, KeyPair};
use super::map::{CURRENT_POLICIES, Login, Server};
use crate::value::join;

const CERTIFICATE_DAYS: u32 = 3650;

pub(super) fn plain(error: opcua::types::Error) -> String {
    std::error::Error::source(&error).map_or_else(|| error.to_string(), |cause| format!("{cause} ({})", error.status()))
}

/// What to try when a server ends the handshake with this status.
pub(super) fn advice(server: &Server, status: StatusCode) -> String {
    match status {
        StatusCode::BadSecurityChecksFailed | StatusCode::BadCertificateUntrusted => {
            let own = server.own_certificate.as_ref().map_or(server.pki.join("own/cert.der"), |(path, _)| path.clone());
            format!("; the server may not trust our certificate, {}", own.display())
        }
        _ => String::new(),
    }
}

/// The map's `pki` folder, with a new certificate in it if we have none. It reads the copies until a session is open.
pub(super) fn certificate_store(server: &Server) -> Result<(CertificateStore, Option<Copies>), String> {
    let own = server.own_certificate.as_ref().map(|(certificate, key)| KeyPair::read(certificate, key)).transpose()?;
    let copies =
        own.map(|own| own.to_files()).transpose().map_err(|error| format!("cannot make a temporary file: {error}"))?;
    let (certificate, key) = copies.as_ref().map(|[certificate, key]| (certificate.path(), key.path())).unzip();
    let (store, ..) = CertificateStore::new_with_x509_data(&server.pki, false, certificate, key, None::<X509Data>);
    store.ensure_pki_path()?;
    // Tests run in parallel, and two of them must not make half a key pair each.
    static MAKING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _making = MAKING.lock();
    if server.own_certificate.is_none() && !store.own_certificate_path().exists() {
        let mut folder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(server.pki.join("private")).map_err(|error| error.to_string())?;
        let description = ApplicationDescription {
            application_name: "fieldtest".into(),
            application_uri: server.application_uri.as_str().into(),
            ..Default::default()
        };
        let subject = X509Data { certificate_duration_days: CERTIFICATE_DAYS, ..description.into() };
        store.create_and_store_application_instance_cert(&subject, false)?;
    }
    store.read_own_cert().and(store.read_own_pkey())?;
    Ok((store, copies))
}

fn policy_of(endpoint: &EndpointDescription) -> SecurityPolicy {
    SecurityPolicy::from_uri(endpoint.security_policy_uri.as_ref())
}

pub(super) fn choose_endpoint(server: &Server, offered: &[EndpointDescription]) -> Result<EndpointDescription, String> {
    let (token_type, login) = match server.login {
        Login::Anonymous => (UserTokenType::Anonymous, "an anonymous"),
        Login::Password(..) => (UserTokenType::UserName, "a password"),
        Login::Certificate(..) => (UserTokenType::Certificate, "a certificate"),
    };
    let strength = |endpoint: &EndpointDescription| match (server.mode, server.policy) {
        _ if endpoint.security_mode != server.mode => None,
        (MessageSecurityMode::None, _) => (policy_of(endpoint) == SecurityPolicy::None).then_some(0),
        (_, Some(wanted)) => (policy_of(endpoint) == wanted).then_some(0),
        (_, None) => CURRENT_POLICIES.iter().position(|policy| *policy == policy_of(endpoint)),
    };
    let candidates: Vec<_> = offered.iter().filter(|endpoint| strength(endpoint).is_some()).collect();
    if candidates.is_empty() {
        let known = offered.iter().filter(|endpoint| policy_of(endpoint) != SecurityPolicy::Unknown);
        let offers = join(
            known.map(|endpoint| format!("{:?} ({})", endpoint.security_mode, policy_of(endpoint).to_str())),
            ", ",
        );
        return Err(format!(
            "no endpoint fits the map's `security` ({:?}) and `policy`; it offers {offers}",
            server.mode
        ));
    }
    let admitting = candidates.into_iter().filter(|endpoint| endpoint.find_policy(token_type).is_some());
    let strongest = admitting.max_by_key(|endpoint| strength(endpoint));
    let mut endpoint = strongest.ok_or(format!("it does not take {login} log-in"))?.clone();
    for token in endpoint.user_identity_tokens.iter_mut().flatten() {
        // An empty token policy means the endpoint's, but for a certificate the library takes it for None.
        if token.security_policy_uri.is_empty() {
            token.security_policy_uri = endpoint.security_policy_uri.clone();
        }
    }
    let token_policy =
        endpoint.find_policy(token_type).map(|token| SecurityPolicy::from_uri(token.security_policy_uri.as_ref()));
    let is_readable = token_policy == Some(SecurityPolicy::None) && server.mode != MessageSecurityMode::SignAndEncrypt;
    match token_type {
        UserTokenType::UserName if is_readable && !server.plaintext_password => {
            Err("the password would be sent unencrypted; use sign-and-encrypt, or set `plaintext_password = true`"
                .to_owned())
        }
        UserTokenType::Certificate if token_policy == Some(SecurityPolicy::None) => {
            Err("a certificate log-in needs a signature, and this endpoint has no policy for one".to_owned())
        }
        _ => Ok(endpoint),
    }
}

/// Checks the server's certificate before anything secret is sent, and says what to do about one that is refused.
pub(super) fn check_certificate(
    server: &Server,
    store: &CertificateStore,
    endpoint: &EndpointDescription,
) -> Result<(), String> {
    let certificate = X509::from_byte_string(&endpoint.server_certificate).map_err(plain)?;
    let file = CertificateStore::cert_file_name(&certificate);
    let (trusted, rejected) = (store.trusted_certs_dir(), store.rejected_certs_dir().join(&file));
    if rejected.exists() || !trusted.join(&file).exists() {
        if !rejected.exists() {
            store.store_rejected_cert(&certificate)?;
        }
        let (rejected, trusted) = (rejected.display(), trusted.display());
        return Err(format!(
            "its certificate is not trusted; if it is the right one, move `{rejected}` to `{trusted}`"
        ));
    }
    let host =
        url::Url::parse(&server.url).ok().and_then(|url| Some(url.host_str()?.trim_matches(['[', ']']).to_owned()));
    let (host, uri) = (host.as_deref().filter(|_| server.check_host), endpoint.server.application_uri.as_ref());
    let validated = store.validate_application_instance_cert(&certificate, policy_of(endpoint), host, Some(uri));
    validated.map_err(|error| match (error.status(), host) {
        (StatusCode::BadCertificateHostNameInvalid, Some(host)) => {
            format!("its certificate does not name {host}; use a host that it names, or set `check_host = false`")
        }
        _ => format!("its certificate is not valid: {}", plain(error)),
    })
}
