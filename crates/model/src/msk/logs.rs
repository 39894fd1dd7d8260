//! Rebuilds stack traces from CloudWatch Logs, where each line of a worker's log is an event.

use std::sync::LazyLock;

use regex::Regex;

use crate::connect::CONNECTOR;
use crate::trace::Trace;

/// What a worker logs above the trace of a task that has failed.
pub const TASK_FAILED: &str = "Task threw an uncaught and unrecoverable exception";
/// What a worker logs above the trace of a connector that cannot start.
pub const CONNECTOR_FAILED: &str = "Error while starting connector";

static WORKER: LazyLock<Regex> = LazyLock::new(|| regex(r"^\[(Worker-[^\]]*)\] ?"));
static ENTRY: LazyLock<Regex> = LazyLock::new(|| regex(r"^\[\d{4}-\d\d-\d\d[ T][\d:,.]+\]"));
static TASK: LazyLock<Regex> = LazyLock::new(|| regex(r"Task\{id=([^}]*)-(\d+)\}"));
static INSTANCE: LazyLock<Regex> = LazyLock::new(|| regex(r"WorkerConnector\{id=([^}]*)\}"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// A failure of one part, as its worker logged it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Incident {
    pub part: String,
    pub worker: Option<String>,
    pub trace: Option<Trace>,
}

impl Incident {
    /// The part of this connector that an event is about. Connectors can share a log group.
    pub fn part_in(event: &str, connector: &str) -> Option<String> {
        let heading = event.lines().next()?;
        match TASK.captures(heading) {
            Some(task) => (task[1] == *connector).then(|| task[2].to_owned()),
            None => (INSTANCE.captures(heading)?[1] == *connector).then(|| CONNECTOR.to_owned()),
        }
    }

    /// `events` are those of one stream, from the failure's own on.
    pub fn read<'a>(part: String, events: impl IntoIterator<Item = &'a str>) -> Self {
        let mut lines = events.into_iter().flat_map(str::lines).map(split_worker);
        let worker = lines.next().and_then(|(worker, _)| worker);
        let own = lines.filter(|(by, _)| by.is_none() || *by == worker).map(|(_, line)| line);
        // CloudWatch can lose a line's indent, by which a frame is told from a message.
        let indent = |line: &str| match line.starts_with("at ") || line.starts_with("... ") {
            true => format!("\t{line}"),
            false => line.to_owned(),
        };
        let trace: Vec<String> = own.take_while(|line| !ENTRY.is_match(line)).map(indent).collect();
        let trace = Some(trace.join("\n")).filter(|text| !text.trim().is_empty());
        Self { part, worker: worker.map(str::to_owned), trace: trace.map(Trace::new) }
    }
}

fn split_worker(line: &str) -> (Option<&str>, &str) {
    match WORKER.captures(line) {
        Some(prefix) => (prefix.get(1).map(|name| name.as_str()), &line[prefix[0].len()..]),
        None => (None, line),
    }
}
