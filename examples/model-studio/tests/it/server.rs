//! What the server does and refuses, with no browser.

use std::os::unix::fs::{MetadataExt, symlink};

use anyhow::Result;
use serde_json::{Value, json};

use crate::support::{HAND_WRITTEN, Studio, program};

fn saving(file: &str, text: &str, stamp: &Value) -> Value {
    json!({ "file": file, "text": text, "layout": { "pins": [], "loose": [] }, "stamp": stamp })
}

#[test]
fn the_demonstration_passes_the_sound_store_and_fails_the_faulty_one() -> Result<()> {
    let output = program().arg("--json").output()?;
    let report: Value = serde_json::from_slice(&output.stdout)?;
    assert_eq!((output.status.code(), report["findings"].as_array().map(Vec::len)), (Some(0), Some(2)), "{report}");
    Ok(())
}

#[test]
fn other_origins_and_hosts_are_refused() -> Result<()> {
    let studio = Studio::open("new.toml", &[])?;
    let address = &studio.address;
    assert!(address.starts_with("127.0.0.1:"));
    let save = |headers: String| studio.request("save", &headers, &saving("new.toml", "", &Value::Null));
    assert_eq!(save(format!("Host: {address}\r\nOrigin: http://site.example"))?.0, 403);
    assert_eq!(save("Host: site.example".to_owned())?.0, 403);
    assert!(!studio.path("new.toml").exists());
    assert_eq!(save(format!("Host: {address}\r\nOrigin: http://{address}"))?.0, 200);
    assert!(studio.path("new.toml").exists());
    Ok(())
}

#[test]
fn nothing_outside_the_folder_is_read_or_written() -> Result<()> {
    let studio = Studio::open("model.toml", &[("model.toml", HAND_WRITTEN)])?;
    let outside = studio.path("../outside.toml");
    std::fs::write(&outside, HAND_WRITTEN)?;
    symlink(&outside, studio.path("link.toml"))?;
    symlink(studio.path(".."), studio.path("up"))?;
    symlink(studio.path("../absent.toml"), studio.path("dangling.toml"))?;
    let absolute = outside.canonicalize()?.display().to_string();
    for file in ["../outside.toml", &absolute, "link.toml", "up/outside.toml", "up/new/new.toml", "dangling.toml"] {
        let requests = [
            ("open", json!({ "file": file })),
            ("save", saving(file, "", &Value::Null)),
            ("walk", json!({ "file": file })),
            ("run/open", json!({ "file": "model.toml", "text": HAND_WRITTEN, "trace": file })),
        ];
        for (route, body) in requests {
            let refusal = studio.post(route, body).expect_err(file).to_string();
            assert!(refusal.contains("is not a file in"), "{route} {file}: {refusal}");
        }
    }
    let text = format!("include = [{{ file = '../outside.toml', as = 'a', then = 'b' }}]\n{HAND_WRITTEN}");
    let view = studio.post("edit", json!({ "file": "model.toml", "text": text, "loose": [], "edits": [] }))?;
    assert!(view["problems"][0]["message"].to_string().contains("it is outside"), "{view}");
    assert!(studio.post("save", saving("script.sh", "", &Value::Null)).is_err());
    assert_eq!(studio.post("folder", json!({}))?["files"], json!(["model.toml"]));
    assert_eq!(
        (std::fs::read_dir(studio.path(".."))?.count(), studio.read("../outside.toml")?),
        (2, HAND_WRITTEN.into())
    );
    Ok(())
}

#[test]
fn a_save_replaces_the_file_whole_and_keeps_its_line_ends() -> Result<()> {
    let windows = format!("\u{feff}{}", HAND_WRITTEN.replace('\n', "\r\n"));
    let studio = Studio::open("model.toml", &[("model.toml", &windows)])?;
    let (opened, before) =
        (studio.post("open", json!({ "file": "model.toml" }))?, studio.path("model.toml").metadata()?);
    assert_eq!(opened["draft"]["text"], HAND_WRITTEN);

    studio.post("save", saving("model.toml", &HAND_WRITTEN.replace("201", "204"), &opened["stamp"]))?;
    assert_eq!(studio.read("model.toml")?, windows.replace("201", "204"));
    assert_ne!(studio.path("model.toml").metadata()?.ino(), before.ino(), "it was written in place");
    assert_eq!(std::fs::read_dir(studio.path(""))?.count(), 1);
    Ok(())
}

#[test]
fn a_file_that_changed_appeared_or_went_is_not_overwritten() -> Result<()> {
    let studio = Studio::open("model.toml", &[("model.toml", HAND_WRITTEN)])?;
    let stamp = &studio.post("open", json!({ "file": "model.toml" }))?["stamp"];
    let theirs = HAND_WRITTEN.replace("201", "202");
    std::fs::write(studio.path("model.toml"), &theirs)?;
    for stamp in [stamp, &Value::Null] {
        assert_eq!(studio.post("save", saving("model.toml", "", stamp))?["saved"], false);
        assert_eq!(studio.read("model.toml")?, theirs);
    }
    std::fs::remove_file(studio.path("model.toml"))?;
    assert_eq!(studio.post("save", saving("model.toml", "", stamp))?["saved"], false);
    Ok(())
}

#[test]
fn a_simulated_run_sends_to_nothing_real() -> Result<()> {
    let studio = Studio::open("model.toml", &[])?;
    let text = format!(
        "start = 'a'\npass = 'b'\ncomponents.shop.url = 'http://{}'\n\
         transitions = [{{ from = 'a', to = 'b', send = {{ to = 'shop', path = '/' }} }}]",
        studio.address
    );
    let refusal = studio.post("run/start", json!({ "file": "model.toml", "text": text, "simulation": "services" }));
    assert!(refusal.unwrap_err().to_string().contains("`shop`, which is not simulated"));
    Ok(())
}

#[test]
fn a_file_that_is_no_model_is_an_error_on_the_command_line() -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("notes.aut"), "nothing")?;
    let output = program().arg(folder.path().join("notes.aut")).output()?;
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr)?.contains("notes.aut"));
    Ok(())
}
