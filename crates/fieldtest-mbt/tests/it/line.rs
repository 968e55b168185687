//! The line protocol, with systems that behave and systems that do not.

use std::io::BufReader;
use std::net::TcpListener;
use std::time::Duration;

use fieldtest_mbt::{Action, LineSut, Lts, Simulator, Sut, Tester, Verdict, block_on, line};

use crate::support::trace;

fn ping() -> Lts {
    Lts::new(0, [(0, "?ping(1, 2)", 1), (1, "!pong", 0)])
}

#[test]
fn a_served_system_is_tested_over_tcp() {
    for (system, verdict) in
        [(ping(), Verdict::Pass), (Lts::new(0, [(0, "?ping(1, 2)", 1), (1, "!pong", 2)]), Verdict::Fail)]
    {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut sut = LineSut::connect(listener.local_addr().unwrap()).unwrap().patience(Duration::from_secs(60));
        let serving = std::thread::spawn(move || {
            let (stream, _) = listener.accept().unwrap();
            line::serve(&mut Simulator::new(&system), BufReader::new(&stream), &stream)
        });
        assert_eq!(Tester::new(&ping()).steps(100).run_blocking(&mut sut).unwrap().verdict(), verdict);
        drop(sut);
        serving.join().unwrap().unwrap();
    }
}

#[test]
fn simulated_time_passes_as_the_system_says() {
    let answers =
        "a banner\r\nready simulated\r\n# a comment\n\nafter 250 output tick(1)\nquiet\nafter 1001 output tick(2)\n";
    let mut sut = LineSut::over(answers.as_bytes(), Vec::new());
    let microsecond = Duration::from_micros(1);
    block_on(sut.reset()).unwrap();
    assert_eq!(block_on(sut.observe(microsecond)).unwrap(), Some(Action::new("tick(1)")));
    assert_eq!((block_on(sut.observe(microsecond)).unwrap(), sut.clock()), (None, Some(Duration::from_nanos(1250))));
    assert!(block_on(sut.observe(microsecond)).unwrap_err().to_string().contains("when told to wait 1us at most"));
    assert!(block_on(sut.send(&"a\nreset".into())).unwrap_err().to_string().contains("line break"));
}

#[cfg(unix)]
mod processes {
    use super::*;

    /// Runs a shell script that answers `reset`, and each input with `on_input`.
    fn device(on_input: &str) -> LineSut {
        let script =
            format!("while read word rest; do case $word in reset) echo ready;; input) {on_input};; esac; done");
        LineSut::shell(&script).unwrap().patience(Duration::from_secs(60))
    }

    /// A tester that never waits out a silence, so that no verdict depends on the machine's speed.
    fn patient(model: &Lts) -> Tester<'_> {
        Tester::new(model).timeout(Duration::from_secs(60)).purpose(trace("!pong !pong !pong")).shrink_attempts(0)
    }

    #[test]
    fn a_child_process_passes_or_fails() {
        patient(&ping()).run_blocking(&mut device("echo output pong")).unwrap().assert_pass();
        assert_eq!(
            patient(&ping()).run_blocking(&mut device("echo output $rest")).unwrap().events(),
            trace("?ping(1, 2) !ping(1, 2)")
        );
    }

    #[test]
    fn a_system_that_hangs_fails_by_the_timeout() {
        let (model, mut hung) = (ping(), device("sleep 600"));
        let run = patient(&model).timeout(Duration::from_millis(20)).run_blocking(&mut hung).unwrap();
        assert!(run.to_string().contains("silent for the timeout of 20ms"), "{run}");
        let error = patient(&model).run_blocking(&mut hung.patience(Duration::from_millis(20))).unwrap_err();
        assert!(error.to_string().contains("did not answer `reset` within 20ms"), "{error}");
    }

    #[test]
    fn a_system_that_dies_or_babbles_is_an_error_that_says_when() {
        for (on_input, cause) in [
            ("exit 3", "after `?ping(1, 2)`: it"),
            ("echo error out of paper", "it reports: out of paper"),
            ("echo pong", "it sent `pong` where `output ACTION` was expected"),
            ("cat /dev/zero", "a line of more than 65536 bytes"),
        ] {
            let error = patient(&ping()).run_blocking(&mut device(on_input)).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn a_flood_in_place_of_ready_ends() {
        for flood in ["yes", "yes '# thinking'"] {
            let mut sut = LineSut::shell(flood).unwrap().patience(Duration::from_millis(50));
            let error = patient(&ping()).run_blocking(&mut sut).unwrap_err();
            assert!(error.to_string().contains("within 50ms"), "{error}");
        }
    }
}

#[test]
fn a_flood_that_the_model_allows_is_no_pass() {
    let model = Lts::new(0, [(0, "!tick", 0), (0, "?ping", 1), (1, "!pong", 0)]);
    let flood = futures_util::io::Cursor::new(format!("ready\n{}", "output tick\n".repeat(2000)));
    let run = Tester::new(&model).run_blocking(&mut LineSut::over(flood, Vec::new())).unwrap();
    assert!(run.verdict() == Verdict::Inconclusive && run.to_string().contains("the system floods"), "{run}");
}
