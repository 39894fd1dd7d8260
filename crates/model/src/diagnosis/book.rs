//! Loads what Penstock knows about failures from `crates/model/diagnosis`, on first use.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::phrases::Phrases;
use super::rules::Rule;
use super::{Cause, RestartHelps, Scope};
use crate::lazy_regex::LazyRegex;

/// Reads a file that `build.rs` has made.
macro_rules! built {
    ($name:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $name)))
            .expect("the tests load every built-in file")
    };
}
pub(super) use built;

static GROUPS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| built!("groups.json"));

#[cfg(not(test))]
pub static BOOK: LazyLock<Book> = LazyLock::new(|| built!("book.json"));
#[cfg(test)]
pub static BOOK: LazyLock<Book> = LazyLock::new(|| built!("book-with-examples.json"));

/// How sinks report a failed batch, whatever it failed of.
pub static ENVELOPES: LazyLock<Phrases> = LazyLock::new(|| vec!["@envelope".to_owned()].into());

#[derive(Deserialize)]
pub struct Book {
    pub causes: HashMap<Cause, Meaning>,
    /// Patterns that find facts, such as a host, in any trace.
    pub specifics: HashMap<String, Vec<LazyRegex>>,
    /// Known failures, each with its own fix.
    pub failures: Vec<Rule>,
    /// Wordings that many systems share. They give a cause, and that cause's general advice.
    pub families: Vec<Rule>,
    pub code_tables: Vec<CodeTable>,
}

/// What a cause means, where a rule does not say more.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Meaning {
    pub summary: String,
    pub next: String,
    pub restart: RestartHelps,
    pub scope: Scope,
    /// Whether the cause lies in a topic's records.
    #[serde(default)]
    pub record: bool,
}

/// One vendor's error codes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodeTable {
    /// How messages give a code, each with `{code}` in its place.
    pub written: Phrases,
    /// If any are given, one must be somewhere in the trace.
    #[serde(default)]
    pub with: Phrases,
    #[serde(default)]
    pub unless: Phrases,
    #[serde(rename = "code")]
    pub rules: Vec<Rule>,
}

/// The phrases of the group that an entry such as `@name` stands for.
pub fn group(entry: &str) -> Option<&'static [String]> {
    entry.strip_prefix('@').map(|name| GROUPS[name].as_slice())
}
