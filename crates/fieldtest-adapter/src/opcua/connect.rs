//! Opening and closing a session.

use std::sync::Arc;
use std::time::Duration;

use opcua::client::transport::{
    Connector, RequestRecv, SecureChannelState, StreamConnection, StreamConnector, StreamTransport,
    TransportConfiguration,
};
use opcua::client::{Client, ClientBuilder, ConnectionSource, IdentityToken, Session};
use opcua::core::comms::tcp_codec::TcpCodec;
use opcua::crypto::CertificateStore;
use opcua::sync::RwLock;
use opcua::types::{DecodingOptions, EndpointDescription, MessageSecurityMode, StatusCode};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::codec::FramedRead;

use super::key_pair::{Copies, KeyPair};
use super::map::{Login, Server};
use super::security::{self, plain};

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_ARRAY_LENGTH: usize = 1 << 22;
const SMALLEST_CHUNK_BYTES: usize = 8192;
/// A PLC takes seconds over the public-key operations of a secure handshake.
const SECURE_HANDSHAKE: Duration = Duration::from_secs(20);
/// Discovery and the session each take a connection and several round trips.
const PLAIN_HANDSHAKE_TIMEOUTS: u32 = 3;

/// A session with its event loop, which ends when the connection does.
pub(super) struct Connection {
    pub(super) session: Arc<Session>,
    event_loop: JoinHandle<StatusCode>,
    /// Its sender is dropped with the event loop.
    is_running: watch::Receiver<()>,
}

impl Connection {
    pub(super) async fn open(server: &Server) -> Result<Self, String> {
        let is_plain = server.mode == MessageSecurityMode::None && matches!(server.login, Login::Anonymous);
        let limit =
            server.timeout * PLAIN_HANDSHAKE_TIMEOUTS + if is_plain { Duration::ZERO } else { SECURE_HANDSHAKE };
        let owned = server.clone();
        let prepared = tokio::task::spawn_blocking(move || prepare(&owned, limit)).await;
        let (client, store, identity, _copies) = prepared.map_err(|error| error.to_string())??;
        let handshake = timeout(limit, Self::handshake(server, &client, store, identity)).await;
        handshake.map_err(|_| format!("no session within {}", fieldtest_core::duration::format(limit)))?
    }

    async fn handshake(
        server: &Server,
        client: &Client,
        mut store: CertificateStore,
        identity: IdentityToken,
    ) -> Result<Self, String> {
        let dialler = Dialler(server.url.clone());
        let offered = client.get_server_endpoints_from_url(dialler.clone()).await.map_err(plain)?;
        let mut endpoint = security::choose_endpoint(server, &offered)?;
        // The advertised address is wrong behind port forwarding.
        endpoint.endpoint_url = server.url.as_str().into();
        if server.mode != MessageSecurityMode::None {
            security::check_certificate(server, &store, &endpoint)?;
            // Its dates and names have just been checked. The library still checks that it is trusted and the same.
            store.set_skip_verify_certs(true);
        }
        let builder = client.session_builder().connect_to_endpoint_directly(endpoint).map_err(plain)?;
        let builder = builder.user_identity_token(identity).with_connector(dialler);
        let (session, event_loop) = builder.build(Arc::new(RwLock::new(store))).map_err(plain)?;
        // A silent reconnection would keep node ids whose namespaces may have moved.
        session.disable_reconnects();
        let (running, is_running) = watch::channel(());
        let event_loop = tokio::spawn(async move {
            let _running = running;
            event_loop.run().await
        });
        let mut connection = Self { session: session.clone(), event_loop, is_running };
        tokio::select! {
            _ = session.wait_for_connection() => Ok(connection),
            ended = &mut connection.event_loop => Err(match ended {
                Ok(status) => format!("the server did not open a session: {status}{}", security::advice(server, status)),
                Err(error) => error.to_string(),
            }),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        !self.event_loop.is_finished()
    }

    pub(super) async fn closed(&self) {
        let mut is_running = self.is_running.clone();
        while is_running.changed().await.is_ok() {}
    }

    /// Closes the session, so that the server can give its place to another.
    pub(super) fn close(&self, limit: Duration) -> impl Future<Output = ()> + use<> {
        let (session, event_loop) = (self.session.clone(), self.event_loop.abort_handle());
        async move {
            if !event_loop.is_finished() {
                // A server that does not answer will time the session out by itself.
                let _ = timeout(limit, session.disconnect()).await;
            }
            event_loop.abort();
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn(self.close(Duration::from_secs(1)))),
            Err(_) => self.event_loop.abort(),
        }
    }
}

/// The part that reads files and may make a key, which takes seconds.
fn prepare(
    server: &Server,
    longest_request: Duration,
) -> Result<(Client, CertificateStore, IdentityToken, Option<Copies>), String> {
    // A client makes its certificate folders even when it will never use them.
    let scratch = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let (store, copies) = match server.mode {
        MessageSecurityMode::None => (CertificateStore::new(scratch.path()), None),
        _ => security::certificate_store(server)?,
    };
    let client = ClientBuilder::new()
        .application_name("fieldtest")
        .application_uri(&server.application_uri)
        .pki_dir(scratch.path())
        .session_retry_limit(0)
        .request_timeout(longest_request)
        .ignore_clock_skew(true)
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_chunk_count(MAX_MESSAGE_BYTES / SMALLEST_CHUNK_BYTES)
        .max_string_length(MAX_MESSAGE_BYTES)
        .max_byte_string_length(MAX_MESSAGE_BYTES)
        .max_array_length(MAX_ARRAY_LENGTH)
        .client();
    let identity = match &server.login {
        Login::Anonymous => IdentityToken::Anonymous,
        Login::Password(user, password) => IdentityToken::new_user_name(user, password.expose()),
        Login::Certificate(certificate, key) => KeyPair::read(certificate, key)?.into_identity(),
    };
    Ok((client.map_err(|problems| problems.join("; "))?, store, identity, copies))
}

/// The library's own connector tries only a host's first address, and leaves Nagle's delay on.
#[derive(Clone)]
struct Dialler(String);

impl ConnectionSource for Dialler {
    type Builder = Self;

    fn get_connector(&self, _: &EndpointDescription) -> Result<Self, opcua::types::Error> {
        Ok(self.clone())
    }
}

impl Connector for Dialler {
    type Transport = StreamTransport<OwnedReadHalf, OwnedWriteHalf>;

    async fn connect(
        &self,
        channel: Arc<SecureChannelState>,
        requests: RequestRecv,
        config: TransportConfiguration,
    ) -> Result<Self::Transport, opcua::types::Error> {
        StreamConnector::new(dial, self.0.clone()).connect(channel, requests, config).await
    }

    fn default_endpoint(&self) -> EndpointDescription {
        self.0.as_str().into()
    }
}

async fn dial(
    url: String,
    options: DecodingOptions,
) -> Result<StreamConnection<OwnedReadHalf, OwnedWriteHalf>, opcua::types::Error> {
    let failed = |error: std::io::Error| opcua::types::Error::new(StatusCode::BadCommunicationError, error);
    let parsed = url::Url::parse(&url).map_err(|error| failed(std::io::Error::other(error)))?;
    let address = format!("{}:{}", parsed.host_str().unwrap_or_default(), parsed.port().unwrap_or(4840));
    let socket = TcpStream::connect(address).await.map_err(failed)?;
    socket.set_nodelay(true).map_err(failed)?;
    let (reader, writer) = socket.into_split();
    Ok(StreamConnection::new(FramedRead::new(reader, TcpCodec::new(options)), writer, url))
}
