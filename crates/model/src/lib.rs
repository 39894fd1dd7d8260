//! Penstock's rules, as functions from values to values.
//!
//! Nothing here performs I/O or reads a clock: callers pass the time in. The crate must never know
//! how a cluster is reached, where things are stored, or what draws the result.

pub mod action;
pub mod alerts;
pub mod capabilities;
pub mod change;
pub mod configs;
pub mod connect;
pub mod connection;
pub mod consent;
pub mod converters;
pub mod dead_letters;
pub mod debezium;
pub mod details;
pub mod diagnosis;
pub mod flow;
pub mod kubernetes;
mod lazy_regex;
mod locking;
pub mod log_levels;
pub mod logs;
pub mod maintenance;
pub mod offsets;
pub mod operation;
pub mod payloads;
pub mod printable;
pub mod problem;
mod properties;
pub mod record;
pub mod redact;
pub mod repair;
pub mod replay;
pub mod sinks;
pub mod stream;
pub mod syntax;
pub mod text;
pub mod trace;
pub mod transfer;
pub mod undelivered;
pub mod watch;
pub mod workload;

#[cfg(test)]
mod fuzz;
#[cfg(any(test, feature = "testing"))]
pub mod testing;

pub use locking::locked;
pub use problem::{Code, Problem, Result, Stage};
