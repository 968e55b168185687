//! fleet-gate as its users run it.

mod collecting;
mod commands;
mod exports;
mod labelled;
mod library;
mod limits;
mod live;
mod paper;
mod real_boards;
mod support;
