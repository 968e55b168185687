//! Compiles the snippets of `docs/composing.md`, which need several of the crates at once.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/composing.md")]
struct Manual;
