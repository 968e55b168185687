//! Files past each limit. `.ci/run` caps the memory of these tests.

use anyhow::Result;
use serde_json::json;

use crate::support::{HAND_WRITTEN, Studio};

#[test]
#[ignore = "takes much memory"]
fn a_long_run_is_shown_in_part_and_makes_no_model() -> Result<()> {
    let line = |at| format!("{}\n", json!({ "at": at, "protocol": "mqtt", "topic": "t", "body": "x".repeat(1000) }));
    let trace: String = (0..30_000).map(line).collect();
    let studio = Studio::open("model.toml", &[("model.toml", HAND_WRITTEN), ("long.jsonl", &trace)])?;
    let run = studio.post("run/open", json!({ "file": "model.toml", "text": HAND_WRITTEN, "trace": "long.jsonl" }))?;
    assert_eq!(run["messages"].as_array().map(Vec::len), Some(3000));
    let refusal = studio.post("run/model", json!({ "id": run["id"] })).unwrap_err().to_string();
    assert!(refusal.contains("1000") || refusal.contains("1,000"), "{refusal}");
    Ok(())
}

#[test]
#[ignore = "takes much memory"]
fn a_large_model_is_refused_or_drawn_in_part() -> Result<()> {
    let edges: String = (0..60_000).map(|n| format!("({n}, \"a?\", {})\n", (n + 1) % 60_000)).collect();
    let files = [("ring.aut", &*format!("des (0, 60000, 60000)\n{edges}")), ("long.toml", &"#".repeat(17 << 20))];
    let studio = Studio::open("ring.aut", &files)?;
    let refusal = studio.post("open", json!({ "file": "long.toml" })).unwrap_err().to_string();
    assert!(refusal.contains("over the limit"), "{refusal}");
    let opened = studio.post("open", json!({ "file": "ring.aut" }))?;
    assert!(opened["figures"][0]["svg"].as_str().is_some_and(|svg| svg.contains("not shown")));
    studio.post("walk", json!({ "file": "ring.aut", "choices": vec![0; 1000] }))?;
    Ok(())
}
