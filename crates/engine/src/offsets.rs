//! Offsets and lag. Sinks are read from the broker, with the system's own record as a fallback.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use penstock_adapter::KeepsOffsets;
use penstock_kafka::{Kafka, Layout, Member, Positions};
use penstock_model::action::Action;
use penstock_model::msk;
use penstock_model::offsets::{
    Bounds, Lag, Offsets, PartitionOffsets, SinkOffsets, SourceOffsets, StoredOffset, Subscription,
    Topics,
};
use penstock_model::text::utc;
use penstock_model::workload::{Cluster, Role, State, Workload};
use penstock_model::{Code, Problem, Result};

use crate::session::Session;
use crate::{Change, Engine};

/// The system is only a second source of positions, and must not hold up the first.
const FALLBACK_PATIENCE: Duration = Duration::from_secs(3);
/// A preview and its confirmation share one listing.
const LISTING_LASTS: SignedDuration = SignedDuration::from_secs(30);

impl Engine {
    pub async fn offsets(&self, connection: String, name: String) -> Result<Offsets> {
        let offsets = self.offsets_unless(&*self.session(&connection)?, &name, None).await?;
        // The workload's total lag was renewed with them.
        self.announce(Change::Workloads { connection });
        Ok(offsets)
    }

    /// For the window, which then finds them in [`Self::offsets`].
    pub async fn list_offsets(&self, connection: String, name: String) -> Result<()> {
        self.session(&connection)?.live().listings.remove(&name);
        self.current_offsets(&connection, &name).await.map(drop)
    }

    /// What the system has now. Where listing takes a write, that is an operation.
    pub(crate) async fn current_offsets(
        &self,
        connection: &str,
        name: &str,
    ) -> Result<Vec<StoredOffset>> {
        let session = self.session(connection)?;
        if !session.traits().lists_offsets_on_request {
            return stored_offsets(&session, name).await;
        }
        let recent = || {
            let (offsets, at) = session.live().listings.get(name).cloned()?;
            (Timestamp::now().duration_since(at) < LISTING_LASTS).then_some(offsets)
        };
        if recent().is_none() {
            self.carry_out(connection, name, Action::ListOffsets.into()).await?;
        }
        recent().ok_or_else(|| Problem::new(Code::Busy, "Another operation came between."))
    }

    /// Leaves the broker alone if the caller already knows what is wrong with it.
    pub(crate) async fn offsets_unless(
        &self,
        session: &Session,
        name: &str,
        broker_problem: Option<Problem>,
    ) -> Result<Offsets> {
        let workload = self.known(session, name).await?.workload;
        let Some(subscription) = session.adapter().await?.subscription(&workload) else {
            return source_offsets(session, name).await.map(Offsets::Source);
        };
        let read = match broker_problem {
            Some(problem) => Err(problem),
            None => from_broker(session, &workload, &subscription).await,
        };
        let offsets = match read {
            Ok(offsets) => offsets,
            Err(problem) => from_system(session, name, &subscription, problem).await?,
        };
        let mut live = session.live();
        match Lag::total(&offsets.partitions) {
            Some(lag) => live.lags.insert(name.to_owned(), lag),
            None => live.lags.remove(name),
        };
        Ok(Offsets::Sink(offsets))
    }

    /// A sink's offsets with the broker's figures, or why it has none.
    pub(crate) async fn sink_offsets(&self, session: &Session, name: &str) -> Result<SinkOffsets> {
        match self.offsets_unless(session, name, None).await? {
            Offsets::Sink(SinkOffsets { broker_problem: Some(problem), .. }) => Err(problem),
            Offsets::Sink(offsets) => Ok(offsets),
            Offsets::Source(_) => Err(not_a_sink(name)),
        }
    }

    /// The connection's broker, with just the records that this sink is given.
    pub(crate) async fn kafka_for(&self, session: &Session, name: &str) -> Result<Kafka> {
        let sink = self.known(session, name).await?.workload;
        let subscription =
            session.adapter().await?.subscription(&sink).ok_or_else(|| not_a_sink(name))?;
        Ok(session.kafka()?.as_seen_by(&subscription))
    }

    /// Measures the lag of every sink that has been seen. Without a broker, lag is unknown.
    pub async fn refresh_lag(&self, connection: &str) -> Result<()> {
        self.refresh_session_lag(&*self.session(connection)?).await;
        Ok(())
    }

