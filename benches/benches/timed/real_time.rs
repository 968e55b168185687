//! Verdicts on a device that keeps real time on a thread behind a socket, while another thread spins.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use fieldtest_benches::print_table;
use fieldtest_mbt::timed::{Latency, Tester};
use fieldtest_mbt::{LineSut, Verdict};

const LATENCY: Duration = Duration::from_millis(20);
/// The coffee model's window.
const EARLIEST: Duration = Duration::from_millis(50);
const DEADLINE: Duration = Duration::from_millis(100);

pub(crate) fn verdicts() -> anyhow::Result<()> {
    let done = AtomicBool::new(false);
    let rows = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                std::hint::spin_loop()
            }
        });
        let rows = [
            row("sound, at either end of its window", &[EARLIEST, DEADLINE]),
            row("late by twice the latency", &[DEADLINE + 2 * LATENCY]),
        ];
        done.store(true, Ordering::Relaxed);
        rows.into_iter().collect::<anyhow::Result<Vec<_>>>()
    })?;
    print_table(&["Device, 20 runs", "Pass", "Inconclusive", "Fail"], &rows);
    Ok(())
}

fn row(name: &str, brewing_times: &[Duration]) -> anyhow::Result<Vec<String>> {
    let (model, mut verdicts) = (super::specification("coffee")?, Vec::new());
    for (seed, &brewing) in (0..20).zip(brewing_times.iter().cycle()) {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let mut sut = LineSut::connect(listener.local_addr()?)?;
        std::thread::spawn(move || coffee_machine(listener.accept()?.0, brewing));
        let tester = Tester::new(&model).latency(Latency::round_trip(LATENCY)).duration(Duration::from_secs(1));
        verdicts.push(tester.seed(seed).shrink_attempts(0).run_blocking(&mut sut)?.verdict());
    }
    let count = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count().to_string();
    Ok(vec![name.into(), count(Verdict::Pass), count(Verdict::Inconclusive), count(Verdict::Fail)])
}

fn coffee_machine(mut stream: TcpStream, brewing: Duration) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let ((sender, lines), reader) = (channel(), BufReader::new(stream.try_clone()?));
    std::thread::spawn(move || reader.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let mut due: Option<Instant> = None;
    loop {
        match lines.recv_timeout(due.map_or(Duration::from_secs(60), |due| due - Instant::now().min(due))) {
            Ok(line) if line == "reset" => due = stream.write_all(b"ready\n").map(|()| None)?,
            Ok(_) => due = due.or(Some(Instant::now() + brewing)),
            Err(RecvTimeoutError::Timeout) if due.take().is_some() => stream.write_all(b"output coffee\n")?,
            Err(_) => return Ok(()),
        }
    }
}
