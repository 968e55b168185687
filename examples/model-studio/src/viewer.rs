//! Shows and steps through the models of fieldtest-mbt.

use std::path::Path;

use fieldtest_core::text::{self, MAX_FILE_BYTES};
use fieldtest_mbt::{AnyModel, Loader};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::folder::Folder;

/// How much of a model's text is shown beside its drawing.
const MOST_SHOWN: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Walk {
    file: String,
    #[serde(default)]
    choices: Vec<usize>,
    run: Option<String>,
}

pub(crate) struct Viewer {
    loader: Loader,
    /// The last model opened, so that a step does not read it again.
    held: Option<(String, AnyModel)>,
}

impl Viewer {
    pub(crate) fn new(loader: Loader) -> Self {
        Self { loader, held: None }
    }

    fn model(&mut self, folder: &Folder, file: &str) -> anyhow::Result<&AnyModel> {
        // A timed model's interface is read from beside it.
        folder.resolve(&Path::new(file).with_extension("trn").to_string_lossy())?;
        let held = match self.held.take().filter(|(own, _)| own == file) {
            Some(held) => held,
            None => (file.to_owned(), self.loader.load(folder.resolve(file)?)?),
        };
        Ok(&self.held.insert(held).1)
    }

    pub(crate) fn open(&mut self, folder: &Folder, file: &str, text: &str) -> anyhow::Result<Value> {
        self.held = None;
        let figures = self.model(folder, file)?.figures().into_iter().map(|graph| {
            let (title, edges) =
                (graph.title.clone(), Vec::from_iter(graph.edges.iter().map(|edge| (edge.from, edge.to))));
            json!({ "title": title, "edges": edges, "svg": fieldtest_report::svg(&graph.into()) })
        });
        let text = text[..text.floor_char_boundary(MOST_SHOWN)].replace("\r\n", "\n");
        Ok(json!({ "kind": "view", "file": file, "text": text, "figures": figures.collect::<Value>() }))
    }

    pub(crate) fn walk(&mut self, folder: &Folder, walk: &Walk) -> anyhow::Result<Value> {
        let model = self.model(folder, &walk.file)?;
        let Some(run) = &walk.run else { return Ok(json!(model.step_through(&walk.choices)?)) };
        let retraced = model.retrace(&text::read(folder.resolve(run)?, MAX_FILE_BYTES)?)?;
        let (verdict, report) = (retraced.run.verdict(), retraced.run.report());
        let message = report.findings.iter().find(|finding| finding.verdict == verdict).map(|finding| &finding.message);
        Ok(json!({ "verdict": verdict, "message": message, "covered": retraced.covered, "stops": retraced.stops }))
    }
}