    /// Measures whether one workload is moving: a sink by its group, a source by its offsets.
    pub async fn refresh_progress(&self, connection: &str, name: &str) -> Result<()> {
        let session = self.session(connection)?;
        match self.known(&session, name).await?.workload.role {
            Role::Source => drop(
                tokio::time::timeout(FALLBACK_PATIENCE, self.look_at_source(&session, name)).await,
            ),
            _ => self.refresh_session_lag(&session).await,
        }
        Ok(())
    }

    pub(crate) async fn refresh_session_lag(&self, session: &Session) {
        if session.traits().has_flows {
            return self.refresh_backlogs(session).await;
        } else if session.kafka.is_none() {
            return;
        }
        let surveyed = survey(session, &Self::all_known(session)).await;
        let (sinks, problem) = surveyed.unwrap_or_else(|problem| (Vec::new(), Some(problem)));
        let lags = sinks.iter().filter_map(|sink| Some((sink.workload.id.clone(), sink.lag?)));
        let is_blind = sinks.is_empty() && problem.is_some();
        {
            let mut live = session.live();
            (live.lags, live.lag_problem) = (lags.collect(), problem);
        }
        let changed = || self.announce(Change::Workloads { connection: session.id().to_owned() });
        changed();
        // While the broker is out of reach, the last signs and deadlines stand.
        if !is_blind {
            let taken = self.take_vitals(session, &sinks).await;
            taken.unwrap_or_else(|problem| tracing::warn!("progress was not recorded: {problem}"));
            changed();
        }
    }
}

/// A sink with the broker's figures.
pub(crate) struct Surveyed {
    pub workload: Arc<Workload>,
    pub subscription: Subscription,
    /// Without those whose start only the sink knows: it has no position, and starts at the end.
    pub rows: Vec<PartitionOffsets>,
    pub lag: Option<Lag>,
}

/// The sinks among these workloads that the broker tells of, and the first reason why it does not
/// tell of another.
pub(crate) async fn survey(
    session: &Session,
    workloads: &[Arc<Workload>],
) -> Result<(Vec<Surveyed>, Option<Problem>)> {
    let adapter = session.adapter().await?;
    let mut sinks: Vec<_> =
        workloads.iter().filter_map(|sink| Some((sink, adapter.subscription(sink)?))).collect();
    if sinks.is_empty() {
        return Ok(Default::default());
    }
    let only = if let [(_, only)] = &sinks[..] { named_topics(only) } else { None };
    let (kafka, layout) = broker(session, only).await?;
    sinks.retain(|(_, subscription)| check_reads_here(subscription, &layout).is_ok());
    let subscriptions: Vec<_> = sinks.iter().map(|(_, subscription)| subscription).collect();
    let surveys = kafka.survey(&layout, &subscriptions).await?;
    let problem = surveys.iter().find_map(|survey| survey.as_ref().err().cloned());
    let surveyed =
        sinks.into_iter().zip(surveys).filter_map(|((workload, subscription), survey)| {
            let mut rows = survey.ok()?.partitions;
            let lag = Lag::total(&rows);
            rows.retain(|row| row.position.is_some() || !subscription.from_latest);
            Some(Surveyed { workload: Arc::clone(workload), subscription, rows, lag })
        });
    Ok((surveyed.collect(), problem))
}

/// The connection's broker, provided that it belongs to the same Kafka cluster as the system.
pub(crate) async fn broker(
    session: &Session,
    topics: Option<Vec<String>>,
) -> Result<(&Kafka, Layout)> {
    let kafka = session.kafka()?;
    let (layout, cluster) = tokio::join!(kafka.layout(topics), session.cluster());
    let layout = layout?;
    check_same_cluster(&cluster?, &layout)?;
    Ok((kafka, layout))
}

pub(crate) fn check_same_cluster(cluster: &Cluster, layout: &Layout) -> Result<()> {
    match (&cluster.kafka_cluster_id, &layout.cluster_id) {
        (Some(used), Some(named)) if used != named => Err(Problem::new(
            Code::OtherCluster,
            format!(
                "The workers use Kafka cluster {used}, but the bootstrap servers belong to {named}."
            ),
        )
        .remedy("Set this connection's bootstrap servers to the workers' own bootstrap.servers.")),
        _ => Ok(()),
    }
}

