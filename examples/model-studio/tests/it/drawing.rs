//! Drawing, editing and running a model in Chromium.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use fieldtest_example_common::browser::fantoccini::actions::{
    InputSource, MOUSE_BUTTON_LEFT, MouseActions, PointerAction,
};
use serde_json::{Value, json};

use crate::support::{CONTROL, DELETE, ENTER, ESCAPE, HAND_WRITTEN, Page, RIGHT, SHIFT, Studio, TAB};

const TYPE_RULE: &str = r#"header "Content-Type" == "application/cdmi-capability""#;

/// The verdict of `interop-check`, which a test of the whole workspace has built beside this program.
fn interop_check(model: &Path, fault: &[&str]) -> Result<Value> {
    let program = Path::new(env!("CARGO_BIN_EXE_model-studio")).with_file_name("interop-check");
    let output = Command::new(program).args(["--json", "run", "--simulate"]).arg(model).args(fault).output();
    Ok(serde_json::from_slice(&output.context("this test needs `cargo build -p interop-check`")?.stdout)?)
}

async fn add_state(page: &Page, name: &str) -> Result<()> {
    page.press("s").await?;
    page.type_in("[name=name]", &format!("{name}{ENTER}")).await?;
    page.element(&format!("[data-state={name}]:focus")).await.map(drop)
}

/// Drags from the middle of one element to that of another, and so many pixels on.
async fn drag(page: &Page, from: &str, to: &str, (x, y): (f64, f64)) -> Result<()> {
    let over = |element, x, y| PointerAction::MoveToElement { element, duration: None, x, y };
    let actions = MouseActions::new("mouse".to_owned())
        .then(over(page.element(from).await?, 0.0, 0.0))
        .then(PointerAction::Down { button: MOUSE_BUTTON_LEFT })
        .then(over(page.element(to).await?, x, y))
        .then(PointerAction::Up { button: MOUSE_BUTTON_LEFT });
    Ok(page.perform_actions(actions).await?)
}

