//! A workload's log, as a page of entries at a time.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The most entries in one page.
pub const MOST_ENTRIES: usize = 5000;

/// These names are public: add, never rename.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
}

#[derive(Debug, Clone, Deserialize, TS)]
pub struct LogQuery {
    /// Only entries with this text, in upper or lower case.
    pub contains: String,
    /// Only entries of this level or a graver one.
    pub level: Option<LogLevel>,
    pub limit: usize,
    /// An earlier page's `older`, to go on from there.
    pub from: Option<String>,
}

/// One message, with the lines of its stack trace. The command line prints this as JSON, so its
/// fields are public: add, never rename.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct LogEntry {
    #[ts(type = "string")]
    pub at: Timestamp,
    /// Absent for lines that are not in the log's usual format.
    pub level: Option<LogLevel>,
    pub worker: Option<String>,
    /// Masked.
    pub text: String,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct LogPage {
    /// Where the log is kept, in a few words.
    pub source: String,
    /// Newest first.
    pub entries: Vec<LogEntry>,
    /// How many of the workload's entries the filter has seen, on this page and those before it.
    pub searched: usize,
    /// The time of the oldest entry that was seen.
    #[ts(type = "string | null")]
    pub back_to: Option<Timestamp>,
    /// Leads to the next page. Absent once the start of the log is reached.
    pub older: Option<String>,
    /// What was left out so far, each as a sentence.
    pub notes: Vec<String>,
}

impl LogQuery {
    /// The entry is already masked, so a search cannot be used to guess a secret.
    pub fn admits(&self, entry: &LogEntry) -> bool {
        entry.level >= self.level
            && entry.text.to_lowercase().contains(&self.contains.to_lowercase())
    }
}
