//! Fetching a device's status page.

use fieldtest_mqtt::Bytes;
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use hyper::Uri;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use std::time::Duration;

use crate::{Decoder, Error};

const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn parse(url: &str) -> Result<Uri, Error> {
    let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http"));
    uri.filter(|uri| uri.authority().is_some_and(|authority| !authority.as_str().contains('@')))
        .ok_or_else(|| Error::Invalid("the `url` of a poll is http://HOST/PATH, with no user or password".into()))
}

/// Follows no redirect, and keeps no connection open, since a device has few sockets.
pub(super) async fn get(uri: &Uri) -> Result<Bytes, String> {
    let fetch = async {
        let client = Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build_http::<Empty<Bytes>>();
        let response = client.get(uri.clone()).await?;
        if !response.status().is_success() {
            return Err(format!("it answered {}", response.status()).into());
        }
        Ok::<_, Box<dyn std::error::Error + Send + Sync>>(
            Limited::new(response.into_body(), Decoder::MAX_PAYLOAD).collect().await?.to_bytes(),
        )
    };
    let reason = match tokio::time::timeout(TIMEOUT, fetch).await {
        Ok(Ok(body)) => return Ok(body),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            format!("the answer is over {} bytes", Decoder::MAX_PAYLOAD)
        }
        Ok(Err(error)) => std::iter::successors(error.source(), |cause| cause.source())
            .last()
            .map_or_else(|| error.to_string(), ToString::to_string),
        Err(_) => format!("no answer within {TIMEOUT:?}"),
    };
    // The query is left out, as it may hold a token.
    Err(format!("cannot get http://{}{}: {reason}", uri.authority().map_or("", |host| host.as_str()), uri.path()))
}
