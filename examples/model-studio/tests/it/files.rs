//! That neither the file on disk nor the work on the page is lost.

use anyhow::Result;

use crate::support::{CONTROL, ENTER, HAND_WRITTEN, Page, Studio};

async fn warns_on_leaving(page: &Page) -> Result<bool> {
    Ok(page.eval("!dispatchEvent(new Event('beforeunload', { cancelable: true }))").await? == true)
}

async fn rename(page: &Page, state: &str, to: &str) -> Result<()> {
    page.click(&format!("[data-state={state}] text")).await?;
    page.enter("[name=name]", &format!("{to}{ENTER}")).await?;
    page.element(&format!("[data-state={to}]")).await.map(drop)
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_hand_written_file_keeps_its_comments_and_others_changes() -> Result<()> {
    let studio = Studio::open("model.toml", &[("model.toml", HAND_WRITTEN), ("other.toml", "")])?;
    let page = studio.page().await?;
    assert!(!warns_on_leaving(&page).await?);
    page.save().await?;
    assert_eq!(studio.read("model.toml")?, HAND_WRITTEN);

    rename(&page, "idle", "ready").await?;
    assert!(warns_on_leaving(&page).await?);
    page.save().await?;
    assert_eq!(studio.read("model.toml")?, HAND_WRITTEN.replace("idle", "ready"));
    assert!(!warns_on_leaving(&page).await?);

    rename(&page, "ready", "mine").await?;
    let theirs = HAND_WRITTEN.replace("idle", "theirs");
    std::fs::write(studio.path("model.toml"), &theirs)?;
    page.press(&format!("{CONTROL}s")).await?;
    page.expect_text("dialog[open]", "has changed on disk").await?;
    page.photograph("studio-conflict").await?;
    assert_eq!(studio.read("model.toml")?, theirs);
    page.click("dialog[open] button[value='Load from disk']").await?;
    page.element("[data-state=theirs]").await?;
    page.click("#undo").await?;
    page.element("[data-state=mine]").await?;

    page.click("#open").await?;
    page.element("dialog[open] button[value='/other.toml']").await?;
    page.photograph("studio-open").await?;
    page.click("dialog[open] button[value='/other.toml']").await?;
    page.expect_text("dialog[open]", "Save your changes?").await?;
    page.click("dialog[open] button[value=Save]").await?;
    page.expect_text("#file", "other.toml").await?;
    assert_eq!(studio.read("model.toml")?, HAND_WRITTEN.replace("idle", "mine"));
    Ok(())
}
