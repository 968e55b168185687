use fieldtest_mqtt::{Broker, Connection, Message, Mosquitto, Options};
use fieldtest_status::store::{self, Batch, Key, Query, Record, Rejected, Store};
use fieldtest_status::{Collector, Error, Progress, Sources};
use std::collections::BTreeMap;
use std::time::Duration;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;

use crate::dialects::{builtin, esp32};
use crate::stores::all;

/// A collector that is subscribed.
struct Running {
    stop: oneshot::Sender<()>,
    progress: watch::Receiver<Progress>,
    task: JoinHandle<Result<Progress, Error>>,
}

impl Running {
    async fn start(collector: Collector) -> Self {
        let ((stop, stopped), (sender, mut progress)) = (oneshot::channel(), watch::channel(Progress::default()));
        let task =
            tokio::spawn(collector.run(async { drop(stopped.await) }, move |now| drop(sender.send(now.clone()))));
        progress.changed().await.expect("the collector starts");
        Self { stop, progress, task }
    }

    async fn until(&mut self, done: impl FnMut(&Progress) -> bool) {
        let reached =
            tokio::time::timeout(Duration::from_secs(180), self.progress.wait_for(done)).await.is_ok_and(|r| r.is_ok());
        assert!(reached, "stuck at {:?}", *self.progress.borrow());
    }

    async fn stop(self) -> Result<Progress, Error> {
        drop(self.stop);
        self.task.await.unwrap()
    }
}

fn sqlite() -> (tempfile::TempDir, String) {
    let directory = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}/fleet.db", directory.path().display());
    (directory, url)
}

fn collector(sources: impl Into<Sources>, url: &str) -> Collector {
    Collector::new(sources, builtin(), store::create(url).unwrap())
}

async fn publish(broker: &Options, numbers: std::ops::Range<usize>) {
    let device = Connection::open(&broker.clone().timeout(Duration::from_secs(120))).await.unwrap();
    for n in numbers {
        device.enqueue(Message::new("1/status", esp32("dut", n))).await.unwrap();
    }
    device.disconnect().await.unwrap();
}

fn assert_each_once(url: &str, count: usize) {
    let readings = all(&mut *store::open(url).unwrap(), &Query::default());
    let mut numbers: Vec<_> = readings.iter().map(|reading| reading.get("free_heap").unwrap() as usize).collect();
    numbers.sort_unstable();
    assert!(numbers.iter().copied().eq(0..count), "{} readings are stored, of {count}", numbers.len());
}

#[tokio::test]
async fn bad_messages_are_kept_aside_and_equal_readings_are_all_stored() {
    let (broker, (_directory, url)) = (Broker::start().unwrap(), sqlite());
    let device = Connection::open(&broker.options()).await.unwrap();
    device.send(Message::new("1/status", esp32("old", 1)).retained()).await.unwrap();
    let mut running = Running::start(collector(broker.options(), &url)).await;
    let good = esp32("dut", 1).into_bytes();
    for payload in [good.clone(), vec![b'x'; 2 << 20], b"\xff=".to_vec(), good] {
        device.publish("1/status", payload).await.unwrap();
    }
    running.until(|progress| progress.stored == 2).await;
    let progress = running.stop().await.unwrap();
    assert_eq!((progress.rejected, progress.ignored), (2, 1));

    let (mut store, mut csv) = (store::open(&url).unwrap(), Vec::new());
    assert_eq!(all(&mut *store, &Query::default()).len(), 2);
    assert_eq!(store.export_rejected(&mut csv).unwrap(), 2);
    assert!(String::from_utf8(csv).unwrap().ends_with("1/status,malformed payload: it is not UTF-8,\\xff=\n"));
}

