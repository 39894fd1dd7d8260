//! Recover. The promise: only the previewed records are set aside, each is saved to a file first,
//! and every other record is delivered. Where that cannot be kept, it stops and says why.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::skipping::Skipping;
use super::{Borrowed, DeadLettering, Scene, Turn, stop, titled};
use crate::offsets::{Offset, RecordId, StoredOffset, TopicPartition};
use crate::operation::{Failure, Look, Outcome, Request, Wants};
use crate::text::{count, join, thousands};
use crate::workload::{Config, State, Workload};
use crate::{Code, Problem, Result};

/// How many records one run sets aside.
pub const MOST_RECORDS: usize = 1000;
/// Several commit intervals of a default worker.
const PATIENCE_SECONDS: u32 = 300;

/// When most of what waits is bad, the converter is wrong, not the records.
pub fn check_share(bad: usize, waiting: i64) -> Result<()> {
    const FEWEST_TO_JUDGE: i64 = 20;
    if waiting >= FEWEST_TO_JUDGE && bad as i64 > waiting / 2 {
        let (bad, waiting) = (thousands(bad as i64), thousands(waiting));
        let message = format!(
            "{bad} of {waiting} waiting records are bad, so the converter is wrong, not the records."
        );
        return Err(Problem::new(Code::InvalidState, message).remedy(
            "Set the connector's key.converter or value.converter to match what the topic holds.",
        ));
    }
    if bad > MOST_RECORDS {
        let message =
            format!("One recovery sets aside at most {} records.", thousands(MOST_RECORDS as i64));
        return Err(Problem::new(Code::InvalidState, message).remedy(
            "Fix the producer or the converter, or give the sink a dead-letter topic of its own.",
        ));
    }
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Waiting,
    SetAside,
    /// The sink's position passed it with no help.
    Passed,
}

/// A previewed record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspect {
    pub id: RecordId,
    /// The lowest position from which it is the next record. Compaction and transaction markers
    /// leave offsets that hold none.
    pub next_from: Offset,
    /// Whether we skipped it, or read it back from the dead-letter topic.
    pub(super) taken: bool,
    /// Whether the committed position has been seen beyond it.
    pub(super) passed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Skip(Skipping),
    DeadLetter(DeadLettering),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recovery {
    /// In order of partition and offset.
    pub suspects: Vec<Suspect>,
    /// The file that holds them.
    pub saved_to: Option<String>,
    pub method: Method,
    /// The log start of each partition on which the sink has committed nothing. A consumer may be set
    /// to begin at the end of such a partition, so these become its positions first.
    unset: Vec<StoredOffset>,
    /// How long the sink may make no progress.
    patience_seconds: u32,
    /// How many offsets lay between the positions and the last suspects, and since when.
    progress: Option<(i64, Timestamp)>,
}

impl Suspect {
    pub fn new(id: RecordId, next_from: i64) -> Self {
        Self { id, next_from: Offset(next_from), taken: false, passed: false }
    }

    pub fn fate(&self) -> Fate {
        match (self.passed, self.taken) {
            (false, _) => Fate::Waiting,
            (true, true) => Fate::SetAside,
            (true, false) => Fate::Passed,
        }
    }
}

impl Method {
    pub fn skip() -> Self {
        Self::Skip(Skipping::default())
    }

    pub fn borrows(&self, config: &Config) -> Borrowed {
        match self {
            Self::Skip(_) => Skipping::borrows(config),
            Self::DeadLetter(dead) => dead.borrows(config),
        }
    }
}

impl Recovery {
    pub fn new(
        mut suspects: Vec<Suspect>,
        saved_to: Option<String>,
        method: Method,
        patience_seconds: Option<u32>,
    ) -> Self {
        suspects.sort_by(|a, b| a.id.cmp(&b.id));
        let patience_seconds = patience_seconds.unwrap_or(PATIENCE_SECONDS);
        Self { suspects, saved_to, method, unset: Vec::new(), patience_seconds, progress: None }
    }

    #[must_use]
    pub fn starting_at(self, unset: Vec<StoredOffset>) -> Self {
        Self { unset, ..self }
    }

    /// After a failure that no previewed record explains: the records, one of which did it.
    pub fn candidates(&self) -> &[RecordId] {
        match &self.method {
            Method::Skip(skipping) => &skipping.candidates,
            Method::DeadLetter(_) => &[],
        }
    }

    /// Records that went to the dead-letter topic with no preview.
    pub fn strays(&self) -> &[RecordId] {
        match &self.method {
            Method::Skip(_) => &[],
            Method::DeadLetter(dead) => &dead.strays,
        }
    }

    pub(super) fn wants(&self) -> Wants {
        let wants = match &self.method {
            Method::Skip(skipping) => skipping.wants(),
            Method::DeadLetter(dead) => dead.wants(),
        };
        Wants { offsets: wants.offsets || !self.unset.is_empty(), ..wants }
    }