/// A sink that names its own brokers may read another cluster, where a group of the same name
/// would be somebody else's.
pub(crate) fn check_reads_here(subscription: &Subscription, layout: &Layout) -> Result<()> {
    let Some((setting, brokers)) = &subscription.brokers else {
        let here = layout.advertised.iter().chain(&layout.bootstrap).map(String::as_str);
        return match &subscription.worker_brokers {
            Some(theirs) if msk::are_different_clusters(theirs, here) => Err(Problem::new(
                Code::OtherCluster,
                "This sink reads another Kafka cluster than the connection's bootstrap servers.",
            )
            .remedy("Give each Kafka cluster a connection of its own.")),
            _ => Ok(()),
        };
    };
    let is_known = |broker: &str| {
        let address = broker.trim().rsplit("://").next().unwrap_or_default();
        layout
            .advertised
            .iter()
            .chain(&layout.bootstrap)
            .any(|known| known.eq_ignore_ascii_case(address))
    };
    if brokers.split(',').any(is_known) {
        return Ok(());
    }
    Err(Problem::new(
        Code::OtherCluster,
        format!("This sink sets {setting} to brokers that this connection does not know."),
    ))
}

/// Positions as the system reports them. It knows the real group, even one set only on the worker.
pub(crate) async fn system_positions(session: &Session, name: &str) -> Result<Positions> {
    session.live().check_answering()?;
    let answer = tokio::time::timeout(FALLBACK_PATIENCE, stored_offsets(session, name)).await;
    let stored =
        answer.map_err(|_| Problem::new(Code::Timeout, "The worker did not answer in time."))??;
    Ok(stored.iter().filter_map(StoredOffset::as_position).collect())
}

/// A sink's positions from the broker, or from the system if its group seems unused.
pub(crate) async fn group_positions(session: &Session, sink: &Workload) -> Result<Positions> {
    let groups = session.adapter().await?.subscription(sink).map(|subscription| subscription.group);
    let positions =
        session.kafka()?.positions(groups.into_iter().collect()).await?.pop().transpose()?;
    match positions.filter(|positions| !positions.is_empty()) {
        Some(positions) => Ok(positions),
        None => Ok(system_positions(session, &sink.id).await.unwrap_or_default()),
    }
}

pub(crate) async fn stored_offsets(session: &Session, name: &str) -> Result<Vec<StoredOffset>> {
    keeper(session).await?.stored_offsets(name, &session.cluster().await?).await
}

/// For an operation, since it may write.
pub(crate) async fn request_offsets(
    session: &Session,
    workload: &Workload,
) -> Result<Vec<StoredOffset>> {
    let offsets =
        keeper(session).await?.request_offsets(workload, &session.cluster().await?).await?;
    if session.traits().lists_offsets_on_request {
        session.live().listings.insert(workload.id.clone(), (offsets.clone(), Timestamp::now()));
    }
    Ok(offsets)
}

async fn keeper(session: &Session) -> Result<&dyn KeepsOffsets> {
    let unsupported = || Problem::new(Code::Unsupported, "This system does not report offsets.");
    session.adapter().await?.offsets().ok_or_else(unsupported)
}

/// The offsets that were last listed on request, with a note of when.
fn listing(session: &Session, name: &str) -> Option<(Vec<StoredOffset>, String)> {
    let (offsets, at) = session.live().listings.get(name).cloned()?;
    let what = if offsets.is_empty() { "Nothing was committed" } else { "Listed" };
    Some((offsets, format!("{what} at {}.", utc(at))))
}

pub(crate) fn not_a_sink(name: &str) -> Problem {
    Problem::new(Code::Unsupported, format!("“{name}” is not a sink, so no records wait for it."))
}

fn named_topics(subscription: &Subscription) -> Option<Vec<String>> {
    match &subscription.topics {
        Topics::Named(names) => Some(names.clone()),
        Topics::Pattern(_) | Topics::Hidden => None,
    }
}

async fn from_broker(
    session: &Session,
    sink: &Workload,
    subscription: &Subscription,
) -> Result<SinkOffsets> {
    let (kafka, layout) = broker(session, named_topics(subscription)).await?;
    check_reads_here(subscription, &layout)?;
    let subscriptions = [subscription];
    let (surveys, members) = tokio::join!(
        kafka.survey(&layout, &subscriptions),
        kafka.members(vec![subscription.group.clone()])
    );
    let members = members.and_then(|mut groups| groups.pop().unwrap_or(Ok(Vec::new())));
    let survey = surveys?.pop().ok_or_else(|| Problem::internal("a survey is missing"))??;
    let (mut partitions, mut notes) = (survey.partitions, survey.notes);

    let group_is_unused = members.as_ref().is_ok_and(Vec::is_empty)
        && partitions.iter().all(|row| row.position.is_none());
    if group_is_unused
        && let Ok(positions) = system_positions(session, &sink.id).await
        && partitions.iter().any(|row| positions.contains_key(&row.at))
    {
        for row in &mut partitions {
            let bounds =
                row.start.zip(row.end).map(|(start, end)| Bounds { start: start.0, end: end.0 });
            *row = PartitionOffsets::new(row.at.clone(), positions.get(&row.at).copied(), bounds);
        }
        notes.push(format!(
            "The group “{}” is unused, so these positions come from Connect. The workers probably set consumer.group.id.",
            subscription.group
        ));
    } else {
        match members {
            Ok(members) => {
                notes.extend(assign_tasks(&mut partitions, &members, subscription, sink));
                notes.extend(absent_tasks(&members, subscription, sink));
            }
            Err(problem) => notes.push(format!("Tasks are unknown. {}", problem.explained())),
        }
    }
    Ok(SinkOffsets { group: subscription.group.clone(), partitions, notes, broker_problem: None })
}

