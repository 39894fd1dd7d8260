//! Collects a report. Whatever cannot be read is listed as a gap, and the rest is still collected.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt as _, stream};
use jiff::{SignedDuration, Timestamp};
use penstock_model::capabilities::WorkloadKind;
use penstock_model::configs::Plugin;
use penstock_model::flow::Flow;
use penstock_model::offsets::{Offset, Offsets, RecordId, SinkOffsets};
use penstock_model::record::RecordLine;
use penstock_model::redact::Redactor;
use penstock_model::text::{clip, utc};
use penstock_model::watch::expiry::first_unread;
use penstock_model::watch::lag::Point;
use penstock_model::workload::Workload;
use penstock_model::{Code, Problem, Result, connect};
use serde::Deserialize;
use ts_rs::TS;

use super::contents::{
    ConfigChange, ConnectionSummary, Evidence, Failure, Gap, PartLine, PastOperation, Report,
    Section, Versions,
};
use crate::context::session::Session;
use crate::context::tasks::{AT_ONCE, blocking};
use crate::context::{Context, clock};
use crate::features::workloads::views::{self, PartView, WorkloadDetail};
use crate::features::{bad_records, configs, pipelines};
use crate::monitor::{lag_history, measuring, progress, restarts};
use crate::operations::history::{self, HistoryFilter};
use crate::reads::broker::broker_of;
use crate::reads::stored_state::StoredState;
use crate::reads::{offsets, twins, workloads};

const OPERATIONS_EACH: u32 = 20;
const CONFIG_CHANGES_EACH: usize = 5;
const RECORDS_EACH: usize = 10;
const LONGEST_PAYLOAD: usize = 4096;
const LAG_HISTORY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, Deserialize, TS)]
pub struct ReportRequest {
    pub connection: String,
    /// All, if none is named.
    pub workloads: Vec<String>,
    pub payloads: bool,
}

/// What is read once, and used by every section.
struct Common<'a> {
    session: &'a Session,
    stored: StoredState,
    payloads: bool,
    plugins: Vec<Plugin>,
    lag_since: Timestamp,
    lag: HashMap<String, Vec<Point>>,
    /// A broker that is down is found out once, not once for each sink.
    broker_problem: Option<Problem>,
}

/// The gaps in one workload's section.
struct Gaps<'a> {
    name: &'a str,
    workload: &'a Workload,
    list: Vec<Gap>,
}

impl Gaps<'_> {
    fn add(&mut self, what: &str, problem: Problem) {
        let why = self.workload.redactor().problem(problem).message;
        self.list.push(Gap { workload: Some(self.name.to_owned()), what: what.into(), why });
    }

    /// Returns the value, or notes why it is missing.
    fn or_note<T>(&mut self, what: &'static str, result: Result<T>) -> Option<T> {
        result.map_err(|problem| self.add(what, problem)).ok()
    }
}

