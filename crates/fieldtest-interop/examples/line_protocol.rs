//! A plug-in for a protocol of one's own, in which each line is `VERB argument`.
//!
//! `cargo run -p fieldtest-interop --features live --example line_protocol`

use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::sync::Arc;

use fieldtest_interop::live::{Live, Protocol, Protocols, Tap, Task, accept, connect};
use fieldtest_interop::{Event, Field, Kind, Link, Loader, MAX_BODY};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

const MODEL: &str = r#"
    start = "idle"
    pass = "done"
    components = { panel = {}, valve = { url = "line://127.0.0.1:7" } }
    transitions = [
        { from = "idle", to = "asked", when = ['sender == "panel"', 'verb == "OPEN"'], capture = { level = "body" } },
        { from = "asked", to = "done", when = ['sender == "valve"', 'verb == "DONE"', "body == {{level}}"] },
    ]
"#;

struct Lines;

impl Protocol for Lines {
    fn name(&self) -> &str {
        "line"
    }

    fn proxy(&self, link: Arc<Link>, tap: Tap) -> Task<'_, io::Result<SocketAddr>> {
        Box::pin(accept(link, tap, relay))
    }
}

async fn relay(caller: TcpStream, link: Arc<Link>, tap: Tap) -> io::Result<()> {
    let (from_caller, to_caller) = caller.into_split();
    let (from_callee, to_callee) = tokio::io::split(connect(&link.callee).await?);
    let onward = pass_on(from_caller, to_callee, link.onward(Kind::Message), &tap);
    let back = pass_on(from_callee, to_caller, link.back(Kind::Message), &tap);
    tokio::try_join!(onward, back).map(drop)
}

async fn pass_on(
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    blank: Event,
    tap: &Tap,
) -> io::Result<()> {
    let (mut from, mut line) = (BufReader::new(from), String::new());
    while (&mut from).take(MAX_BODY as u64).read_line(&mut line).await? > 0 {
        let (verb, argument) = line.split_once(' ').unwrap_or((&line, ""));
        tap.record(blank.clone().with("verb", verb.trim()).body(argument.trim()));
        to.write_all(std::mem::take(&mut line).as_bytes()).await?;
    }
    to.shutdown().await
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let valve = std::net::TcpListener::bind("127.0.0.1:0")?;
    let loader = Loader::new().fields(&[Field::new("verb")]).url("valve", format!("line://{}", valve.local_addr()?));
    let model = loader.parse(MODEL)?;
    let live = Live::open_with(model.architecture(), Protocols::built_in().with(Lines))?;

    let mut panel = std::net::TcpStream::connect(live.proxy("panel", "valve")?.address)?;
    panel.write_all(b"OPEN 40\n")?;
    let (mut connection, _) = valve.accept()?;
    connection.read_exact(&mut [0; 8])?;
    connection.write_all(b"DONE 40\n")?;

    let outcome = live.run(&model)?;
    println!("{outcome}");
    outcome.assert_pass();
    Ok(())
}

#[test]
fn a_plug_in_has_rule_fields_of_its_own() {
    assert!(MODEL.parse::<fieldtest_interop::Model>().is_err());
    main().unwrap();
}
