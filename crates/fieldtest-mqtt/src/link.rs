//! Opening a socket and getting the broker to accept it.

use crate::wire::{Accepted, Codec, Incoming, Outgoing};
use crate::{Error, Options, Version};
use bytes::BytesMut;
use std::time::Instant;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A connection that the broker has accepted.
pub(crate) struct Link {
    pub(crate) stream: Box<dyn Stream>,
    pub(crate) codec: Codec,
    /// What came behind the CONNACK.
    pub(crate) input: BytesMut,
    pub(crate) accepted: Accepted,
}

impl Link {
    pub(crate) async fn open(options: &Options) -> Result<Self, Error> {
        let negotiate = async {
            let version = options.version.unwrap_or(Version::V5);
            match handshake(dial(options).await?, options, version).await {
                // Some older brokers just hang up on version 5.
                Err(Error::Unreachable { .. }) if options.version.is_none() => {
                    handshake(dial(options).await?, options, Version::V3_1_1).await
                }
                outcome => outcome,
            }
        };
        tokio::time::timeout(options.timeout, negotiate)
            .await
            .unwrap_or_else(|_| Err(unreachable(options, format!("no answer within {:?}", options.timeout))))
    }
}

async fn dial(options: &Options) -> Result<Box<dyn Stream>, Error> {
    let failed = |error| unreachable(options, error);
    let stream = TcpStream::connect(options.address()).await.map_err(failed)?;
    // With Nagle's algorithm, a QoS 1 request and its reply take some 88 ms.
    stream.set_nodelay(true).map_err(failed)?;
    #[cfg(feature = "tls")]
    if let Some(tls) = &options.tls {
        let (connector, name) = tls.connector(&options.host)?;
        return Ok(Box::new(connector.connect(name, stream).await.map_err(failed)?));
    }
    Ok(Box::new(stream))
}

async fn handshake(mut stream: Box<dyn Stream>, options: &Options, version: Version) -> Result<Link, Error> {
    let failed = |error| unreachable(options, error);
    let mut codec = Codec::new(version, options);
    let mut buffer = BytesMut::new();
    codec.encode(Outgoing::Connect(options), &mut buffer).map_err(Error::Invalid)?;
    stream.write_all_buf(&mut buffer).await.map_err(failed)?;
    stream.flush().await.map_err(failed)?;
    let reason = loop {
        if stream.read_buf(&mut buffer).await.map_err(failed)? == 0 {
            break "it closed the connection without an answer";
        }
        if buffer[0] != 0x20 {
            break "its answer is not MQTT";
        }
        match codec.decode(&mut buffer, Instant::now()) {
            Ok(None) => {}
            Ok(Some(Incoming::ConnAck(Ok(accepted)))) => {
                return Ok(Link { stream, codec, input: buffer, accepted });
            }
            Ok(Some(Incoming::ConnAck(Err(reason)))) => {
                let request = "the connection".into();
                return Err(Error::Refused { broker: options.address(), request, reason });
            }
            Ok(Some(Incoming::WrongVersion)) => break "it does not speak this version of MQTT",
            Ok(Some(_)) | Err(_) => break "its answer is malformed",
        }
    };
    Err(unreachable(options, reason))
}

fn unreachable(options: &Options, reason: impl ToString) -> Error {
    Error::Unreachable { broker: options.address(), reason: reason.to_string() }
}
