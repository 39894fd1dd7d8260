//! A built-in pattern that is compiled on first use. Compiling them all takes longer than listing a
//! cluster, and one run needs few of them.

use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct LazyRegex {
    pub source: String,
    compiled: OnceLock<Regex>,
}

impl From<String> for LazyRegex {
    fn from(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl LazyRegex {
    pub fn regex(&self) -> &Regex {
        self.compiled
            .get_or_init(|| Regex::new(&self.source).expect("the tests compile every pattern"))
    }
}
