//! Subscriptions as streams.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use opcua::client::DataChangeCallback;
use opcua::types::{MonitoredItemCreateRequest, MonitoringMode, MonitoringParameters, TimestampsToReturn};
use tokio::sync::mpsc;

use super::resolve::Resolver;
use crate::{Changes, Error};

/// On the server, between two publications.
const SERVER_QUEUE: u32 = 100;
const OWN_QUEUE: usize = 4096;
const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// Deletes its subscription when dropped.
struct Subscription {
    resolver: Arc<Resolver>,
    id: u32,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let (resolver, id) = (self.resolver.clone(), self.id);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime
                .spawn(async move { resolver.services.ask(resolver.services.session().delete_subscription(id)).await });
        }
    }
}

/// `None` if the server will not, or cannot, report this node's changes.
pub(super) async fn subscribe(resolver: Arc<Resolver>, entry: usize, interval: Duration) -> Option<Changes> {
    let (services, node) = (&resolver.services, resolver.node(entry).await.ok()?.clone());
    let requested_parameters = MonitoringParameters {
        sampling_interval: interval.as_secs_f64() * 1000.0,
        queue_size: SERVER_QUEUE,
        discard_oldest: true,
        ..Default::default()
    };
    let item = MonitoredItemCreateRequest::new(node.id.clone().into(), MonitoringMode::Reporting, requested_parameters);
    let lost = Error::no_reply(&node.signal.name, "the connection closed");

    let (changes, changed) = mpsc::channel(OWN_QUEUE);
    let (mut changes, skew) = (Some(changes), services.skew.clone());
    // A reader that falls behind sees the stream end, and so knows that it has to read.
    let callback = DataChangeCallback::new(move |mut value, _| {
        value.value.iter_mut().for_each(|value| skew.restore(value));
        changes.take_if(|to| to.try_send(super::decode(&node, value)).is_err());
    });
    let keep_alive_count = KEEP_ALIVE.div_duration_f64(interval).clamp(1.0, 1000.0) as u32;
    let created =
        services.session().create_subscription(interval, keep_alive_count * 30, keep_alive_count, 0, 0, true, callback);
    let subscription = Subscription { id: services.ask(created).await.ok()?, resolver: resolver.clone() };
    let monitored = services.session().create_monitored_items(subscription.id, TimestampsToReturn::Neither, vec![item]);
    services.ask(monitored).await.ok()?.first().filter(|item| item.result.status_code.is_good())?;

    let next = |state: Option<(mpsc::Receiver<_>, Subscription, Error)>| async move {
        let (mut changed, subscription, lost) = state?;
        let connection = &subscription.resolver.services.connection;
        let change = tokio::select! {
            biased;
            () = connection.closed() => return Some((Err(lost), None)),
            change = changed.recv() => change?,
        };
        Some((change, Some((changed, subscription, lost))))
    };
    Some(stream::unfold(Some((changed, subscription, lost)), next).boxed())
}