pub async fn gather(
    context: &Context,
    session: &Session,
    request: &ReportRequest,
) -> Result<Report> {
    let mut not_collected = Vec::new();
    let plugins = refresh_and_list_plugins(context, session, &mut not_collected).await?;
    measuring::refresh_lag(context, session.id()).await?;
    let list = views::workloads(context, session.id().to_owned()).await?;
    for why in list.gaps {
        not_collected.push(Gap { workload: None, what: "The list".into(), why });
    }
    let broker_problem = list.lag_problem.filter(|problem| problem.code == Code::BrokerUnreachable);
    let mut names = match &request.workloads[..] {
        [] => match list.rows {
            Some(rows) => rows.into_iter().map(|row| row.name).collect(),
            None => session.cache().workloads.keys().cloned().collect(),
        },
        names => names.to_vec(),
    };
    let mut distinct = HashSet::new();
    names.retain(|name| distinct.insert(name.clone()));

    let lag_since = clock::now() - LAG_HISTORY;
    let only = match &names[..] {
        [only] => Some(only.as_str()),
        _ => None,
    };
    let lag = context.store.lag_history(session.id(), only, lag_since).await?;
    let payloads = request.payloads;
    let stored = StoredState::read(session).await?;
    let common = Common { session, stored, payloads, plugins, lag_since, lag, broker_problem };
    let section = async |name: String| (section(context, &common, name.clone()).await, name);
    let mut sections = stream::iter(names).map(section).buffered(AT_ONCE);
    let mut workloads = Vec::new();
    while let Some(collected) = sections.next().await {
        match collected {
            (Ok((section, gaps)), _) => {
                workloads.push(section);
                not_collected.extend(gaps);
            }
            // The workload was listed, and has been deleted since.
            (Err(problem), name)
                if problem.code == Code::NotFound && request.workloads.is_empty() =>
            {
                not_collected.push(Gap {
                    workload: Some(name),
                    what: "The section".into(),
                    why: problem.message,
                });
            }
            (Err(problem), _) => return Err(problem),
        }
    }
    workloads.sort_by_key(|section| !section.failing);
    let settings = &session.connection.settings;
    Ok(Report {
        made_at: clock::now(),
        connection: ConnectionSummary {
            name: settings.name.clone(),
            environment: settings.environment,
            system: session.descriptor.product,
            address: settings.system.address(),
            kafka_cluster_id: list.cluster.kafka_cluster_id,
            capabilities: session.capabilities(),
        },
        versions: Versions { penstock: env!("CARGO_PKG_VERSION"), system: list.cluster.version },
        includes_payloads: request.payloads,
        not_collected,
        workloads,
    })
}

/// If the cluster does not answer, the report goes on with what is known of its workloads.
async fn refresh_and_list_plugins(
    context: &Context,
    session: &Session,
    gaps: &mut Vec<Gap>,
) -> Result<Vec<Plugin>> {
    let mut miss = |what: &str, why| gaps.push(Gap { workload: None, what: what.into(), why });
    let refreshed = workloads::refresh(session).await;
    let plugins = match refreshed {
        Ok(()) => configs::plugins(context, session.id().to_owned()).await,
        Err(problem) => {
            let listed_at = session.cache().listed_at;
            let instead = match listed_at {
                Some(listed_at) => format!("States are as of {}.", utc(listed_at)),
                None if recall_workloads(session).await? => {
                    "Configs and operations are as they were last stored.".to_owned()
                }
                None => return Err(problem),
            };
            miss("Current states", format!("{} {instead}", problem.message));
            Err(problem)
        }
    };
    Ok(plugins.unwrap_or_else(|problem| {
        if session.capabilities().validates_configs {
            miss("Plugin versions", problem.message);
        }
        Vec::new()
    }))
}

/// Fills the cache from the store with the connectors that were last listed, each in an unknown
/// state. Returns whether there are any.
async fn recall_workloads(session: &Session) -> Result<bool> {
    if !session.capabilities().validates_configs {
        return Ok(false);
    }
    let rules = session.rules();
    let names = session.store.last_listed(session.id()).await?;
    for name in &names {
        let latest = session.store.configs(session.id(), name).await?.into_iter().next();
        let config = latest.into_iter().flat_map(|version| version.values).collect();
        session.cache().set_one(rules, connect::from_config_only(name, config), clock::now());
    }
    Ok(!names.is_empty())
}

