//! Recorded and live traffic in Chromium.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result};
use serde_json::json;

use crate::support::{HAND_WRITTEN, Studio};

const TRACE: &str = r#"{"at":0,"protocol":"http","sender":"gateway","receiver":"dashboard","method":"POST","path":"/readings","headers":[["content-type","application/json"]],"body":"{\"celsius\":21.5,\"room\":\"hall\"}"}
{"at":0.1,"protocol":"http","sender":"dashboard","receiver":"gateway","status":201}
"#;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_trace_becomes_a_model_and_a_clicked_field_a_rule() -> Result<()> {
    let studio = Studio::open("new.toml", &[("hall.jsonl", TRACE), ("attic.jsonl", &TRACE.replace("hall", "attic"))])?;
    let page = studio.page().await?;
    page.choose("#trace", "hall.jsonl").await?;
    page.expect_text("#verdict", "NOT JUDGED").await?;
    page.click("#to-model").await?;
    page.expect_text("#verdict", "PASS").await?;

    page.click("[data-transition='0'] text").await?;
    page.click("[data-message='0']").await?;
    page.click("[data-name='$.room'] button").await?;
    page.expect_source(r#"'jsonpath "$.room" == "hall"'"#).await?;
    page.photograph("studio-rule-from-traffic").await?;
    page.choose("#trace", "attic.jsonl").await?;
    page.expect_text("#diagnosis .actual", "attic").await?;

    // What would be downloaded is caught on its way to the browser.
    page.eval("(URL.createObjectURL = (blob) => { blob.text().then((text) => (window.exported = text)); return '#'; }, HTMLAnchorElement.prototype.click = () => {}, 0)").await?;
    page.click("[data-export=html]").await?;
    page.until("Boolean(window.exported?.includes('attic') && window.exported.includes('<svg'))").await
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_live_run_lights_each_state_as_it_is_reached() -> Result<()> {
    // The dashboard is the studio itself, which answers 404 or 403: never what the model waits for.
    let studio = Studio::open("model.toml", &[])?;
    let model = HAND_WRITTEN.replace("127.0.0.1:8080", &studio.address).replace("within = \"1s\"\n", "");
    std::fs::write(studio.path("model.toml"), model.replace("status == 201", "method == \"DELETE\""))?;
    let page = studio.page().await?;
    page.click("#run").await?;
    page.expect_text("#verdict", "gateway reaches dashboard at").await?;
    assert_eq!(page.texts(".state.current text").await?, ["idle"]);

    let proxy = page.texts("#verdict pre").await?.concat();
    let mut stream = TcpStream::connect(proxy.split_once("http://").context("no proxy")?.1.trim_end_matches('/'))?;
    stream.write_all(
        b"POST /readings HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: 14\r\n\r\n{\"celsius\":21}",
    )?;
    stream.read_to_end(&mut Vec::new())?;
    page.expect_text(".state.current text", "posted").await?;
    page.expect_text("#sequence", "POST /readings").await?;
    page.photograph("studio-running").await?;
    page.click("#run").await?;
    page.expect_text("#verdict", "INCONCLUSIVE").await
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn markup_in_names_and_messages_stays_text() -> Result<()> {
    let markup = "<b id=made>&amp;</b>";
    let model = HAND_WRITTEN.replace("idle", markup).replace("gateway   =", &format!("'{markup}' ="));
    let trace =
        TRACE.replace("gateway", markup).replace("/readings", markup).replace("21.5", &format!("\\\"{markup}\\\""));
    let graph = format!("digraph {{ __start0 -> \"{markup}\"; \"{markup}\" -> b [label=\"?{markup}\"] }}");
    let studio =
        Studio::open("model.toml", &[("model.toml", &model), ("<i id=made>.jsonl", &trace), ("graph.dot", &graph)])?;
    let page = studio.page().await?;
    page.choose("#trace", "<i id=made>.jsonl").await?;
    for place in
        [".state text", ".chip", "#diagnosis .actual", ".lanes .parties", ".message", "#parts", "#verdict", "#backdrop"]
    {
        page.expect_text(place, markup).await?;
    }
    assert_eq!(page.eval("document.getElementById('made')").await?, json!(null));
    page.open("graph.dot").await?;
    page.expect_text("#inspector .choices", "id=made").await?;
    assert_eq!(page.eval("document.getElementById('made')").await?, json!(null));
    Ok(())
}
