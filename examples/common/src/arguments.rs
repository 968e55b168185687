use clap::Parser;

/// A program's arguments. A mistake in them ends the program as any error does, with a JSON object under `--json`.
pub fn arguments<T: Parser>() -> T {
    T::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
            crate::output::print_error(error.to_string().trim_start_matches("error: ").trim_end());
        }
        error.exit()
    })
}
