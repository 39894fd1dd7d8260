//! Puts a connector together from what MSK Connect, CloudWatch and its logs each tell.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Connector, Incident, Record};
use crate::connect::{self, CLASS, CONNECTOR};
use crate::operation::Kind;
use crate::trace::Trace;
use crate::workload::{Config, Part, Particulars, State, Workload};

/// Far more than a connector can have.
const MOST_TASKS: usize = 1000;
const UNNUMBERED: &str = "unnumbered-";

/// A connector as MSK Connect describes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    pub name: String,
    pub state: State,
    /// Why it is in that state.
    pub reason: Option<Trace>,
    pub config: Config,
    pub connector: Connector,
    /// Newest first, and read before the rest. `None` if they may not be read.
    pub records: Option<Vec<Record>>,
}

/// CloudWatch's task counts, for the minute that begins at `at`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    pub at: Timestamp,
    pub running: usize,
    pub paused: usize,
    pub errored: usize,
}

pub fn part_label(id: &str) -> String {
    if id.starts_with(UNNUMBERED) { "A task".to_owned() } else { connect::part_label(id) }
}

impl Reading {
    /// When its tasks last started afresh. Nothing counted or logged before then is about them.
    pub fn tasks_since(&self) -> Option<Timestamp> {
        let restarts = self.records.iter().flatten();
        let restart = restarts.filter(|it| matches!(it.kind(), Kind::Restart | Kind::Update));
        restart.map(|record| record.started_at).max().max(self.connector.created_at)
    }

    /// The counts, if they are about the tasks that it has now, and otherwise why not.
    pub fn current(&self, counts: Result<Counts, String>) -> Result<Counts, String> {
        if !matches!(self.state, State::Running | State::Paused | State::Pausing | State::Resuming)
        {
            return Err(format!("the connector is {}", self.state));
        }
        let counts = counts?;
        let is_later = |record: &&Record| {
            matches!(record.kind(), Kind::Restart | Kind::Update) && !is_before(record, counts.at)
        };
        let is_new = self.connector.created_at > Some(counts.at);
        match is_new || self.records.iter().flatten().any(|record| is_later(&record)) {
            true => Err("CloudWatch has not counted them since they started".to_owned()),
            false => Ok(counts),
        }
    }

    /// `incidents` are the newest of each part, newest first.
    pub fn assemble(self, counts: Result<Counts, String>, incidents: &[Incident]) -> Workload {
        let counts = self.current(counts);
        let logged = incidents.iter().find(|incident| incident.part == CONNECTOR);
        let has_failed = self.state == State::Failed;
        let own = Part {
            id: CONNECTOR.to_owned(),
            state: self.state.clone(),
            worker: logged.filter(|_| has_failed).and_then(|incident| incident.worker.clone()),
            trace: logged
                .and_then(|incident| incident.trace.clone())
                .or(self.reason.clone())
                .filter(|_| has_failed),
        };
        let mut workload = Workload {
            id: self.name.clone(),
            role: connect::guess_role(&self.config),
            plugin: self.config.get(CLASS).map(connect::plugin_name),
            own,
            parts: counts.as_ref().map(|counts| self.tasks(counts, incidents)).unwrap_or_default(),
            hidden_parts: counts.err(),
            config: self.config,
            operations: None,
            particulars: Particulars::Msk(Arc::new(self.connector)),
        };
        workload.operations = self.records.map(|records| {
            let each = records.iter().enumerate();
            each.map(|(index, record)| record.interpret(&workload, index == 0)).collect()
        });
        workload
    }

    fn tasks(&self, counts: &Counts, incidents: &[Incident]) -> Vec<Part> {
        let logged = incidents.iter().filter(|incident| incident.part != CONNECTOR);
        let mut tasks: Vec<Part> = logged
            .take(counts.errored)
            .cloned()
            .map(|Incident { part, worker, trace }| Part {
                id: part,
                state: State::Failed,
                worker,
                trace,
            })
            .collect();
        tasks.sort_by_key(|task| task.id.parse::<u32>().ok());
        // Counts from before a pause or a resume still tell how many tasks have not failed.
        // After one that failed, nothing says that they followed the connector.
        let is_settled = self.records.as_ref().is_some_and(|records| {
            records.first().is_some_and(|latest| latest.state.ends_with("_FAILED"))
                || records.iter().all(|record| is_before(record, counts.at))
        });
        let (running, paused) = match self.state {
            _ if is_settled => (counts.running, counts.paused),
            State::Running | State::Pausing => (counts.running.max(counts.paused), 0),
            _ => (0, counts.running.max(counts.paused)),
        };
        let rest = [
            (State::Failed, counts.errored - tasks.len()),
            (State::Running, running),
            (State::Paused, paused),
        ];
        let states =
            rest.into_iter().flat_map(|(state, n)| std::iter::repeat_n(state, n.min(MOST_TASKS)));
        tasks.extend(states.zip(1..).map(|(state, n)| Part {
            id: format!("{UNNUMBERED}{n}"),
            state,
            worker: None,
            trace: None,
        }));
        tasks
    }
}

fn is_before(record: &Record, at: Timestamp) -> bool {
    record.has_ended() && record.ended_at.unwrap_or(record.started_at) <= at
}
