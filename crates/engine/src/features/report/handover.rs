//! Gathers a hand-over: what the next person on call needs to know of a shift.
//!
//! These types are also its JSON format, so their fields are public: add, never rename.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use penstock_model::alerts::{Acknowledgement, Advice, Ending};
use penstock_model::offsets::Start;
use penstock_model::operation::{Kind, Observation, Operation, Origin, PartObservation};
use penstock_model::text::length_of_time;
use penstock_model::trace::Trace;
use penstock_model::transfer::Outcome;
use penstock_model::undelivered::State as RecordState;
use penstock_model::watch::{ConcernKind, Severity};
use penstock_model::workload::{Part, State, Workload};
use penstock_model::{Problem, Result};
use serde::Serialize;

use super::contents::Gap;
use crate::context::clock;
use crate::context::session::Session;
use crate::monitor::measuring::measure_lag;
use crate::reads::stored_state::StoredState;
use crate::reads::transfers::connection_names;
use crate::reads::undelivered::{account_of, own_topic};
use crate::reads::workloads;

#[derive(Debug, Clone, Serialize)]
pub struct Handover {
    pub made_at: Timestamp,
    pub since: Timestamp,
    pub connections: Vec<Shift>,
    pub not_collected: Vec<Gap>,
}

/// One connection's part.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Shift {
    pub connection: String,
    pub broke: Vec<Breakage>,
    pub done: Vec<Deed>,
    pub not_running: Vec<NotRunning>,
    pub undelivered: Vec<Undelivered>,
    pub notes: Vec<Acknowledgement>,
    #[serde(skip)]
    gaps: Vec<Gap>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Breakage {
    pub workload: Option<String>,
    pub kind: ConcernKind,
    pub severity: Severity,
    pub summary: String,
    /// Absent if no Penstock was watching when it began.
    pub began_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub ending: Option<Ending>,
    /// Whether its concern is there now.
    pub is_current: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Deed {
    pub workload: String,
    pub title: String,
    /// Absent for a move or a restore.
    pub origin: Option<Origin>,
    pub at: Timestamp,
    pub has_ended: bool,
    pub was_cancelled: bool,
    pub error: Option<String>,
    /// What a recovery, a replay or a change of offsets came to.
    pub result: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct NotRunning {
    pub workload: String,
    pub state: String,
    /// Its maintenance window or its move, if one explains it.
    pub why: Option<String>,
}

/// Each count is of records that are neither replayed nor dismissed, from any time.
#[derive(Debug, Clone, Serialize)]
pub struct Undelivered {
    pub workload: String,
    pub set_aside: usize,
    pub dead_letters: usize,
}

pub(super) async fn gather(sessions: &[Arc<Session>], since: &str) -> Result<Handover> {
    let made_at = clock::now();
    let since = time_of(since, made_at)?;
    let shifts = join_all(sessions.iter().map(|session| Shift::of(session, since))).await;
    let connections: Vec<Shift> = shifts.into_iter().collect::<Result<_>>()?;
    let not_collected = connections.iter().flat_map(|shift| shift.gaps.clone()).collect();
    Ok(Handover { made_at, since, connections, not_collected })
}

fn time_of(typed: &str, now: Timestamp) -> Result<Timestamp> {
    match (length_of_time(typed), Start::parse(typed, now, &TimeZone::system())) {
        (_, Ok(Start::Time(at))) if at <= now => Ok(at),
        (Ok(length), Err(_)) => Ok(now - length),
        _ => Err(Problem::invalid(format!("“{typed}” is not a time in the past."))
            .remedy("Write it like 8h, 2d ago, 22:00 or 2026-03-01T14:00:00Z.")),
    }
}

impl Shift {
    async fn of(session: &Session, since: Timestamp) -> Result<Self> {
        let mut shift = Self { connection: session.name().to_owned(), ..Self::default() };
        let is_answering = match workloads::refresh(session).await {
            Ok(()) => true,
            Err(problem) => {
                shift.add_gap(None, "The states", &problem);
                false
            }
        };
        shift.notes = session.store.acknowledgements(session.id(), since).await?;
        shift.add_troubles(session, since).await?;
        let operations = session.store.operations_since(session.id(), since).await?;
        shift.add_failures_met(session, &operations).await?;
        shift.add_deeds(session, since, operations).await?;
        if is_answering {
            measure_lag(session).await;
            shift.add_states(session, &StoredState::read(session).await?);
            shift.add_undelivered(session).await?;
        }
        Ok(shift)
    }

    fn add_gap(&mut self, workload: Option<&str>, what: &str, problem: &Problem) {
        let what = format!("{what} on {}", self.connection);
        self.gaps.push(Gap {
            workload: workload.map(str::to_owned),
            what,
            why: problem.message.clone(),
        });
    }

    async fn add_troubles(&mut self, session: &Session, since: Timestamp) -> Result<()> {
        for trouble in session.store.troubles_since(session.id(), since).await? {
            let (ending, ended_at) = trouble.ended.unzip();
            if ended_at.is_none_or(|at| at >= since) {
                self.broke.push(Breakage {
                    workload: trouble.workload,
                    kind: trouble.kind,
                    severity: trouble.severity,
                    summary: trouble.advice.summary,
                    began_at: Some(trouble.began_at),
                    ended_at,
                    ending,
                    is_current: false,
                });
            }
        }
        Ok(())
    }

    /// A command that repairs a failure has seen it, though nothing was watching.
    async fn add_failures_met(
        &mut self,
        session: &Session,
        operations: &[Operation],
    ) -> Result<()> {
        for operation in operations {
            let Some(part) = operation.before.as_ref().and_then(failed_part) else { continue };
            let is_it = |known: &Breakage| {
                known.kind == ConcernKind::Failed
                    && known.workload.as_ref() == Some(&operation.workload)
                    && known.ended_at.is_none_or(|at| at >= operation.started_at)
            };
            let index = match self.broke.iter().position(is_it) {
                Some(index) => index,
                None => {
                    self.broke.push(failure_met(session, operation, part).await?);
                    self.broke.len() - 1
                }
            };
            let has_repaired = operation.failure.is_none()
                && operation.after.as_ref().is_some_and(|after| {
                    after.own.state == State::Running && failed_part(after).is_none()
                });
            let known = &mut self.broke[index];
            if has_repaired && known.ending.is_none() {
                known.ended_at = operation.ended_at;
                known.ending = Some(Ending::Recovered);
            }
        }
        Ok(())
    }

    async fn add_deeds(
        &mut self,
        session: &Session,
        since: Timestamp,
        operations: Vec<Operation>,
    ) -> Result<()> {
        let names = connection_names(session).await?;
        let mut of_transfers = HashSet::new();
        for stored in session.store.transfers(session.id()).await? {
            let transfer = stored.transfer;
            of_transfers.extend(transfer.attempts.iter().map(|attempt| attempt.operation.clone()));
            let name_of = |connection| names.get(connection).map_or("", String::as_str);
            let (workload, title) = match &transfer.from {
                None => (&transfer.to.workload, "Restore".to_owned()),
                Some(from) if from.connection != session.id() => {
                    (&transfer.to.workload, format!("Move from {}", name_of(&from.connection)))
                }
                Some(from) if transfer.to.connection == from.connection => {
                    (&from.workload, format!("Rename to {}", transfer.to.workload))
                }
                Some(from) => {
                    (&from.workload, format!("Move to {}", name_of(&transfer.to.connection)))
                }
            };
            if transfer.ended_at.is_none_or(|at| at >= since) {
                self.done.push(Deed {
                    workload: workload.clone(),
                    title,
                    origin: None,
                    at: transfer.started_at,
                    has_ended: transfer.ended_at.is_some(),
                    was_cancelled: stored.cancel_requested
                        && transfer.outcome == Some(Outcome::PutBack),
                    error: transfer.failure.clone(),
                    result: None,
                });
            }
        }
        let others = operations
            .into_iter()
            .filter(|it| it.kind != Kind::ListOffsets && !of_transfers.contains(&it.id));
        let mut in_change_sets: HashMap<(String, String), usize> = HashMap::new();
        for operation in others {
            let member = operation.change_set.map(|set| (set.id, operation.workload.clone()));
            let earlier = member.and_then(|member| in_change_sets.insert(member, self.done.len()));
            // A second operation in one change set is the rollback of its canary.
            if let Some(canary) =
                earlier.filter(|_| operation.ended_at.is_some() && operation.failure.is_none())
            {
                self.done[canary].error =
                    Some("It did not stay up, and was rolled back.".to_owned());
                continue;
            }
            self.done.push(Deed {
                workload: operation.workload,
                title: operation.title,
                origin: Some(operation.origin),
                at: operation.started_at,
                has_ended: operation.ended_at.is_some(),
                was_cancelled: false,
                error: operation.failure.map(|failure| failure.error_info.message),
                result: operation.procedure.and(operation.note),
            });
        }
        self.done.sort_by_key(|deed| deed.at);
        Ok(())
    }

    fn add_states(&mut self, session: &Session, stored: &StoredState) {
        let cache = session.cache();
        for (name, cached) in &cache.workloads {
            for concern in stored
                .concerns(cached, &cache)
                .into_iter()
                .filter(|it| it.severity > Severity::Note)
            {
                let is_it = |known: &&mut Breakage| {
                    known.ended_at.is_none()
                        && known.kind == concern.kind
                        && known.workload.as_ref() == Some(name)
                };
                match self.broke.iter_mut().find(is_it) {
                    Some(known) => known.is_current = true,
                    None => self.broke.push(Breakage {
                        workload: Some(name.clone()),
                        kind: concern.kind,
                        severity: concern.severity,
                        summary: cached.advice_on(&concern).summary,
                        began_at: None,
                        ended_at: None,
                        ending: None,
                        is_current: true,
                    }),
                }
            }
            let state = cached.workload.chosen_state();
            if state != State::Running {
                let window = stored
                    .windows
                    .get(name)
                    .map(|window| format!("In the maintenance window “{window}”"));
                let why = window.or_else(|| Some(stored.moved_away(cached)?.text.clone()));
                self.not_running.push(NotRunning {
                    workload: name.clone(),
                    state: state.to_string(),
                    why,
                });
            }
        }
    }

    async fn add_undelivered(&mut self, session: &Session) -> Result<()> {
        let recovered: BTreeSet<String> =
            session.store.recovered_sinks(session.id()).await?.into_iter().collect();
        for sink in workloads::all_cached(session) {
            if own_topic(&sink.config).is_none() && !recovered.contains(&sink.id) {
                continue;
            }
            let records = match account_of(session, &sink).await {
                Ok(account) => account.book.records,
                Err(problem) => {
                    self.add_gap(Some(&sink.id), "Undelivered records", &problem);
                    continue;
                }
            };
            let waiting = || records.iter().filter(|record| record.state == RecordState::Waiting);
            let dead_letters =
                waiting().filter(|record| record.latest().letter().is_some()).count();
            let set_aside = waiting().count() - dead_letters;
            if set_aside + dead_letters > 0 {
                self.undelivered.push(Undelivered {
                    workload: sink.id.clone(),
                    set_aside,
                    dead_letters,
                });
            }
        }
        Ok(())
    }
}

fn failed_part(observation: &Observation) -> Option<&PartObservation> {
    observation.all_parts().find(|part| part.state == State::Failed)
}

async fn failure_met(
    session: &Session,
    operation: &Operation,
    part: &PartObservation,
) -> Result<Breakage> {
    let mut kept = session.store.kept_traces(&operation.id).await?.into_iter();
    let trace = kept.find(|kept| kept.part == part.id).map(|kept| Trace::new(kept.trace));
    let part = Part { id: part.id.clone(), state: State::Failed, worker: None, trace };
    let rules = session.rules();
    let cached = session.cache().workloads.get(&operation.workload).map(|it| it.workload.clone());
    // The trace of a workload that has been deleted since is diagnosed without its config.
    let workload = cached.unwrap_or_else(|| Workload::absent(&operation.workload).into());
    let diagnosis = rules.diagnose(&workload, &part);
    let label = rules.part_label(&part.id);
    Ok(Breakage {
        workload: Some(operation.workload.clone()),
        kind: ConcernKind::Failed,
        severity: Severity::Alarm,
        summary: Advice::on_failure(&label, part.trace.as_ref(), diagnosis.as_ref()).summary,
        began_at: None,
        ended_at: None,
        ending: None,
        is_current: false,
    })
}
