//! `collect`.

use std::io::{self, Write};

use fieldtest_core::text::{number, printable};
use fieldtest_example_common::Outcome;
use fieldtest_status::{Collector, Progress, Sources, store};
use serde_json::{Map, Value};

use crate::progress::StatusLine;
use crate::source::Source;

#[derive(clap::Args)]
pub(crate) struct Collect {
    /// The broker, such as mqtt://localhost:1883
    #[arg(long, value_name = "URL")]
    broker: Option<String>,
    /// sqlite://PATH, mysql://HOST/DATABASE or mongodb://HOST/DATABASE
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    /// Subscribe to this filter, in place of the dialects' own
    #[arg(long = "topic", value_name = "FILTER")]
    topics: Vec<String>,
    /// Share the messages with the other collectors of this group
    #[arg(long)]
    group: Option<String>,
    /// What tells this collector from others on the same store; needed in a group
    #[arg(long)]
    name: Option<String>,
    /// End this collector's session, so that the broker keeps nothing more for it
    #[arg(long)]
    forget: bool,
}

impl Collect {
    pub(crate) async fn run(self, source: &Source) -> anyhow::Result<Outcome> {
        let (config, stop) = (&source.config, stop_signal()?);
        let sources = self.topics.iter().fold(config.sources(self.broker.as_deref())?, Sources::topic);
        let sources = self.group.iter().chain(&config.collect.group).take(1).fold(sources, Sources::shared);
        let (decoder, url) = (config.decoder()?, source.store_url(self.store.as_deref())?);
        let collector =
            Collector::new(sources, decoder, if self.forget { store::open(&url)? } else { store::create(&url)? });
        let collector = self.name.iter().chain(&config.collect.name).take(1).fold(collector, Collector::name);
        let collector = config.collect.session_expiry.into_iter().fold(collector, Collector::session_expiry);
        if self.forget {
            collector.forget().await?;
            return Ok(Outcome::done("the broker has forgotten this collector's session"));
        }

        let (mut line, mut last) = (StatusLine::new(), Progress::default());
        let progress = collector.run(stop, |now| {
            // A service's log needs the troubles too, so they are not kept to a terminal.
            let lost = (now.sessions_lost > last.sessions_lost)
                .then_some("the broker lost the session, and any messages in it");
            if let Some(trouble) = lost.or(now.trouble.as_deref().filter(|_| now.trouble != last.trouble)) {
                line.wipe();
                let _ = writeln!(io::stderr(), "warning: {}", printable(trouble));
            }
            line.show(|| summary(now));
            last.clone_from(now);
        });
        let progress = progress.await?;
        let hint = if progress.rejected > 0 { "\n`export --rejected` lists what was kept aside" } else { "" };
        let counts: Map<String, Value> = serde_json::from_value(serde_json::to_value(&progress)?)?;
        Ok(counts
            .into_iter()
            .fold(Outcome::done(summary(&progress) + hint), |outcome, (name, count)| outcome.key(&name, count)))
    }
}

fn summary(progress: &Progress) -> String {
    let [stored, rejected, repeated, ignored] =
        [progress.stored, progress.rejected, progress.repeated, progress.ignored].map(|count| number(count as f64));
    format!("{stored} stored, {rejected} kept aside, {repeated} repeated, {ignored} ignored")
}

/// Listens from the moment that it is called, so that an early signal is not fatal.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
