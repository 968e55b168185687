use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::Result;
use fieldtest_example_common::browser::fantoccini::key::Key;
use fieldtest_example_common::browser::{Browser, Program, Screen};

use crate::solar_tracker;

/// The program, and the `127.0.0.1:PORT` that it listens on.
fn serve() -> Result<(Program, String)> {
    let address = |line: &str| Some(line.split_once("http://")?.1.split_once('/')?.0.to_owned());
    Program::start(&mut solar_tracker(&["serve", "--timeout", "30s"]), address)
}

fn request(address: &str, head: &str, body: &str) -> Result<String> {
    let mut stream = TcpStream::connect(address)?;
    stream
        .write_all(format!("{head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    Ok(response)
}

#[test]
fn only_its_own_page_on_loopback_is_served() -> Result<()> {
    let (_program, address) = serve()?;
    assert!(address.starts_with("127.0.0.1:"));
    let inject = |headers: String| {
        request(&address, &format!("POST /command HTTP/1.1\r\n{headers}"), r#"{"do":"inject","frame":"1.2.3.4"}"#)
    };
    let foreign = [
        format!("Host: {address}\r\nOrigin: http://site.example"),
        format!("Host: {address}\r\nOrigin: http://127.0.0.1:1"),
        format!("Host: {address}\r\nOrigin: null"),
        format!("Host: {address}\r\nSec-Fetch-Site: cross-site"),
        "Host: site.example\r\nOrigin: http://site.example".to_owned(),
        "Host: localhost.site.example:80".to_owned(),
    ];
    for headers in foreign {
        assert!(inject(headers.clone())?.starts_with("HTTP/1.1 403"), "{headers}");
    }
    let own = inject(format!("Host: {address}\r\nOrigin: http://{address}\r\nSec-Fetch-Site: same-origin"))?;
    assert!(own.starts_with("HTTP/1.1 200") && own.contains(r#""injections":1,"#), "{own}");
    assert!(request(&address, &format!("POST /command HTTP/1.1\r\nHost: {address}"), "{")?.starts_with("HTTP/1.1 400"));
    Ok(())
}

async fn send(browser: &Browser, frame: &str) -> Result<()> {
    let input = browser.element("#frame").await?;
    input.clear().await?;
    input.send_keys(frame).await?;
    browser.click("#send").await?;
    browser.expect_text("#log td", frame).await
}

async fn use_the_page(screen: Screen) -> Result<()> {
    let (_program, address) = serve()?;
    let browser = Browser::open(&format!("http://{address}/"), screen).await?;
    browser.expect_text("#coverage", "8 of 8").await?;

    send(&browser, "783.903.800.790").await?;
    browser.expect_text("#move", "+20 across, 0 up").await?;
    browser.element("#ld").await?.send_keys(&Key::Home).await?;
    browser.expect_text("#log td", "783.903.0.790").await?;
    browser.expect_text("#position", "+40 across, -5 up").await?;
    assert_eq!(browser.element("#panel").await?.attr("transform").await?.as_deref(), Some("translate(4,-40)"));
    send(&browser, "<b>1</b>").await?;
    browser.expect_text("#verdict", "No check broken in 3 frames").await?;

    browser.click("#day").await?;
    browser.expect_text("#day-summary", "pointing error: mean").await?;
    browser.expect_text("#chart svg", "solar time").await?;
    assert!(browser.fits_width().await?);
    browser.photograph(&format!("solar-tracker-day-{screen:?}")).await?;

    browser.click("#fault option[value=across-reversed]").await?;
    browser.expect_text("#verdict", "Move a slider").await?;
    browser.click("#random").await?;
    browser.expect_text("#verdict", "FAIL").await?;
    browser.expect_text("#checks .bad", "steps the right way").await?;
    browser.element("#random[aria-pressed=false]").await?;
    assert!(browser.fits_width().await?);
    browser.eval("scrollTo(0, 0)").await?;
    browser.photograph(&format!("solar-tracker-fail-{screen:?}")).await
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn the_page_works_on_a_desktop() -> Result<()> {
    use_the_page(Screen::Desktop).await
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn the_page_works_on_a_phone() -> Result<()> {
    use_the_page(Screen::Phone).await
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_page_of_another_origin_cannot_move_the_panel() -> Result<()> {
    let (_program, address) = serve()?;
    let browser = Browser::open(&other_site()?, Screen::Desktop).await?;
    let post = format!(
        r#"fetch("http://{address}/command", {{ method: "POST", mode: "no-cors", body: '{{"do":"random"}}' }}).then(() => "sent")"#
    );
    assert_eq!(browser.eval(&post).await?, "sent");
    assert!(request(&address, &format!("GET /state HTTP/1.1\r\nHost: {address}"), "")?.contains(r#""injections":0,"#));
    Ok(())
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn html_reports_fit_a_phone_and_no_label_covers_another() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("day.html").display().to_string();
    let status =
        solar_tracker(&["day", "--fault", "night-return-short", "--timeout", "30s", "--html", &path]).output()?.status;
    assert_eq!(status.code(), Some(1));
    let browser = Browser::open(&format!("file://{path}"), Screen::Phone).await?;
    assert!(browser.fits_width().await?);
    let boxes = "[...document.querySelectorAll('svg text')].map((text) => text.getBoundingClientRect()).filter((box) => box.width)";
    let meet = "a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom";
    assert!(browser.eval(&format!("{boxes}.length")).await?.as_u64() > Some(100));
    assert_eq!(
        browser.eval(&format!("{boxes}.some((a, at, all) => all.slice(0, at).some((b) => {meet}))")).await?,
        false
    );
    Ok(())
}

/// Serves an empty page on another port, and returns its address.
fn other_site() -> Result<String> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", listener.local_addr()?);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let _ = stream.write_all(
                b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
            );
        }
    });
    Ok(url)
}
