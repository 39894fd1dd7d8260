//! The list of workloads and the detail of one, built from the cache and the store.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use penstock_model::action::{Action, Availability, Lock};
use penstock_model::diagnosis::Diagnosis;
use penstock_model::offsets::Lag;
use penstock_model::redact::Redactor;
use penstock_model::text::capitalise;
use penstock_model::transfer::Twins;
use penstock_model::watch::Concern;
use penstock_model::watch::lag::Trend;
use penstock_model::watch::progress::Movement;
use penstock_model::workload::{Cluster, ConfigEntry, Fact, Part, State, Status, Workload};
use penstock_model::{Code, Problem, Result};
use serde::Serialize;
use ts_rs::TS;

use super::debezium::{self, DebeziumDetail};
use super::partitions::{PartitionView, partition_views};
use crate::context::Context;
use crate::context::cache::{Cache, CachedWorkload, headline};
use crate::context::session::Session;
use crate::monitor::expiry::Expiry;
use crate::operations::preview::{ActionPreview, availability, fitting_restart, listed_actions};
use crate::reads::stored_state::StoredState;
use crate::reads::{journal, streams, twins, workloads};

#[derive(Debug, Clone, Serialize, TS)]
pub struct Freshness {
    #[ts(type = "string | null")]
    pub updated_at: Option<Timestamp>,
    pub stale: bool,
    pub problem: Option<Problem>,
    #[ts(type = "string | null")]
    pub next_try: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct WorkloadRow {
    pub name: String,
    pub state: String,
    pub status: Status,
    /// Whether any part has failed, or its system has raised an alarm. A paused workload can still have failed parts.
    pub failing: bool,
    pub role: String,
    pub plugin: Option<String>,
    pub parts: usize,
    /// Parts that are running or paused.
    pub parts_up: usize,
    /// How many of those that are up are paused.
    pub parts_paused: usize,
    /// Why its parts are not known. Both counts are then 0.
    pub hidden_parts: Option<String>,
    pub lag: Option<Lag>,
    /// What an operation is waiting for, or what failed, or a remark on the status.
    pub attention: Option<String>,
    /// Settings that a recovery could not put back, and that the config still has.
    #[serde(rename = "left_on")]
    pub unreverted: Option<String>,
    /// Tells of a recovery that another Penstock is running, or has abandoned.
    pub recovery_elsewhere: Option<String>,
    /// The gravest first.
    pub concerns: Vec<Concern>,
    pub trend: Option<Trend>,
    pub movement: Option<Movement>,
    /// The open maintenance window that it is in.
    pub maintenance: Option<String>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct WorkloadList {
    /// Trouble first. Absent until the cluster has answered once.
    pub rows: Option<Vec<WorkloadRow>>,
    pub cluster: Cluster,
    pub workers: usize,
    /// What it had to leave out, each as a sentence.
    pub gaps: Vec<String>,
    pub freshness: Freshness,
    pub lag_problem: Option<Problem>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct PartView {
    pub id: String,
    pub label: String,
    pub state: String,
    pub status: Status,
    pub worker: Option<String>,
    pub headline: Option<String>,
    pub diagnosis: Option<Diagnosis>,
    pub root_cause: Option<String>,
    pub trace: Option<String>,
    /// Where its full log is, as a sentence.
    pub log_place: String,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct WorkloadDetail {
    #[serde(flatten)]
    pub row: WorkloadRow,
    pub note: Option<String>,
    pub facts: Vec<Fact>,
    pub actions: Vec<Availability>,
    pub effects: Vec<ActionPreview>,
    /// The restart that suits it now.
    pub restart: Action,
    pub own: PartView,
    pub tasks: Vec<PartView>,
    /// For a stream.
    pub partitions: Option<Vec<PartitionView>>,
    pub config: Vec<ConfigEntry>,
    /// For a sink that is not reading.
    pub expiry: Option<Expiry>,
    /// For a source: when its offsets last moved, as a sentence.
    pub last_moved: Option<String>,
    pub lag_problem: Option<Problem>,
    pub freshness: Freshness,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub debezium: Option<DebeziumDetail>,
}

impl WorkloadDetail {
    /// The workload itself, then its tasks.
    pub fn parts(&self) -> impl Iterator<Item = &PartView> {
        std::iter::once(&self.own).chain(&self.tasks)
    }
}

/// The name that a workload is listed under, from one that may leave out its namespace.
pub async fn full_name(context: &Context, connection: &str, typed: &str) -> Result<String> {
    match &context.session(connection).await?.adapter().await?.namespaces {
        Some(namespaces) => namespaces.full_name(typed).await,
        None => Ok(typed.to_owned()),
    }
}

/// The list as it is cached, which takes no request to the cluster.
pub async fn workloads(context: &Context, connection: String) -> Result<WorkloadList> {
    let session = context.session(&connection).await?;
    session.mark_viewed();
    let stored = StoredState::read(&session).await?;
    let cache = session.cache();
    let mut rows: Vec<_> =
        cache.workloads.values().map(|cached| row(&session, cached, &stored, &cache)).collect();
    let is_calm = |row: &WorkloadRow| !row.concerns.iter().any(Concern::is_pressing);
    rows.sort_by_key(|row| (!row.failing, is_calm(row), row.status));
    let parts = cache.workloads.values().flat_map(|cached| cached.workload.all_parts());
    let unchecked = cache.dead_letter_problem.as_ref();
    let unchecked =
        unchecked.map(|why| format!("Not all dead letters were checked. {}", why.explained()));
    Ok(WorkloadList {
        rows: cache.listed_at.map(|_| rows),
        cluster: cache.cluster(),
        gaps: [cache.gaps.clone(), session.store.unreadable(), Vec::from_iter(unchecked)].concat(),
        workers: parts.filter_map(|part| part.worker.as_ref()).collect::<BTreeSet<_>>().len(),
        freshness: freshness(&session, &cache, cache.listed_at),
        lag_problem: cache.any_lag_problem(),
    })
}

/// One workload as it is cached. It is fetched only if the cache lacks it.
pub async fn workload(
    context: &Context,
    connection: String,
    name: String,
) -> Result<WorkloadDetail> {
    let session = context.session(&connection).await?;
    session.mark_viewed();
    let cached = workloads::cached(&session, &name).await?;
    let twins = twins::twins_of(&session, &cached.workload).await?;
    let starts_a_twin = twins.is_started_by(&Action::Resume.into(), &cached.workload);
    let mut detail = detail(&session, cached, &StoredState::read(&session).await?, &twins).await?;
    let resume = detail.actions.iter_mut().find(|it| it.action == Action::Resume && it.enabled);
    if starts_a_twin && let Some(resume) = resume {
        *resume =
            Availability::new(Action::Resume, twins::check_were_stopped(context, &twins).await);
    }
    Ok(detail)
}

pub async fn detail(
    session: &Session,
    cached: CachedWorkload,
    stored: &StoredState,
    twins: &Twins,
) -> Result<WorkloadDetail> {
    let name = cached.workload.id.clone();
    let actions = availability(session, &cached, stored.active_operations.get(&name));
    let rules = session.rules();
    let redactor = cached.workload.redactor();
    let view = |part: &Part| part_view(session, &cached, part, &redactor);
    let mut own = view(&cached.workload.own);
    let mut tasks: Vec<PartView> = cached.workload.parts.iter().map(view).collect();
    let parts = std::iter::once(&mut own).chain(&mut tasks);
    let diagnoses = parts.filter_map(|part| part.diagnosis.as_mut()).collect();
    add_notes(session, &cached.workload, diagnoses).await?;
    let config = cached.workload.config.masked();
    let stream = cached.workload.stream();
    let mut facts = rules.facts(&cached.workload);
    if let Some(stream) = stream {
        facts.push(streams::auto_pause_of(session, stream).await?);
    }
    let debezium = debezium::detail(session, &cached, stored, twins).await?;
    let cache = session.cache();
    let row = row(session, &cached, stored, &cache);
    let forecast =
        cache.forecast(&cached).filter(|_| stored.moved_away(&cached).is_none()).cloned();
    Ok(WorkloadDetail {
        expiry: forecast.map(|forecast| Expiry::new(name, forecast, false)),
        last_moved: row.movement.map(|movement| movement.text(stored.now)),
        row,
        note: cached.health.note.clone(),
        facts,
        partitions: stream.map(|stream| partition_views(stream, &actions)),
        actions,
        effects: listed_actions(rules)
            .chain([Action::RestoreSettings])
            .map(|action| ActionPreview::among(twins, session, &action.into(), &cached.workload))
            .collect(),
        restart: fitting_restart(rules, &cached.workload, &cache.cluster()),
        own,
        tasks,
        config,
        lag_problem: cache
            .lag_problem
            .as_ref()
            .or(cache.unproven.get(&cached.workload.id))
            .cloned(),
        freshness: freshness(session, &cache, Some(cached.asked_at)),
        debezium,
    })
}

/// The allowed actions of every workload in the cache, by name.
pub async fn all_actions(
    context: &Context,
    connection: &str,
) -> Result<HashMap<String, Vec<Availability>>> {
    let session = context.session(connection).await?;
    let active_operations = journal::active_operations(&context.store, connection).await?;
    let workloads = session.cache().workloads.clone();
    let mut all = HashMap::new();
    for (name, cached) in workloads {
        let actions = availability(&session, &cached, active_operations.get(&name));
        all.insert(name, actions);
    }
    Ok(all)
}

/// The true value of one config key. This is the only way that a secret leaves the engine.
pub async fn reveal(
    context: &Context,
    connection: String,
    name: String,
    key: String,
) -> Result<String> {
    let session = context.session(&connection).await?;
    let cached = workloads::cached(&session, &name).await?;
    let value = cached.workload.config.get(&key).map(str::to_owned);
    value.ok_or_else(|| Problem::new(Code::NotFound, format!("The config no longer has “{key}”.")))
}

/// Asks the cluster for its whole list, in one request.
pub async fn refresh(context: &Context, connection: String) -> Result<()> {
    let session = context.session(&connection).await?;
    workloads::refresh(&session).await
}

/// Asks the cluster about one workload.
pub async fn refresh_workload(context: &Context, connection: String, name: String) -> Result<()> {
    let session = context.session(&connection).await?;
    workloads::fetch(&session, &name).await?;
    session.announce_workloads();
    Ok(())
}

fn part_view(
    session: &Session,
    cached: &CachedWorkload,
    part: &Part,
    redactor: &Redactor,
) -> PartView {
    let rules = session.rules();
    let diagnosis = rules.diagnose(&cached.workload, part);
    PartView {
        id: part.id.clone(),
        label: rules.part_label(&part.id),
        state: part.state.to_string(),
        status: match Status::of(&part.state) {
            Status::Running if cached.is_stale => Status::Unknown,
            status => status,
        },
        worker: part.worker.clone(),
        headline: headline(&cached.workload, part, diagnosis.as_ref()),
        diagnosis,
        root_cause: part.trace.as_ref().map(|trace| trace.root_cause(redactor)),
        trace: part.trace.as_ref().map(|trace| trace.text(redactor)),
        log_place: rules.log_place(&cached.workload, part),
    }
}

/// Adds what the other workloads, and the config's history, tell of a failure.
async fn add_notes(
    session: &Session,
    workload: &Workload,
    diagnoses: Vec<&mut Diagnosis>,
) -> Result<()> {
    if diagnoses.is_empty() {
        return Ok(());
    }
    let versions = session.store.configs(session.id(), &workload.id).await?;
    let history: Vec<_> = versions.into_iter().map(|it| (it.seen_at, it.values)).collect();
    let cache = session.cache();
    let all: Vec<&Workload> = cache.workloads.values().map(|cached| &*cached.workload).collect();
    for diagnosis in diagnoses {
        diagnosis.note_rivals(workload, &all);
        diagnosis.note_last_change(&history);
    }
    Ok(())
}

fn row(
    session: &Session,
    cached: &CachedWorkload,
    stored: &StoredState,
    cache: &Cache,
) -> WorkloadRow {
    let workload = &cached.workload;
    let active = stored.active_operations.get(&workload.id);
    let series = cache.trends.lag.get(&workload.id);
    let unreverted = stored.unreverted(cached);
    let concerns = stored.concerns(cached, cache);
    let (status, progress) = match active.map(|operation| (operation, operation.workload_lock())) {
        Some((operation, Some(Lock::Running(kind)))) => {
            (kind.status(), operation.progress().map(str::to_owned))
        }
        Some((_, Some(lock))) => (None, Some(lock.refusal().message)),
        _ => (None, None),
    };
    WorkloadRow {
        name: workload.id.clone(),
        state: workload.state().to_string(),
        status: status.unwrap_or(cached.health.status),
        failing: cached.is_failing() || unreverted.is_some(),
        role: workload.role.as_str().to_owned(),
        plugin: workload.plugin.clone(),
        parts: workload.parts.len(),
        parts_paused: workload.parts_in(&State::Paused),
        parts_up: workload.parts_in(&State::Running) + workload.parts_in(&State::Paused),
        hidden_parts: workload.hidden_parts.clone(),
        lag: cache.lags.get(&workload.id).copied(),
        attention: progress
            .or_else(|| concerns.first().map(|concern| concern.text.clone()))
            .or_else(|| cached.health.note.as_deref().map(capitalise)),
        unreverted,
        recovery_elsewhere: stored.recovery_elsewhere(cached),
        concerns,
        trend: series
            .and_then(|series| series.trend(session.connection.settings.commit_interval())),
        movement: cache.trends.progress.sources.get(&workload.id).map(|source| source.movement),
        maintenance: stored.windows.get(&workload.id).cloned(),
    }
}

fn freshness(session: &Session, cache: &Cache, updated_at: Option<Timestamp>) -> Freshness {
    // A request times out before a silent tunnel is known to be down, and so blames its server.
    let tunnel_problem = || session.tunnel()?.state().1;
    Freshness {
        updated_at,
        stale: cache.is_stale(updated_at),
        problem: cache.problem.clone().map(|own| tunnel_problem().unwrap_or(own)),
        next_try: cache.next_try,
    }
}
