//! A local page on which to draw a model, run it, and see where it failed.

mod demo;
mod document;
mod drawing;
mod folder;
mod labels;
mod live;
mod routes;
mod runs;
mod story;
mod view;
mod viewer;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use fieldtest_example_common::web::Server;
use fieldtest_example_common::{Outcome, Output};

use crate::folder::Folder;
use crate::routes::Studio;

/// Serves a page that edits and runs interoperability models, and steps through those of fieldtest-mbt.
/// With no file, makes a model as the page would, and runs it against simulated services.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// A model, a .toml file to start, or a folder to choose from
    file: Option<PathBuf>,
    /// The only folder that the page may read and write in [default: the file's]
    #[arg(long, requires = "file")]
    folder: Option<PathBuf>,
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Which unmarked labels of a transition system are inputs; `*` matches anything (repeatable)
    #[arg(long, value_name = "PATTERN")]
    inputs: Vec<String>,
    /// Which are outputs
    #[arg(long, value_name = "PATTERN")]
    outputs: Vec<String>,
    #[command(flatten)]
    output: Output,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Arguments = fieldtest_example_common::arguments();
    arguments.output.finish(run(&arguments).await)
}

async fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let Some(file) = &arguments.file else { return demo::run() };
    let (folder, first) = Folder::around(file, arguments.folder.as_deref())?;
    let studio =
        Studio::new(folder, first, fieldtest_mbt::Loader::new().inputs(&arguments.inputs).outputs(&arguments.outputs))?;
    let server = Server::bind(arguments.port).await?;
    let ready = format!("Open {} and end with Ctrl-C.", server.url());
    if arguments.output.json {
        eprintln!("{ready}");
    } else {
        println!("{ready}");
    }
    server.serve(async |request| studio.answer(&request)).await?;
    Ok(Outcome::done(""))
}
