use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{ArgMatches, Command, Parser, ValueHint};
use fieldtest_core::mask_url;

/// The arguments, in any of the programs, that name a file to be written over.
const OUTPUTS: [&str; 7] = ["html", "junit", "out", "save", "extract", "intervals", "ready"];

/// A program's arguments. A mistake in them ends the program as any error does, with a JSON object under `--json`.
pub fn arguments<T: Parser>() -> T {
    parse().unwrap_or_else(|error| {
        let plain = error.to_string();
        let urls =
            std::env::args_os().filter_map(|argument| argument.into_string().ok()).filter(|own| own.contains("://"));
        let masked = urls.fold(plain.clone(), |text, url| text.replace(&url, &mask_url(&url)));
        let message = masked.trim_start_matches("error: ");
        if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
            crate::output::print_error(message.trim_end());
        }
        if masked == plain { error } else { clap::Error::raw(error.kind(), message) }.exit()
    })
}

fn parse<T: Parser>() -> Result<T, clap::Error> {
    let (command, matches) = (T::command(), T::command().try_get_matches()?);
    let files = files(&command, &matches);
    for (output, path) in files.iter().filter(|(id, _)| OUTPUTS.contains(id)) {
        if let Some((other, _)) = files.iter().find(|(id, own)| id != output && own == path) {
            let message =
                format!("{} is given as `{other}`, and `{output}` would be written over it\n", path.display());
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
    }
    T::from_arg_matches(&matches)
}

/// Each argument that names an output or a file that exists, with that file's real path.
fn files<'a>(command: &'a Command, matches: &ArgMatches) -> Vec<(&'a str, PathBuf)> {
    let mut found = Vec::new();
    for argument in
        command.get_arguments().filter(|own| own.is_positional() || own.get_value_hint() != ValueHint::Unknown)
    {
        let id = argument.get_id().as_str();
        for value in matches.get_raw(id).into_iter().flatten() {
            let path =
                value.to_str().and_then(|text| text.strip_prefix("sqlite://")).map_or(Path::new(value), Path::new);
            match path.canonicalize() {
                Ok(real) => found.extend(real.is_file().then_some((id, real))),
                Err(_) => found.extend(planned(path).filter(|_| OUTPUTS.contains(&id)).map(|new| (id, new))),
            }
        }
    }
    let inner = matches.subcommand().and_then(|(name, matches)| Some(files(command.find_subcommand(name)?, matches)));
    found.into_iter().chain(inner.into_iter().flatten()).collect()
}

/// The real path that a new file will have.
fn planned(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(
        path.parent()?
            .canonicalize()
            .map_or_else(|_| path.clone(), |folder| folder.join(path.file_name().unwrap_or_default())),
    )
}
