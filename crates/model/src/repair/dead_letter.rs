//! Recovery through a dead-letter topic: the sink tolerates errors until its positions have passed
//! the previewed records. Tolerance diverts any record that fails, so the topic is followed.

use serde::{Deserialize, Serialize};

use super::recovery::{Suspect, names};
use super::{Borrowed, Scene, Turn, restart_all, resume_briefly, stop};
use crate::dead_letters::{CONTEXT_HEADERS, TOPIC, topic_of};
use crate::offsets::RecordId;
use crate::operation::{Failure, Letters, Outcome, ReadTo, Wants};
use crate::record::Record;
use crate::text::thousands;
use crate::workload::{Config, State, Workload};
use crate::{Code, Problem, Result};

const MOST_STRAYS: usize = 1000;
const REPLICATION: &str = "errors.deadletterqueue.topic.replication.factor";
/// Room for the context headers, which hold a stack trace.
const HEADER_BYTES: usize = 32 * 1024;
/// A producer's default `max.request.size`.
const PRODUCER_BYTES: usize = 1024 * 1024;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeadLettering {
    pub topic: String,
    /// It starts at the topic's ends: older letters are from earlier attempts.
    read_to: ReadTo,
    begun: bool,
    /// Whether the latest attempt to read the topic worked.
    is_current: bool,
    pub(super) strays: Vec<RecordId>,
}

/// What a dead-letter topic accepts. Connect drops a letter that it refuses, and says nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TopicLimits {
    pub largest: usize,
    pub compacted: bool,
}

impl TopicLimits {
    /// The sink's producer has a limit of its own.
    pub fn largest_record(self, sink: &Config) -> usize {
        let own =
            sink.get("producer.override.max.request.size").and_then(|n| n.trim().parse().ok());
        self.largest.min(own.unwrap_or(PRODUCER_BYTES)).saturating_sub(HEADER_BYTES)
    }

    pub fn check(self, topic: &str, sink: &Config, id: &RecordId, record: &Record) -> Result<()> {
        let largest = self.largest_record(sink);
        let why = if self.compacted && record.key.is_none() {
            "it has no key, and the topic is compacted".to_owned()
        } else if record.size() > largest {
            format!(
                "with its context headers, a record must be under {} bytes",
                thousands(largest as i64)
            )
        } else {
            return Ok(());
        };
        let message = format!("The dead-letter topic “{topic}” would drop {id}: {why}.");
        Err(Problem::new(Code::InvalidState, message)
            .remedy("Use step and skip, or change the topic's settings."))
    }
}

impl DeadLettering {
    pub fn new(topic: String, read_to: ReadTo) -> Self {
        Self { topic, read_to, begun: false, is_current: false, strays: Vec::new() }
    }

    /// The sink's own dead-letter topic, or else one named after it.
    pub fn topic_for(sink: &Workload) -> Result<String> {
        let legal = |c: char| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '-' };
        match topic_of(&sink.config) {
            Some(own) if own.contains("${") => Err(Problem::new(
                Code::Unsupported,
                "Only the worker can tell this sink's dead-letter topic, so it cannot be followed.",
            )
            .remedy("Use step and skip.")),
            Some(own) => Ok(own.to_owned()),
            None => Ok(format!(
                "dead-letters.{}",
                sink.own_name().chars().take(200).map(legal).collect::<String>()
            )),
        }
    }

    pub(super) fn borrows(&self, config: &Config) -> Borrowed {
        let mut wanted = vec![("errors.tolerance", "all"), (CONTEXT_HEADERS, "true")];
        if topic_of(config).is_none() {
            wanted.push((TOPIC, &self.topic));
        }
        // Connect's own default is 3, which a smaller cluster refuses. This takes the broker's.
        if topic_of(config).is_none() && config.get(REPLICATION).is_none() {
            wanted.push((REPLICATION, "-1"));
        }
        Borrowed::new(&wanted, config)
    }

    pub(super) fn wants(&self) -> Wants {
        let letters = Some((self.topic.clone(), self.read_to.clone()));
        Wants { positions: true, letters, ..Wants::default() }
    }

    pub(super) fn take_in(&mut self, letters: Option<&Letters>, suspects: &mut [Suspect]) {
        self.is_current = letters.is_some();
        let Some(letters) = letters else { return };
        self.read_to.extend(&letters.read_to);
        for origin in &letters.origins {
            match suspects.iter_mut().find(|suspect| suspect.id == *origin) {
                Some(suspect) => suspect.taken = true,
                None if self.strays.len() < MOST_STRAYS && !self.strays.contains(origin) => {
                    self.strays.push(origin.clone());
                }
                None => {}
            }
        }
    }

    /// `None` while the sink has yet to commit past a suspect.
    pub(super) fn advance(&mut self, suspects: &[Suspect], scene: &Scene) -> Option<Turn> {
        let sink = &scene.look.workload;
        if !self.is_current {
            return Some(Turn::Blind);
        }
        if !std::mem::replace(&mut self.begun, true) {
            const TITLE: &str = "Running, with the dead-letter topic followed";
            let steps = match scene.can_stop {
                true => [
                    (*sink.state() != State::Stopped).then(|| stop("Stopping the connector")),
                    scene.borrowed.setting(),
                    Some(resume_briefly(TITLE)),
                ],
                false => [scene.borrowed.setting(), Some(restart_all(sink, TITLE)), None],
            };
            return Some(Turn::Do(steps.into_iter().flatten().collect()));
        }
        if let Some(failure) = self.stray_failure() {
            return Some(Turn::Failed(failure));
        }
        if let Some(part) = sink.failed_parts().next() {
            let error = part.trace.as_ref().map(|trace| trace.root_cause(&sink.redactor()));
            let message = format!(
                "The sink failed although it tolerated errors. {}",
                error.unwrap_or_default()
            );
            let advice = "Tolerance covers converters and transforms, not the sink itself. If a record did this, use step and skip.";
            return Some(Turn::Failed(Failure::new(
                Outcome::Unchanged,
                "NotTolerated",
                message,
                advice,
            )));
        }
        suspects.iter().all(|suspect| suspect.passed).then_some(Turn::Done)
    }

    /// Letters can arrive up to the moment that tolerance ends.
    pub(super) fn review(&self, suspects: &[Suspect], failure: Option<Failure>) -> Option<Failure> {
        let missing: Vec<_> =
            suspects.iter().filter(|s| s.passed && !s.taken).map(|s| &s.id).collect();
        let unproven = |message| {
            let advice =
                "Another record that failed could have been dropped unseen. Read the worker's log.";
            Some(Failure::new(Outcome::Partial, "DeadLetterMissing", message, advice))
        };
        match (self.stray_failure().or(failure), self.is_current) {
            (Some(failure), _) => Some(failure),
            (None, false) => unproven(format!("The end of “{}” could not be read.", self.topic)),
            (None, true) if missing.is_empty() => None,
            (None, true) => unproven(format!(
                "The sink passed {} with no letter in “{}”: either it took the record, or the write failed.",
                names(missing),
                self.topic
            )),
        }
    }

    fn stray_failure(&self) -> Option<Failure> {
        let message =
            format!("Tolerance also diverted {}, which nobody previewed.", names(&self.strays));
        let advice = format!(
            "What was diverted is in the topic “{}”. The Dead letters tab says why it failed.",
            self.topic
        );
        (!self.strays.is_empty())
            .then(|| Failure::new(Outcome::Partial, "UnpreviewedDeadLetter", message, advice))
    }
}