#[tokio::test]
#[ignore = "needs Chromium, and interop-check built"]
async fn a_model_drawn_from_nothing_passes_and_then_marks_the_broken_rule() -> Result<()> {
    let studio = Studio::open("store.toml", &[])?;
    let page = studio.page().await?;
    page.photograph("studio-empty").await?;
    page.click("#add-component").await?;
    page.type_in("[name=name]", &format!("store{ENTER}")).await?;
    page.element("[data-component=store]").await?;
    page.enter("[name=url]", &format!("http://127.0.0.1:8084{ESCAPE}")).await?;
    for name in ["idle", "asked", "answered"] {
        add_state(&page, name).await?;
    }
    page.choose("[name=here]", "pass").await?;
    page.element(".state.pass").await?;

    drag(&page, "[data-state=idle] .port", "[data-state=asked] .body", (0.0, 0.0)).await?;
    page.choose("[name=when]", "send").await?;
    page.enter("[name=path]", "/cdmi_capabilities/").await?;
    page.enter("[data-list=headers] textarea", &format!("X-CDMI-Specification-Version{TAB}1.1")).await?;
    page.expect_source("X-CDMI-Specification-Version = \"1.1\"").await?;
    page.photograph("studio-trigger").await?;

    drag(&page, "[data-state=asked] .port", "[data-state=answered] .body", (0.0, 0.0)).await?;
    page.type_in("[data-list=when] textarea", "statu == 200").await?;
    page.expect_text("[data-list=when] .problem", "the closest is `status`").await?;
    page.photograph("studio-mistyped").await?;
    page.enter("[data-list=when] textarea", &format!("status == 200{ENTER}{TYPE_RULE}{ENTER}size > 0")).await?;
    page.enter("[name=within]", "30s").await?;
    page.expect_source("within = \"30s\"").await?;
    page.save().await?;
    page.expect_text("#problems", "No problems in 3 states").await?;

    page.choose("#against", "services").await?;
    page.click("#run").await?;
    page.expect_text("#verdict", "PASS").await?;
    assert_eq!(page.texts(".state.current text").await?, ["answered"]);
    assert_eq!(page.texts(".message .arrow").await?, ["GET /cdmi_capabilities/", "200"]);
    page.photograph("studio-pass").await?;

    page.choose("#fault", "store-wrong-type").await?;
    page.click("#run").await?;
    page.expect_text("#verdict", "FAIL").await?;
    assert_eq!(page.texts(".state.failed text").await?, ["asked"]);
    assert_eq!(page.texts("#world text.broken").await?, [TYPE_RULE]);
    assert_eq!(page.texts("#diagnosis .broken .rule").await?, [TYPE_RULE]);
    assert_eq!(page.texts("#diagnosis dd").await?, [r#"== "application/cdmi-capability""#, r#""application/json""#]);
    page.photograph("studio-fail").await?;
    page.click("#first").await?;
    assert_eq!(page.texts(".state.current text, #world .broken").await?, ["idle"]);
    page.click("#forth").await?;
    assert_eq!(page.texts(".state.current text").await?, ["asked"]);

    let model = studio.path("store.toml");
    assert_eq!(interop_check(&model, &[])?["verdict"], "pass");
    let faulty = interop_check(&model, &["--fault", "store-wrong-type"])?;
    assert_eq!((&faulty["verdict"], &faulty["state"]), (&json!("fail"), &json!("asked")));
    assert!(faulty["findings"][0]["message"].as_str().is_some_and(|message| message.contains("Content-Type")));
    Ok(())
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn editing_needs_no_pointer() -> Result<()> {
    let studio = Studio::open("keys.toml", &[])?;
    let page = studio.page().await?;
    add_state(&page, "first").await?;
    add_state(&page, "second").await?;
    page.press("p").await?;
    page.element(".state.pass:focus").await?;
    page.press(&format!("{SHIFT}{TAB}")).await?;
    page.type_in("[data-state=first]", "t").await?;
    page.type_in("#canvas.connecting", ENTER).await?;
    page.type_in("[data-list=when] textarea", &format!("status == 200{ESCAPE}")).await?;
    page.expect_source("when = [\"status == 200\"]").await?;
    page.expect_text("#problems", "No problems in 2 states").await?;

    page.type_in("[data-transition]", DELETE).await?;
    page.until("!document.querySelector('[data-transition]')").await?;
    assert_eq!(page.texts(".state text").await?, ["first", "second"]);
    page.press(&format!("{CONTROL}z")).await?;
    page.element("[data-transition]").await?;
    page.press(&format!("{CONTROL}y")).await?;
    page.until("!document.querySelector('[data-transition]')").await?;
    page.press(&format!("{CONTROL}z")).await?;
    page.element("[data-transition]").await?;

    let place = "document.querySelector('[data-state=first]').getAttribute('transform')";
    let before = page.eval(place).await?;
    page.press(TAB).await?;
    page.type_in("[data-state=first]", RIGHT).await?;
    let moved = page.eval(place).await?;
    assert_ne!(moved, before);
    page.save().await?;
    page.refresh().await?;
    page.element("[data-state=first]").await?;
    assert_eq!(page.eval(place).await?, moved);
    page.press("l").await?;
    assert_eq!(page.eval(place).await?, before);
    page.save().await?;
    assert!(!studio.path("keys.layout.json").exists());
    page.press("?").await?;
    page.expect_text("dialog[open]", "Add a state").await?;
    page.photograph("studio-keys").await
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_text_and_the_drawing_follow_each_other() -> Result<()> {
    let studio = Studio::open("model.toml", &[("model.toml", HAND_WRITTEN)])?;
    let page = studio.page().await?;
    page.element("#text").await?.send_keys("\n[[transitions]]\nfrom = 'posted'\nto = 'idle").await?;
    page.element("#canvas.stale").await?;
    page.press(&format!("'{ENTER}after = '5s'")).await?;
    page.expect_text("[data-transition='2']", "after 5s").await?;

    drag(&page, "[data-state=stored] .body", "[data-state=posted] .body", (280.0, 10.0)).await?;
    assert_eq!(page.overlaps().await?, json!([]));
    page.click("[data-transition='2'] text").await?;
    page.photograph("studio-moved").await?;
    drag(&page, "[data-transition='2'] .port", "[data-state=stored] .body", (0.0, 0.0)).await?;
    page.expect_source("to = \"stored\"\nafter").await?;

    drag(&page, "[data-state=idle] .port", "[data-state=idle] .body", (-160.0, 60.0)).await?;
    page.expect_source("from = \"idle\"\nto = \"state1\"").await?;

    page.click("[data-component=dashboard]").await?;
    page.click("[name='move left']").await?;
    page.expect_source("# the staging copy\ngateway").await?;
    page.photograph("studio-component").await?;
    page.click("[data-state=posted] text").await?;
    page.press(DELETE).await?;
    page.until("!document.getElementById('text').value.includes('posted')").await
}