#[tokio::test]
async fn a_restart_resumes_the_session_and_knows_the_firmware_until_it_is_forgotten() {
    let (broker, (_directory, url)) = (Broker::start().unwrap(), sqlite());
    let device = Connection::open(&broker.options()).await.unwrap();
    let mut running = Running::start(collector(broker.options(), &url)).await;
    device.publish("stat/p/STATUS2", r#"{"StatusFWR":{"Version":"14"}}"#).await.unwrap();
    running.until(|progress| progress.ignored == 1).await;
    running.stop().await.unwrap();

    for (heap, forget) in [(1, false), (2, true)] {
        device.publish("tele/p/STATE", format!(r#"{{"Heap":{heap}}}"#)).await.unwrap();
        if forget {
            collector(broker.options(), &url).forget().await.unwrap();
        }
        let mut running = Running::start(collector(broker.options(), &url)).await;
        device.publish("tele/p/LWT", "Online").await.unwrap();
        running.until(|progress| progress.ignored == 1).await;
        running.stop().await.unwrap();
    }
    let [reading] = &all(&mut *store::open(&url).unwrap(), &Query::default())[..] else { panic!("one reading") };
    assert_eq!((reading.firmware.as_deref(), reading.get("free_heap")), (Some("14"), Some(1024.0)));
}

/// A store whose writes succeed but are reported as failed, as when the connection breaks during a commit.
struct Doubtful(Box<dyn Store>);

impl Store for Doubtful {
    fn id(&self) -> i64 {
        self.0.id()
    }
    fn write(&mut self, batch: &Batch) -> Result<(), Error> {
        self.0.write(batch).and(Err(Error::Invalid("no answer".into())))
    }
    fn read(&mut self, query: &Query, after: Key, limit: usize) -> Result<Vec<Record>, Error> {
        self.0.read(query, after, limit)
    }
    fn latest(&mut self, writer: i64, limit: usize) -> Result<Vec<Record>, Error> {
        self.0.latest(writer, limit)
    }
    fn rejected(&mut self, after: Key, limit: usize) -> Result<Vec<Rejected>, Error> {
        self.0.rejected(after, limit)
    }
    fn firmwares(&mut self) -> Result<BTreeMap<String, String>, Error> {
        self.0.firmwares()
    }
}

#[tokio::test]
async fn what_was_stored_but_not_acknowledged_is_not_stored_twice() {
    let (broker, (_directory, url)) = (Broker::start().unwrap(), sqlite());
    let doubtful = Box::new(Doubtful(store::create(&url).unwrap()));
    let mut first = Running::start(Collector::new(broker.options(), builtin(), doubtful)).await;
    publish(&broker.options(), 0..20).await;
    first.until(|progress| progress.trouble.is_some()).await;
    assert!(first.stop().await.is_err());

    let mut second = Running::start(collector(broker.options(), &url)).await;
    second.until(|progress| progress.stored + progress.repeated == 20).await;
    assert!(second.stop().await.unwrap().repeated > 0);
    assert_each_once(&url, 20);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mosquitto"]
async fn two_collectors_of_a_group_store_each_reading_once() {
    let (broker, (_directory, url)) = (Mosquitto::start().unwrap(), sqlite());
    let member = |name| Running::start(collector(Sources::from(broker.options()).shared("fleet"), &url).name(name));
    let (mut a, mut b) = (member("a").await, member("b").await);
    publish(&broker.options(), 0..100_000).await;
    a.until(|progress| progress.stored >= 50_000).await;
    b.until(|progress| progress.stored >= 50_000).await;
    assert_each_once(&url, 100_000);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mosquitto"]
async fn nothing_is_lost_when_the_broker_restarts() {
    let (mut broker, (_directory, url)) = (Mosquitto::start().unwrap(), sqlite());
    Running::start(collector(broker.options(), &url)).await.stop().await.unwrap();
    publish(&broker.options(), 0..90_000).await;
    let mut running = Running::start(collector(broker.options(), &url)).await;
    running.until(|progress| progress.stored > 10_000).await;
    broker.restart().unwrap();
    publish(&broker.options(), 90_000..100_000).await;
    running.until(|progress| progress.stored >= 100_000).await;
    assert_eq!(running.stop().await.unwrap().sessions_lost, 0);
    assert_each_once(&url, 100_000);
}

#[cfg(feature = "mysql")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mosquitto and MariaDB"]
async fn nothing_is_lost_when_the_database_is_away_for_ten_seconds() {
    let (broker, mut database) = (Mosquitto::start().unwrap(), crate::servers::Server::mariadb());
    let mut running = Running::start(collector(broker.options(), &database.url)).await;
    publish(&broker.options(), 0..30_000).await;
    running.until(|progress| progress.stored > 0).await;
    database.kill();
    let options = broker.options();
    tokio::join!(publish(&options, 30_000..100_000), tokio::time::sleep(Duration::from_secs(10)));
    running.until(|progress| progress.trouble.is_some()).await;
    database.start();
    running.until(|progress| progress.stored >= 100_000).await;
    assert_each_once(&database.url, 100_000);
}