async fn section(
    context: &Context,
    common: &Common<'_>,
    name: String,
) -> Result<(Section, Vec<Gap>)> {
    let session = common.session;
    // A list reads only the newest of a system's own operations in full.
    let reads_more =
        session.capabilities().keeps_operations && session.cache().check_answering().is_ok();
    let unread = if reads_more { workloads::fetch(session, &name).await.err() } else { None };
    let workload = workloads::cached(session, &name).await?.workload;
    let mut gaps = Gaps { name: &name, workload: &workload, list: Vec::new() };
    if let Some(why) = unread {
        gaps.add("Earlier operations", why);
    }
    let mut offsets = None;
    let mut flow = None;
    match session.kind() {
        WorkloadKind::Connector => {
            offsets = gaps.or_note("Offsets", masked_offsets(common, &workload).await)
        }
        WorkloadKind::Pipeline => flow = graph(context, session, &mut gaps).await,
        WorkloadKind::Stream => {}
    }
    let cached = workloads::cached(session, &name).await?;
    let auto_restart = restarts::auto_restart_of(session, &cached, &common.stored);
    let twins = twins::twins_of(session, &cached.workload).await?;
    let detail = views::detail(session, cached, &common.stored, &twins).await?;
    let failures = failures(&detail);
    let mut records = Vec::new();
    match &offsets {
        Some(Offsets::Sink(SinkOffsets { broker_problem: Some(why), .. })) => {
            gaps.add("Lag and records", why.clone());
        }
        Some(Offsets::Sink(sink)) if !failures.is_empty() => {
            let waiting = sink.partitions.iter().filter_map(first_unread);
            let waiting =
                waiting.map(|(at, offset)| RecordId { at, offset: Offset(offset) }).collect();
            let found = evidence(context, common, &workload, &failures, waiting).await;
            records = gaps.or_note("Records", found).unwrap_or_default();
        }
        _ => {}
    }
    let points = common.lag.get(&name).cloned().unwrap_or_default();
    let lag =
        lag_history::lag_history_from(context, session, name.clone(), common.lag_since, points)
            .await?;
    let config_changes = config_changes(context, session, &name).await?;
    let is_its_class = |plugin: &&Plugin| plugin.is_used_by(&workload.config);
    let plugin = common.plugins.iter().find(is_its_class);
    let section = Section {
        parts: detail.parts().map(part_line).collect(),
        operations: past_operations(context, session, &name, &failures).await?,
        auto_restart,
        plugin_version: plugin.and_then(|plugin| plugin.version.clone()),
        name: detail.row.name,
        state: detail.row.state,
        status: detail.row.status,
        failing: detail.row.failing,
        role: detail.row.role,
        plugin: detail.row.plugin,
        lag: detail.row.lag,
        concerns: detail.row.concerns,
        maintenance: detail.row.maintenance,
        note: detail.note,
        facts: detail.facts,
        failures,
        records,
        offsets,
        flow,
        partitions: workload.stream().map(|stream| stream.partitions.clone()),
        last_moved: detail.last_moved,
        expiry: detail.expiry,
        lag_history: lag.points,
        lag_outlook: lag.outlook,
        marks: lag.marks,
        config: detail.config,
        config_changes,
    };
    Ok((section, gaps.list))
}

fn part_line(part: &PartView) -> PartLine {
    PartLine {
        id: part.id.clone(),
        label: part.label.clone(),
        state: part.state.clone(),
        status: part.status,
        worker: part.worker.clone(),
    }
}

async fn graph(context: &Context, session: &Session, gaps: &mut Gaps<'_>) -> Option<Flow> {
    let flow = pipelines::flow(context, session.id().to_owned(), gaps.name.to_owned()).await;
    let flow = gaps.or_note("The graph", flow)?;
    if let Some(why) = flow.gap.clone() {
        gaps.add("Backlog, rates or errors", Problem::new(Code::Unreachable, why));
    }
    Some(flow)
}

async fn config_changes(
    context: &Context,
    session: &Session,
    name: &str,
) -> Result<Vec<ConfigChange>> {
    let versions =
        configs::config_history(context, session.id().to_owned(), name.to_owned()).await?;
    let changes =
        versions.into_iter().filter(|version| version.number > 1).take(CONFIG_CHANGES_EACH).map(
            |version| ConfigChange {
                seen_at: version.seen_at,
                written_by: version.written_by,
                changes: version.changes,
            },
        );
    Ok(changes.collect())
}