/// Fills in each row's task, and returns the likely reason if none could be.
fn assign_tasks(
    rows: &mut [PartitionOffsets],
    members: &[Member],
    subscription: &Subscription,
    sink: &Workload,
) -> Option<String> {
    let tasks: HashMap<_, _> = members
        .iter()
        .flat_map(|member| {
            member.partitions.iter().map(|at| (at, subscription.task_of(&member.client_id)))
        })
        .collect();
    for row in &mut *rows {
        row.task = tasks.get(&row.at).copied().flatten();
    }
    if rows.is_empty() || rows.iter().any(|row| row.task.is_some()) {
        return None;
    }
    let reason = if !tasks.is_empty() {
        return Some("The group's members have client ids that do not name a task.".to_owned());
    } else if !members.is_empty() {
        "the group is rebalancing"
    } else if *sink.state() == State::Stopped {
        "the connector is stopped"
    } else if sink.hidden_parts.is_some() {
        "they may have failed, or may be starting"
    } else if sink.parts.is_empty() {
        "the connector has no tasks"
    } else if sink.parts_in(&State::Failed) == sink.parts.len() {
        "failed tasks leave the group"
    } else if *sink.state() == State::Paused {
        "tasks that start paused join the group only when resumed"
    } else {
        "the tasks are probably starting, or their worker is down"
    };
    Some(format!("No task holds a partition: {reason}."))
}

fn absent_tasks(members: &[Member], subscription: &Subscription, sink: &Workload) -> Vec<String> {
    let ids: Vec<&str> = members.iter().map(|member| member.client_id.as_str()).collect();
    let note = |task: String| {
        format!(
            "Task {task} says RUNNING but is not in the group. Unless it has just started, it is probably not running."
        )
    };
    subscription.absent_tasks(&ids, sink).into_iter().map(note).collect()
}

async fn from_system(
    session: &Session,
    name: &str,
    subscription: &Subscription,
    why: Problem,
) -> Result<SinkOffsets> {
    let (positions, listed) = match listing(session, name) {
        Some((offsets, note)) => {
            (Ok(offsets.iter().filter_map(StoredOffset::as_position).collect()), Some(note))
        }
        None => (system_positions(session, name).await, None),
    };
    let (mut partitions, note) = match positions {
        Ok(positions) if positions.is_empty() => (Vec::new(), "Nothing committed yet.".to_owned()),
        Ok(positions) => (
            positions
                .into_iter()
                .map(|(at, position)| PartitionOffsets::new(at, Some(position), None))
                .collect(),
            "These positions come from Connect. End and lag need the broker.".to_owned(),
        ),
        Err(problem) if why.code == Code::NoBroker && problem.code != Code::Unsupported => {
            return Err(problem);
        }
        Err(problem) => return Err(why.detail(problem.message)),
    };
    partitions.sort_by(|a, b| a.at.cmp(&b.at));
    Ok(SinkOffsets {
        group: subscription.group.clone(),
        partitions,
        notes: [note].into_iter().chain(listed).collect(),
        broker_problem: Some(why),
    })
}

async fn source_offsets(session: &Session, name: &str) -> Result<SourceOffsets> {
    if let Some((offsets, note)) = listing(session, name) {
        return Ok(SourceOffsets { offsets, notes: vec![note] });
    }
    session.live().check_answering()?;
    let explained = |note: String| Ok(SourceOffsets { offsets: Vec::new(), notes: vec![note] });
    match stored_offsets(session, name).await {
        Ok(offsets) if offsets.is_empty() => explained("Nothing committed yet.".into()),
        Ok(offsets) => Ok(SourceOffsets { offsets, notes: Vec::new() }),
        Err(problem) if problem.code == Code::Unsupported => explained(problem.message),
        Err(problem) => Err(problem),
    }
}
