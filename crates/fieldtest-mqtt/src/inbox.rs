//! The queue from the socket to the user, bounded in bytes.

use crate::Event;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tokio::sync::{Notify, mpsc};

/// Past this, the socket is left unread and the broker holds the messages.
const CAPACITY: usize = 64 << 20;

#[derive(Default)]
struct Fill {
    bytes: AtomicUsize,
    freed: Notify,
}

pub(crate) struct Sender(mpsc::UnboundedSender<Event>, Arc<Fill>);
pub(crate) struct Receiver(mpsc::UnboundedReceiver<Event>, Arc<Fill>);

pub(crate) fn channel() -> (Sender, Receiver) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let fill = Arc::new(Fill::default());
    (Sender(sender, Arc::clone(&fill)), Receiver(receiver, fill))
}

impl Sender {
    pub(crate) fn push(&self, event: Event) {
        let weight = weight(&event);
        self.1.bytes.fetch_add(weight, Relaxed);
        if self.0.send(event).is_err() {
            self.1.bytes.fetch_sub(weight, Relaxed);
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.1.bytes.load(Relaxed) >= CAPACITY
    }

    pub(crate) async fn room(&self) {
        while self.is_full() {
            self.1.freed.notified().await;
        }
    }
}

impl Receiver {
    pub(crate) async fn next(&mut self) -> Option<Event> {
        self.0.recv().await.inspect(|event| self.release(event))
    }

    pub(crate) fn try_next(&mut self) -> Option<Event> {
        self.0.try_recv().ok().inspect(|event| self.release(event))
    }

    fn release(&self, event: &Event) {
        if self.1.bytes.fetch_sub(weight(event), Relaxed) >= CAPACITY {
            self.1.freed.notify_one();
        }
    }
}

fn weight(event: &Event) -> usize {
    size_of::<Event>()
        + match event {
            Event::Message(message) => message.topic.len() + message.payload.len(),
            Event::Oversized { topic, .. } => topic.len(),
            Event::Disconnected { .. } | Event::Reconnected { .. } => 0,
        }
}
