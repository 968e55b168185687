//! Runs the program as a user does.
#![cfg(unix)]

mod capped;
mod corpus;
mod drawing;
mod files;
mod server;
mod support;
mod traffic;
mod viewing;
