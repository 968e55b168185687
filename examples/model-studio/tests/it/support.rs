use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use fieldtest_example_common::browser::fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fieldtest_example_common::browser::{Browser, Program, Screen};
use serde_json::{Value, json};
use tempfile::TempDir;

/// WebDriver's codes for keys. A modifier is held for all the keys that are pressed with it.
pub(crate) const ENTER: &str = "\u{e007}";
pub(crate) const ESCAPE: &str = "\u{e00c}";
pub(crate) const TAB: &str = "\u{e004}";
pub(crate) const DELETE: &str = "\u{e017}";
pub(crate) const RIGHT: &str = "\u{e014}";
pub(crate) const SHIFT: &str = "\u{e008}";
pub(crate) const CONTROL: &str = "\u{e009}";

pub(crate) const HAND_WRITTEN: &str = r#"# What the gateway owes the dashboard.
name  = "a reading is stored"
start = "idle"   # nothing has been sent
pass  = ["stored"]

[components]
gateway   = {}
dashboard = { url = "http://127.0.0.1:8080" }  # the staging copy

# The gateway speaks first.
[[transitions]]
from = "idle"
to = "posted"
when = [
  'method == "POST"',  # never PUT
  'jsonpath "$.celsius" isNumber',
]

[[transitions]]
to = "stored"
from = "posted"
within = "1s"
when = ['status == 201']
"#;

/// The program, serving a folder of its own that lies within another.
pub(crate) struct Studio {
    _program: Program,
    pub(crate) address: String,
    outer: TempDir,
}

impl Studio {
    pub(crate) fn open(file: &str, contents: &[(&str, &str)]) -> Result<Self> {
        let outer = tempfile::tempdir()?;
        std::fs::create_dir(outer.path().join("work"))?;
        for (name, text) in contents {
            std::fs::write(outer.path().join("work").join(name), text)?;
        }
        let address = |line: &str| Some(line.split_once("http://")?.1.split_once('/')?.0.to_owned());
        let (_program, address) = Program::start(program().arg(outer.path().join("work").join(file)), address)?;
        Ok(Self { _program, address, outer })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.outer.path().join("work").join(name)
    }

    pub(crate) fn read(&self, name: &str) -> Result<String> {
        Ok(std::fs::read_to_string(self.path(name))?)
    }

    /// The status and the JSON of the answer.
    pub(crate) fn request(&self, route: &str, headers: &str, body: &Value) -> Result<(u16, Value)> {
        let (mut stream, body, mut answer) = (TcpStream::connect(&self.address)?, body.to_string(), String::new());
        let length = body.len();
        write!(
            stream,
            "POST /{route} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        )?;
        stream.read_to_string(&mut answer)?;
        let (head, body) = answer.split_once("\r\n\r\n").context("no answer")?;
        Ok((head[9..12].parse()?, serde_json::from_str(body)?))
    }

    pub(crate) fn post(&self, route: &str, body: Value) -> Result<Value> {
        match self.request(route, &format!("Host: {}", self.address), &body)? {
            (200, answer) => Ok(answer),
            (_, refusal) => bail!("{}", refusal["error"].as_str().unwrap_or_default()),
        }
    }

    pub(crate) async fn page(&self) -> Result<Page> {
        let page = Page(Browser::open(&format!("http://{}/", self.address), Screen::Desktop).await?);
        page.element("#trace option").await?;
        Ok(page)
    }
}

pub(crate) fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_model-studio"))
}

pub(crate) struct Page(Browser);

impl std::ops::Deref for Page {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.0
    }
}

impl Page {
    /// Types wherever the focus is.
    pub(crate) async fn press(&self, keys: &str) -> Result<()> {
        let (held, typed): (Vec<char>, Vec<char>) =
            keys.chars().partition(|key| [CONTROL, SHIFT].concat().contains(*key));
        let (down, up) = (|value| KeyAction::Down { value }, |value| KeyAction::Up { value });
        let strokes = typed.into_iter().flat_map(|key| [down(key), up(key)]);
        let all = held.iter().copied().map(down).chain(strokes).chain(held.iter().copied().map(up));
        Ok(self.perform_actions(all.fold(KeyActions::new("keys".to_owned()), KeyActions::then)).await?)
    }

    /// Types once the focus has got to where it should.
    pub(crate) async fn type_in(&self, selector: &str, keys: &str) -> Result<()> {
        self.element(&format!("{selector}:focus")).await?;
        self.press(keys).await
    }

    /// Replaces what a field holds.
    pub(crate) async fn enter(&self, selector: &str, keys: &str) -> Result<()> {
        self.element(selector).await?.send_keys(&format!("{CONTROL}a")).await?;
        self.press(keys).await
    }

    pub(crate) async fn choose(&self, selector: &str, value: &str) -> Result<()> {
        self.click(&format!("{selector} option[value={}]", json!(value))).await
    }

    pub(crate) async fn until(&self, condition: &str) -> Result<()> {
        let started = Instant::now();
        while self.eval(condition).await? != true {
            if started.elapsed() > Duration::from_secs(60) {
                let shown =
                    self.eval("[document.getElementById('text').value, document.getElementById('toast').textContent]");
                bail!("`{condition}` never came true; the text and the last message are {}", shown.await?);
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Ok(())
    }

    pub(crate) async fn expect_source(&self, part: &str) -> Result<()> {
        self.until(&format!("document.getElementById('text').value.includes({})", json!(part))).await
    }

    pub(crate) async fn texts(&self, selector: &str) -> Result<Vec<String>> {
        let script = format!("[...document.querySelectorAll({})].map((one) => one.textContent)", json!(selector));
        Ok(serde_json::from_value(self.eval(&script).await?)?)
    }

    pub(crate) async fn save(&self) -> Result<()> {
        self.press(&format!("{CONTROL}s")).await?;
        self.until("document.getElementById('saved').textContent === 'saved'").await
    }

    /// Opens another file of the folder, giving up any unsaved work.
    pub(crate) async fn open(&self, file: &str) -> Result<()> {
        let is_unsaved = self.texts("#saved").await? == ["unsaved"];
        self.click("#open").await?;
        self.click(&format!("dialog[open] button[value={}]", json!(format!("/{file}")))).await?;
        if is_unsaved {
            self.click("dialog[open] button[value=Discard]").await?;
        }
        self.until(&format!("decodeURIComponent(location.hash) === {}", json!(format!("#{file}")))).await
    }

    /// The pairs of labels and states that cover one another, as the browser has drawn them.
    pub(crate) async fn overlaps(&self) -> Result<Value> {
        self.eval(
            "[...document.querySelectorAll('#world .transition text, #world .state .body')]
               .map((one) => [one, one.getBoundingClientRect()])
               .flatMap(([one, a], index, all) => all.slice(index + 1)
                 .filter(([other, b]) => other.parentNode !== one.parentNode
                   && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
                 .map(([other]) => [one.parentNode.textContent, other.parentNode.textContent]))",
        )
        .await
    }
}