    pub(super) fn take_in(&mut self, look: &Look, may_tolerate: bool) {
        if let Some(positions) = &look.positions {
            for suspect in &mut self.suspects {
                suspect.passed |=
                    positions.get(&suspect.id.at).is_some_and(|at| *at > suspect.id.offset.0);
            }
        }
        if let (Method::DeadLetter(dead), true) = (&mut self.method, may_tolerate) {
            dead.take_in(look.letters.as_ref(), &mut self.suspects);
        }
    }

    pub(super) fn is_through(&self) -> bool {
        !self.suspects.is_empty() && self.suspects.iter().all(|suspect| suspect.passed)
    }

    pub(super) fn has_set_aside(&self) -> bool {
        !self.strays().is_empty() || self.with_fate(Fate::SetAside).next().is_some()
    }

    pub(super) fn advance(&mut self, scene: &Scene) -> Turn {
        if let Some(turn) = self.set_positions(scene.look) {
            return turn;
        }
        let turn = match &mut self.method {
            Method::Skip(skipping) => skipping.advance(&mut self.suspects, scene),
            Method::DeadLetter(dead) => dead.advance(&self.suspects, scene),
        };
        turn.unwrap_or_else(|| self.await_progress(scene))
    }

    fn set_positions(&mut self, look: &Look) -> Option<Turn> {
        if self.unset.is_empty() {
            return None;
        }
        if *look.workload.state() != State::Stopped {
            return Some(Turn::Do(vec![stop("Stopping the connector")]));
        }
        let Some(stored) = &look.offsets else { return Some(Turn::Blind) };
        let find = StoredOffset::finder(stored);
        let offsets: Vec<_> =
            self.unset.drain(..).filter(|start| find(start).is_cleared()).collect();
        let title = format!(
            "Fixing the position at the log start on {}",
            count(offsets.len(), "partition")
        );
        (!offsets.is_empty())
            .then(|| Turn::Do(vec![titled(Request::SetOffsets { offsets }, title)]))
    }

    /// The sink runs, and some suspects are still ahead of it.
    fn await_progress(&mut self, Scene { look, now, .. }: &Scene) -> Turn {
        let Some(positions) = &look.positions else { return Turn::Blind };
        let ahead = self.offsets_ahead(positions);
        let since = self.progress.filter(|(was, _)| *was == ahead).map_or(*now, |(_, since)| since);
        self.progress = Some((ahead, since));
        if now.duration_since(since) >= SignedDuration::from_secs(self.patience_seconds.into()) {
            let message = format!(
                "The sink's position has not moved for {} s, and has not passed {}.",
                self.patience_seconds,
                self.names(Fate::Waiting)
            );
            let advice = "A sink that buffers commits only when it flushes. Retry with a longer timeout, or once more records have arrived.";
            return Turn::Failed(Failure::new(Outcome::Unchanged, "NoProgress", message, advice));
        }
        let left = count(self.with_fate(Fate::Waiting).count(), "record");
        Turn::Wait(match self.method {
            Method::Skip(_) => format!("Delivering one record at a time; {left} to reach"),
            Method::DeadLetter(_) => format!("Waiting for the sink to commit past {left}"),
        })
    }

    fn offsets_ahead(&self, positions: &BTreeMap<TopicPartition, i64>) -> i64 {
        let ahead = |id: &RecordId| id.offset.0 - positions.get(&id.at).copied().unwrap_or(0);
        self.with_fate(Fate::Waiting).map(ahead).fold(0, i64::saturating_add)
    }

    /// Once, when the sink fails on yet another record after the previewed ones.
    pub(super) fn go_on_to_pin_down(&mut self, sink: &Workload) -> bool {
        match &mut self.method {
            Method::Skip(skipping) => !self.suspects.is_empty() && skipping.go_on_to_pin_down(sink),
            Method::DeadLetter(_) => false,
        }
    }

    /// The last word, once the sink has its own settings again.
    pub(super) fn review(&self, failure: Option<Failure>) -> Option<Failure> {
        match &self.method {
            Method::Skip(_) => failure,
            Method::DeadLetter(dead) => dead.review(&self.suspects, failure),
        }
    }

    pub(super) fn summary(&self) -> String {
        let Some(file) = &self.saved_to else { return "No record was set aside.".to_owned() };
        let (aside, all) = (self.with_fate(Fate::SetAside).count(), self.suspects.len());
        let mut text = match aside == all {
            true => format!("{} set aside, and saved in {file}.", count(all, "record")),
            false => {
                format!("{aside} of {} set aside. All are saved in {file}.", count(all, "record"))
            }
        };
        if matches!(self.method, Method::Skip(_)) && self.with_fate(Fate::Passed).next().is_some() {
            text += &format!(" The sink took {} after all.", self.names(Fate::Passed));
        }
        text
    }

    fn with_fate(&self, fate: Fate) -> impl Iterator<Item = &RecordId> {
        self.suspects
            .iter()
            .filter(move |suspect| suspect.fate() == fate)
            .map(|suspect| &suspect.id)
    }

    fn names(&self, fate: Fate) -> String {
        names(self.with_fate(fate))
    }
}

pub(super) fn names<'a>(records: impl IntoIterator<Item = &'a RecordId>) -> String {
    join(&records.into_iter().map(ToString::to_string).collect::<Vec<_>>())
}
