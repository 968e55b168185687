//! Real models, and a large one, as they are first laid out.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use crate::support::Studio;

fn corpus(part: &str) -> Result<PathBuf> {
    Ok(PathBuf::from(std::env::var_os("FIELDTEST_CORPUS").context("FIELDTEST_CORPUS is not set")?).join(part))
}

#[tokio::test]
#[ignore = "needs Chromium and the corpus"]
async fn imported_models_have_no_label_over_another() -> Result<()> {
    let models = [
        ("COAP", 3),
        ("NGSI10JSON", 17),
        ("NGSI10XML", 17),
        ("NGSI9XML", 9),
        ("PublishSubscribe", 4),
        ("geocode_api_loop", 6),
        ("oneM2M-Test1", 3),
        ("timeout", 5),
    ];
    let studio = Studio::open("new.toml", &[])?;
    let page = studio.page().await?;
    for (name, states) in models {
        let file = format!("{name}.xml");
        std::fs::copy(corpus("interop/models")?.join(&file), studio.path(&file))?;
        page.open(&file).await?;
        page.expect_text("#problems", &format!("No problems in {states} states")).await?;
        assert_eq!(page.overlaps().await?, json!([]), "{name}");
        page.photograph(&format!("studio-{name}")).await?;
    }
    page.save().await?;
    assert!(studio.read("timeout.toml")?.contains("[[transitions]]"));
    Ok(())
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn two_hundred_states_have_no_label_over_another() -> Result<()> {
    let mut text = "start = 's0'\npass = 's198'\nfail = 'broken'\n".to_owned();
    for state in 0..198 {
        let back = (state % 10 == 9).then(|| (format!("s{}", state - 7), 409));
        let out = (state % 3 == 0).then(|| ("broken".to_owned(), 500));
        for (to, status) in [(format!("s{}", state + 1), 200)].into_iter().chain(back).chain(out) {
            let rules = format!("['status == {status}', 'jsonpath \"$.step\" == {state}']");
            writeln!(text, "[[transitions]]\nfrom = 's{state}'\nto = '{to}'\nwithin = '2s'\nwhen = {rules}\n")?;
        }
    }
    let studio = Studio::open("large.toml", &[("large.toml", &text)])?;
    let page = studio.page().await?;
    page.expect_text("#problems", "No problems in 200 states").await?;
    page.until("performance.getEntriesByName('drawn').length > 0").await?;
    println!(
        "drawn {} ms after the page was asked for",
        page.eval("performance.getEntriesByName('drawn')[0].startTime").await?
    );
    assert_eq!(page.overlaps().await?, json!([]));
    page.photograph("studio-large").await
}