async fn masked_offsets(common: &Common<'_>, workload: &Workload) -> Result<Offsets> {
    let mut offsets =
        offsets::offsets_unless(common.session, &workload.id, common.broker_problem.clone())
            .await?;
    if let Offsets::Source(source) = &mut offsets {
        if !source.offsets.is_empty() {
            progress::see_source(common.session, workload, &source.offsets).await?;
        }
        // Some sources name their partitions by URL, login and all.
        let redactor = workload.redactor();
        for stored in &mut source.offsets {
            stored.partition = redactor.text(&stored.partition);
            stored.offset = redactor.text(&stored.offset);
        }
    }
    Ok(offsets)
}

/// The first bad records, or if none is found and payloads are wanted, the first that wait.
async fn evidence(
    context: &Context,
    common: &Common<'_>,
    sink: &Workload,
    failures: &[Failure],
    waiting: Vec<RecordId>,
) -> Result<Vec<Evidence>> {
    let mut found: Vec<(RecordId, Option<String>)> = Vec::new();
    let blames_a_record = failures
        .iter()
        .flat_map(|failure| &failure.diagnosis)
        .any(|diagnosis| diagnosis.about_a_record);
    if blames_a_record {
        let connection = common.session.id().to_owned();
        let batch =
            bad_records::find_bad_records(context, connection, sink.id.clone(), None).await?;
        found.extend(batch.records.into_iter().map(|bad| (bad.id, Some(bad.reason))));
    }
    if found.is_empty() && common.payloads {
        found.extend(waiting.into_iter().map(|id| (id, None)));
    }
    let redactor = sink.redactor();
    let mut all = Vec::new();
    for (id, reason) in found.into_iter().take(RECORDS_EACH) {
        let mut evidence =
            Evidence { id, bad: reason.is_some(), reason: None, key: None, value: None };
        if common.payloads
            && let Some(record) =
                broker_of(common.session, sink).await?.record(&evidence.id).await?
        {
            let at = evidence.id.at.clone();
            let decoder = common.session.decoder().await?.of_topic(&at.topic);
            let line = blocking(move || Ok(RecordLine::new(at, &record, &decoder))).await?;
            evidence.reason = shown(reason, &redactor);
            evidence.key = shown(line.key, &redactor);
            evidence.value = shown(line.value, &redactor);
        }
        all.push(evidence);
    }
    Ok(all)
}

async fn past_operations(
    context: &Context,
    session: &Session,
    name: &str,
    failures: &[Failure],
) -> Result<Vec<PastOperation>> {
    let filter = HistoryFilter {
        connection: Some(session.id().to_owned()),
        workload: Some(name.to_owned()),
        older_than: None,
        limit: Some(OPERATIONS_EACH),
    };
    let mut known: HashSet<String> = failures.iter().map(|failure| failure.trace.clone()).collect();
    let mut operations = Vec::new();
    for view in history::operations(context, filter).await? {
        let mut traces = context.store.kept_traces(&view.id).await?;
        traces.retain(|kept| known.insert(kept.trace.clone()));
        operations.push(PastOperation { view, traces });
    }
    Ok(operations)
}

/// The text is masked before it is cut, so that no fragment of a secret is left.
fn shown(text: Option<String>, redactor: &Redactor) -> Option<String> {
    text.map(|text| clip(&redactor.text(&text), LONGEST_PAYLOAD))
}

fn failures(detail: &WorkloadDetail) -> Vec<Failure> {
    let mut failures: Vec<Failure> = Vec::new();
    for part in detail.parts() {
        let (Some(root_cause), Some(trace)) = (&part.root_cause, &part.trace) else { continue };
        match failures.iter_mut().find(|failure| failure.root_cause == *root_cause) {
            Some(failure) => failure.parts.push(part.label.clone()),
            None => failures.push(Failure {
                parts: vec![part.label.clone()],
                diagnosis: part.diagnosis.clone(),
                root_cause: root_cause.clone(),
                trace: trace.clone(),
            }),
        }
    }
    failures
}
