//! A live run, on a thread of its own, against the model's URLs or the simulated services.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use anyhow::{Context, anyhow, bail};
use fieldtest_interop::live::{Live, Stopper};
use fieldtest_interop::{Evaluator, Event, Loader, Model, Outcome, Role, Step, Trace};
use fieldtest_sim::services::{Fault, Services};
use serde_json::{Value, json};

use crate::story::Story;

/// A trigger's step learns of its message when that is sent, which is no more than so many steps later.
const UNSETTLED_STEPS: usize = 1024;

/// What a run is against.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Real,
    Simulated(Option<Fault>),
}

#[derive(Default)]
struct Progress {
    events: Vec<Event>,
    steps: Vec<Step>,
}

pub(crate) struct LiveRun {
    model: Model,
    /// Where each caller is to send, unless the callers are simulated.
    proxies: Vec<String>,
    progress: Arc<Mutex<Progress>>,
    stopper: Stopper,
    thread: Option<JoinHandle<anyhow::Result<Outcome>>>,
}

pub(crate) fn simulations() -> Value {
    json!([{ "name": "services", "faults": Fault::ALL.iter().map(|fault| fault.name()).collect::<Value>() }])
}

/// The model, pointed at the simulated services. None of its triggers may go anywhere else.
fn pointed_at(
    services: &Services,
    loader: Loader,
    load: impl Fn(&Loader) -> anyhow::Result<Model>,
) -> anyhow::Result<Model> {
    let (written, names) = (load(&loader)?, Vec::from_iter(services.urls().map(|(name, _)| name)));
    let mut triggers = written.definition().transitions.iter().flat_map(|transition| &transition.send);
    let is_simulated = |to: &str| names.contains(&to.split('.').next().unwrap_or(to));
    if let Some(stray) = triggers.find(|trigger| trigger.url.is_some() || !is_simulated(&trigger.to)) {
        let (to, names) = (stray.url.as_ref().unwrap_or(&stray.to), names.join(", "));
        bail!("the model sends to `{to}`, which is not simulated; the simulated components are {names}");
    }
    let own = services.urls().filter(|(name, _)| written.definition().components.contains_key(*name));
    load(&own.fold(loader, |loader, (name, url)| loader.url(name, url)))
}

impl LiveRun {
    pub(crate) fn start(
        target: Target,
        loader: Loader,
        load: impl Fn(&Loader) -> anyhow::Result<Model>,
    ) -> anyhow::Result<Self> {
        let services = if let Target::Simulated(fault) = target { Some(Services::start(fault)?) } else { None };
        let model = match &services {
            Some(services) => pointed_at(services, loader, load)?,
            None => load(&loader)?,
        };
        let progress = Arc::new(Mutex::new(Progress::default()));
        let shared = progress.clone();
        let live = Live::open(model.architecture())?.watch(move |event, evaluator| {
            shared.lock().unwrap_or_else(PoisonError::into_inner).note(event, evaluator)
        });
        let proxies = live.proxies().iter().filter(|_| services.is_none());
        let proxies =
            proxies.map(|p| format!("{} reaches {} at {}", p.link.caller, p.link.callee.component, p.url())).collect();
        let (stopper, own) = (live.stopper(), model.clone());
        let run = move || {
            if let Some(services) = &services {
                let address = |caller: &str, callee: &str| live.proxy(caller, callee).ok().map(|proxy| proxy.address);
                services.connect(address).context("the simulated services did not start")?;
            }
            Ok(live.run(&own)?)
        };
        Ok(Self { model, proxies, progress, stopper, thread: Some(thread::Builder::new().spawn(run)?) })
    }

    pub(crate) fn stop(&self) {
        self.stopper.stop();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits for the end.
    pub(crate) fn outcome(&mut self) -> anyhow::Result<Outcome> {
        self.thread.take().context("the run has ended")?.join().map_err(|_| anyhow!("the run broke down"))?
    }

    pub(crate) fn tell(&self, id: u64) -> Value {
        let Progress { events, steps } = &*self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        let mut roles = vec![Role::Unrelated; events.len()];
        for index in steps.iter().filter_map(|step| step.event).filter(|index| *index < events.len()) {
            roles[index] = if events[index].triggered { Role::Sent } else { Role::Taken };
        }
        let conversation = steps.last().map_or(0, |step| step.conversation);
        let story = Story { model: Some(&self.model), events, roles: &roles, steps, conversation, focus: events.len() };
        let mut told = story.tell(id, format!("Messages so far: {}.", events.len()));
        (told["running"], told["proxies"]) = (true.into(), json!(self.proxies));
        told
    }
}

impl Progress {
    fn note(&mut self, event: Option<&Event>, evaluator: &Evaluator) {
        if let Some(event) = event {
            let mut bare = Event::new(&event.protocol, event.kind, &event.sender, &event.receiver).at(event.at);
            (bare.fields, bare.error, bare.triggered) = (event.fields.clone(), event.error.clone(), event.triggered);
            self.events.extend(Trace::new([bare]).masked().events);
        }
        self.steps.truncate(self.steps.len().saturating_sub(UNSETTLED_STEPS));
        self.steps.extend(&evaluator.steps()[self.steps.len()..]);
    }
}

impl Drop for LiveRun {
    /// Waits, so that the next run can listen on the same addresses.
    fn drop(&mut self) {
        self.stop();
        drop(self.outcome());
    }
}
