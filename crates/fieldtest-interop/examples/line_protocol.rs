//! A plug-in for a protocol of one's own, in which each line is `VERB argument`. It needs the feature `live`.

use std::io::{self, Read, Write};
use std::{net::SocketAddr, sync::Arc};

use fieldtest_interop::live::{Live, Protocol, Protocols, Tap, Task, accept, connect};
use fieldtest_interop::{Event, Field, Kind, Link, Loader, MAX_BODY};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, split};

const MODEL: &str = r#"start = "idle"
pass = "done"
components = { panel = {}, valve = { url = "line://127.0.0.1:{{port}}" } }
transitions = [
    { from = "idle", to = "asked", when = ['sender == "panel"', 'verb == "OPEN"'], capture = { level = "body" } },
    { from = "asked", to = "done", when = ['sender == "valve"', 'verb == "DONE"', "body == {{level}}"] },
]"#;

struct Lines;

impl Protocol for Lines {
    fn name(&self) -> &str {
        "line"
    }

    fn proxy(&self, link: Arc<Link>, tap: Tap) -> Task<'_, io::Result<SocketAddr>> {
        Box::pin(accept(link, tap, |caller, link, tap| async move {
            let (caller, callee) = (split(caller), split(connect(&link.callee).await?));
            let onward = relay(caller.0, callee.1, link.onward(Kind::Message), &tap);
            tokio::try_join!(onward, relay(callee.0, caller.1, link.back(Kind::Message), &tap))
        }))
    }
}

async fn relay(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, way: Event, tap: &Tap) -> io::Result<()> {
    let (mut from, mut line) = (BufReader::new(from), String::new());
    while (&mut from).take(MAX_BODY as u64).read_line(&mut line).await? > 0 {
        let (verb, argument) = line.split_once(' ').unwrap_or((&line, ""));
        tap.record(way.clone().field("verb", verb.trim()).body(argument.trim()));
        to.write_all(std::mem::take(&mut line).as_bytes()).await?;
    }
    to.shutdown().await
}

#[cfg_attr(test, test)]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let valve = std::net::TcpListener::bind("127.0.0.1:0")?;
    let model =
        Loader::new().fields(&[Field::new("verb")]).variable("port", valve.local_addr()?.port()).parse(MODEL)?;
    let live = Live::open_with(model.architecture(), Protocols::built_in().protocol(Lines))?;

    let mut panel = std::net::TcpStream::connect(live.proxy("panel", "valve")?.address)?;
    panel.write_all(b"OPEN 40\n")?;
    let (mut connection, _) = valve.accept()?;
    connection.read_exact(&mut [0; 8])?;
    connection.write_all(b"DONE 40\n")?;
    live.run(&model)?.assert_pass();
    Ok(())
}
