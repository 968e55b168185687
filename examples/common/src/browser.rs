//! Drives a real Chromium, for the tests of a page. It needs `chromium` and `chromedriver` on the `PATH`.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use fantoccini::elements::Element;
pub use fantoccini::{self, Locator};
use fantoccini::{Client, ClientBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};

/// Long enough for a machine that is busy with other tests.
const PATIENCE: Duration = Duration::from_secs(60);

/// A program under test, which is ended with all that it started when this is dropped.
#[derive(Debug)]
pub struct Program(Child);

impl Program {
    /// Starts a command, and waits until `pick` finds what it wants, such as an address, in a line of its output.
    pub fn start<T>(command: &mut Command, pick: impl Fn(&str) -> Option<T>) -> anyhow::Result<(Self, T)> {
        let name = command.get_program().display().to_string();
        let child = command.process_group(0).stdout(Stdio::piped()).spawn();
        let mut program = Self(child.with_context(|| format!("cannot start {name}"))?);
        let output = BufReader::new(program.0.stdout.take().context("no output")?);
        let (sender, lines) = mpsc::channel();
        // The output is read to its end, so that a full pipe never stops the program.
        std::thread::spawn(move || output.lines().map_while(Result::ok).for_each(|line| drop(sender.send(line))));
        let found = std::iter::from_fn(|| lines.recv_timeout(PATIENCE).ok()).find_map(|line| pick(&line));
        Ok((program, found.with_context(|| format!("{name} never said that it was ready"))?))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

/// The size of the window.
#[derive(Clone, Copy, Debug)]
pub enum Screen {
    /// 1280 by 900.
    Desktop,
    /// 375 by 800, with touch.
    Phone,
}

/// A headless Chromium that can reach loopback only. It derefs to fantoccini's client.
#[derive(Debug)]
pub struct Browser {
    client: Client,
    _driver: Program,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// Starts Chromium and opens a page.
    pub async fn open(url: &str, screen: Screen) -> anyhow::Result<Self> {
        let profile = tempfile::tempdir()?;
        let port = |line: &str| line.split_once("successfully on port ")?.1.trim_end_matches('.').parse::<u16>().ok();
        let (driver, port) =
            Program::start(Command::new("chromedriver").arg("--port=0").env("TMPDIR", profile.path()), port)?;
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
            "--window-size=1280,900",
        ];
        // Chromium does not start as root with its sandbox on.
        flags.extend(geteuid().is_root().then_some("--no-sandbox"));
        let mut options = json!({ "args": flags });
        if let Screen::Phone = screen {
            options["mobileEmulation"] = json!({ "deviceMetrics": { "width": 375, "height": 800, "pixelRatio": 1 } });
        }
        let capabilities = [("goog:chromeOptions".to_owned(), options)].into_iter().collect();
        let driver_url = format!("http://127.0.0.1:{port}");
        let client = ClientBuilder::new(HttpConnector::new()).capabilities(capabilities).connect(&driver_url).await?;
        client.goto(url).await?;
        Ok(Self { client, _driver: driver, _profile: profile })
    }

    /// The first element that a CSS selector matches, once there is one.
    pub async fn element(&self, selector: &str) -> anyhow::Result<Element> {
        let wait = self.wait().at_most(PATIENCE).every(Duration::from_millis(25));
        wait.for_element(Locator::Css(selector)).await.with_context(|| format!("nothing matches `{selector}`"))
    }

    /// Clicks an element as a user would.
    pub async fn click(&self, selector: &str) -> anyhow::Result<()> {
        Ok(self.element(selector).await?.click().await?)
    }

    /// The value of a JavaScript expression.
    pub async fn eval(&self, expression: &str) -> anyhow::Result<Value> {
        Ok(self.execute(&format!("return ({expression})"), Vec::new()).await?)
    }

    /// Waits until an element's text holds `wanted`.
    pub async fn expect_text(&self, selector: &str, wanted: &str) -> anyhow::Result<()> {
        let (started, script) = (Instant::now(), format!("document.querySelector({})?.textContent", json!(selector)));
        loop {
            match self.eval(&script).await? {
                Value::String(text) if text.contains(wanted) => return Ok(()),
                text if started.elapsed() > PATIENCE => bail!("`{selector}` should show `{wanted}`, but shows {text}"),
                _ => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    }

    /// Whether the page fits its window, with no scrolling sideways.
    pub async fn fits_width(&self) -> anyhow::Result<bool> {
        // A phone widens its window to fit the page, so the screen counts too.
        let fits = "document.documentElement.scrollWidth <= (navigator.maxTouchPoints ? screen.width : innerWidth)";
        Ok(self.eval(fits).await? == true)
    }

    /// Saves the window as `name.png` in the folder that `FIELDTEST_SCREENSHOTS` names, if it is set.
    pub async fn photograph(&self, name: &str) -> anyhow::Result<()> {
        let Some(folder) = std::env::var_os("FIELDTEST_SCREENSHOTS") else { return Ok(()) };
        Ok(fieldtest_core::text::write(Path::new(&folder).join(format!("{name}.png")), self.screenshot().await?)?)
    }
}

impl std::ops::Deref for Browser {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
