//! The models of fieldtest-mbt in Chromium.

use anyhow::Result;
use fieldtest_mbt::{Format, Loader, TestOptions};

use crate::support::Studio;

const DRINKS: &str =
    "des (0, 5, 4)\n(0, \"?coin\", 1)\n(1, \"!tea\", 0)\n(0, \"?kick\", 2)\n(2, \"!alarm\", 3)\n(3, \"?key\", 0)";

const KETTLE: &str = "chan press, ding;
process Kettle() { clock x; state off, on { x <= 10 }; init off;
  trans off -> on { sync press?; assign x = 0; }, on -> on { sync press?; }, on -> off { guard x >= 5; sync ding!; }; }
process Cook() { state idle, waiting; init idle;
  trans idle -> waiting { sync press!; }, waiting -> idle { sync ding?; }; }
system Kettle, Cook;";

const INTERFACE: &str = "input press();\noutput ding();\nprecision 1000000;\ntimeout 100;";

#[tokio::test]
#[ignore = "needs Chromium"]
async fn models_are_stepped_through_and_saved_runs_drawn_on_them() -> Result<()> {
    let load = |text: &str| Loader::new().parse(text, Format::Aut);
    let (model, mute) = (load(DRINKS)?, load(&DRINKS.replace("!alarm", "!tea"))?);
    let runs = (0..20).flat_map(|seed| model.test_model(&mute, &TestOptions { seed, ..TestOptions::default() }));
    let run = runs.max_by_key(|run| run.steps).map(|run| run.saved().to_json()).unwrap_or_default();
    let timed = [("kettle.xta", KETTLE), ("kettle.trn", INTERFACE), ("late.trace", "1:press 7:ding 9:press 21:ding")];
    let studio = Studio::open("drinks.aut", &[&[("drinks.aut", DRINKS), ("run.json", &run)], &timed[..]].concat())?;
    let page = studio.page().await?;
    let here = "#world .focus[data-node]";
    page.click("#world .open text").await?;
    page.expect_text("#position", "1 / 1").await?;
    assert_ne!(page.texts(here).await?, ["0"]);
    page.press("[").await?;
    assert_eq!(page.texts(here).await?, ["0"]);

    page.choose("#trace", "run.json").await?;
    page.expect_text("#verdict", "FAIL").await?;
    assert_eq!(page.texts(here).await?, ["2"]);
    assert_eq!(page.texts("#world .bad text").await?, ["?kick"]);
    assert_eq!(page.texts("#world .good[data-edge] text").await?, ["?coin", "!tea"]);
    page.photograph("studio-counterexample").await?;

    page.open("kettle.xta").await?;
    page.expect_text("#whereabouts", "Kettle in off").await?;
    page.click("#inspector .choices button").await?;
    page.expect_text("#whereabouts", "0 <= Kettle.x <= 10").await?;
    assert_eq!(page.texts(here).await?.len(), 2);
    page.photograph("studio-timed").await?;
    page.choose("#trace", "late.trace").await?;
    page.expect_text("#verdict", "overdue").await?;
    page.expect_text("#inspector .choices", "from 14 to 19").await?;
    page.photograph("studio-timed-run").await
}
