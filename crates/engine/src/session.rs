//! One connection while it is in use: its clients, and what was last seen through them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use penstock_adapter::{Adapter, Pace};
use penstock_decode::Decoder;
use penstock_kafka::Kafka;
use penstock_model::action::Guard;
use penstock_model::connection::{Connection, Traits};
use penstock_model::diagnosis::{Cause, Diagnosis, RestartHelps};
use penstock_model::offsets::{Lag, StoredOffset};
use penstock_model::redact::Redactor;
use penstock_model::watch::Severity;
use penstock_model::watch::auto_restart::{Attempts, Condition, Policy};
use penstock_model::workload::{Cluster, Config, Health, Part, State, Workload};
use penstock_model::{Code, Problem, Result};
use penstock_store::Secrets;
use tokio::sync::{Notify, OnceCell};

use crate::connections::Vault;
use crate::watch::Watched;
use crate::workloads::Sent;
use crate::{blocking, locked};

/// Repeating a refused login can lock the account, and repeating a keychain prompt is a nuisance.
pub const AFTER_REFUSED_LOGIN: Duration = Duration::from_secs(300);
/// The longest that a system which throttles is left alone.
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
/// A cluster's version changes only in an upgrade.
const CLUSTER_FACTS_LAST: Duration = Duration::from_secs(60);
/// Data this old is stale even though nothing failed, as after the machine slept. It must be longer
/// than any adapter's pace off screen.
const STALE_AFTER: SignedDuration = SignedDuration::from_secs(90);
/// How long after its last use a connection still counts as being on screen.
const VIEWED_FOR: Duration = Duration::from_secs(10);
/// How long news of a change is gathered, on screen and off.
const NEWS_GATHERS: (Duration, Duration) = (Duration::from_millis(300), Duration::from_secs(5));

pub struct Session {
    pub connection: Connection,
    pub kafka: Option<Kafka>,
    /// The servers whose certificates are not checked in full.
    pub unverified: Vec<&'static str>,
    pub sent: Mutex<Sent>,
    vault: Vault,
    adapter: OnceCell<Arc<dyn Adapter>>,
    decoder: OnceCell<Decoder>,
    live: Mutex<Live>,
    woken: Notify,
}

#[derive(Default)]
pub struct Live {
    cluster: Option<(Cluster, Instant)>,
    viewed: Option<Instant>,
    hurried: Option<Instant>,
    pub workloads: BTreeMap<String, Seen>,
    /// When the request for the last whole list left.
    pub listed_at: Option<Timestamp>,
    /// Why the latest attempt to list failed.
    pub problem: Option<Problem>,
    pub next_try: Option<Timestamp>,
    /// The config that this process last offered to the history, by workload.
    pub recorded_configs: HashMap<String, Config>,
    /// What the latest list had to leave out.
    pub gaps: Vec<String>,
    /// By workload: the offsets that were last listed on request, and when.
    pub listings: HashMap<String, (Vec<StoredOffset>, Timestamp)>,
    pub lags: HashMap<String, Lag>,
    pub lag_problem: Option<Problem>,
    pub watched: Watched,
}

#[derive(Clone)]
pub struct Seen {
    pub workload: Arc<Workload>,
    pub health: Health,
    /// The first failure, in a line. It is kept because working it out takes time.
    pub failure: Option<String>,
    pub condition: Condition,
    /// The system's own auto-restart, if it has one.
    pub own_restarts: Option<(Policy, Attempts)>,
    pub asked_at: Timestamp,
}

impl Seen {
    pub fn is_failing(&self) -> bool {
        self.failure.is_some()
            || self.health.concerns.iter().any(|it| it.severity == Severity::Alarm)
    }
}

/// Doubles a wait for each time in a row that a system has throttled.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    pub fn after(&mut self, problem: Option<&Problem>, usual: Duration) -> Duration {
        let is_throttled = problem.is_some_and(|problem| problem.code == Code::Throttled);
        self.0 = if is_throttled { self.0 + 1 } else { 0 };
        usual.saturating_mul(2_u32.saturating_pow(self.0)).min(LONGEST_BACKOFF.max(usual))
    }
}

impl Session {
    pub fn new(connection: Connection, secrets: Arc<Secrets>) -> Self {
        let vault =
            Vault { connection: connection.clone(), typed: Default::default(), store: secrets };
        Self {
            kafka: vault.kafka(),
            unverified: vault.unverified(),
            connection,
            sent: Mutex::default(),
            vault,
            adapter: OnceCell::new(),
            decoder: OnceCell::new(),
            live: Mutex::default(),
            woken: Notify::new(),
        }
    }

    pub fn id(&self) -> &str {
        &self.connection.id
    }

    pub fn traits(&self) -> Traits {
        self.connection.settings.system.traits()
    }

    pub fn live(&self) -> MutexGuard<'_, Live> {
        locked(&self.live)
    }

    pub async fn adapter(&self) -> Result<&dyn Adapter> {
        let create = || {
            let vault = self.vault.clone();
            blocking(move || vault.adapter())
        };
        Ok(self.adapter.get_or_try_init(create).await?.as_ref())
    }

    pub fn kafka(&self) -> Result<&Kafka> {
        self.kafka.as_ref().ok_or_else(|| {
            Problem::new(Code::NoBroker, "This connection names no Kafka broker.")
                .remedy("Add its bootstrap servers to the connection to see lag and records.")
        })
    }

    pub async fn decoder(&self) -> Result<Decoder> {
        let create = || {
            let vault = self.vault.clone();
            blocking(move || Ok(vault.decoder()))
        };
        self.decoder.get_or_try_init(create).await.cloned()
    }

    /// Masks the connection's own secrets.
    pub async fn redactor(&self) -> Result<Redactor> {
        let vault = self.vault.clone();
        blocking(move || Ok(vault.redactor())).await
    }

    pub async fn cluster(&self) -> Result<Cluster> {
        let known = self.live().cluster.clone();
        if let Some((cluster, _)) =
            known.as_ref().filter(|(_, at)| at.elapsed() < CLUSTER_FACTS_LAST)
        {
            return Ok(cluster.clone());
        }
        // While the system is down or will not say, its last known facts still guard the broker's use.
        let cluster = match self.adapter().await?.cluster().await {
            Ok(cluster) if cluster == Cluster::default() => {
                known.map_or(cluster, |(known, _)| known)
            }
            Ok(cluster) => cluster,
            Err(problem) => known.ok_or(problem)?.0,
        };
        self.live().cluster = Some((cluster.clone(), Instant::now()));
        Ok(cluster)
    }

    pub fn check_writable(&self) -> Result<()> {
        Guard { read_only: self.connection.settings.read_only, ..Guard::default() }.check()
    }

    pub fn pace(&self) -> Pace {
        self.adapter.get().map(|adapter| adapter.pace()).unwrap_or_default()
    }

    pub fn has_adapter(&self) -> bool {
        self.adapter.initialized()
    }

    /// Waits between two polls, unless [`Self::wake`] cuts that short.
    pub async fn rest(&self, time: Duration) {
        tokio::time::timeout(time, self.woken.notified()).await.ok();
    }

    /// Returns a moment after the system has told of a change, so that a burst of them is one.
    pub async fn news(&self) {
        match self.adapter.get() {
            Some(adapter) => adapter.changed().await,
            None => std::future::pending().await,
        }
        let wait = if self.live().is_urgent() { NEWS_GATHERS.0 } else { NEWS_GATHERS.1 };
        tokio::time::sleep(wait).await;
    }

    /// For when somebody begins to look, the cluster is back, or the connection has been edited.
    pub fn wake(&self) {
        self.woken.notify_waiters();
    }

    pub fn mark_viewed(&self) {
        let mut live = self.live();
        if !live.is_viewed() {
            self.wake();
        }
        live.viewed = Some(Instant::now());
    }

    /// Has it polled for a moment as often as if it were on screen, so that a notice is up to date.
    pub fn hurry(&self) {
        let mut live = self.live();
        let must_wait =
            |problem: &Problem| problem.code.is_login() || problem.code == Code::Throttled;
        let is_locked_out = live.problem.as_ref().is_some_and(must_wait);
        if !live.is_urgent() && !is_locked_out {
            self.wake();
        }
        live.hurried = Some(Instant::now());
    }
}

impl Live {
    pub fn cluster(&self) -> Cluster {
        self.cluster.as_ref().map(|(cluster, _)| cluster.clone()).unwrap_or_default()
    }

    /// A system that fails the list is not asked anything else until the list works again.
    pub fn check_answering(&self) -> Result<()> {
        self.problem.clone().map_or(Ok(()), Err)
    }

    pub fn is_urgent(&self) -> bool {
        self.is_viewed() || self.hurried.is_some_and(|at| at.elapsed() < VIEWED_FOR)
    }

    fn is_viewed(&self) -> bool {
        self.viewed.is_some_and(|at| at.elapsed() < VIEWED_FOR)
    }

    pub fn is_stale(&self, asked_at: Option<Timestamp>) -> bool {
        self.problem.is_some()
            || asked_at.is_some_and(|at| Timestamp::now().duration_since(at) > STALE_AFTER)
    }

    /// Replaces the list, but keeps whatever was seen more recently than the list was asked for.
    pub fn set_list(
        &mut self,
        adapter: &dyn Adapter,
        workloads: Vec<Workload>,
        asked_at: Timestamp,
    ) {
        for workload in workloads {
            self.set_one(adapter, workload, asked_at);
        }
        self.workloads.retain(|_, seen| seen.asked_at >= asked_at);
        self.listed_at = self.listed_at.max(Some(asked_at));
        (self.problem, self.gaps) = (None, adapter.gaps());
    }

    pub fn set_one(&mut self, adapter: &dyn Adapter, workload: Workload, asked_at: Timestamp) {
        match self.workloads.get_mut(&workload.id) {
            Some(seen) if seen.asked_at > asked_at && seen.asked_at <= Timestamp::now() => {}
            _ if *workload.state() == State::Absent => drop(self.workloads.remove(&workload.id)),
            Some(seen) if *seen.workload == workload => seen.asked_at = asked_at,
            _ => {
                let (health, failure) =
                    (adapter.health(&workload), first_failure(adapter, &workload));
                let condition = Condition::of(&workload, can_restart_help(adapter, &workload));
                let (own_restarts, workload) =
                    (adapter.own_restarts(&workload), Arc::new(workload));
                let seen = Seen { workload, health, failure, condition, own_restarts, asked_at };
                self.workloads.insert(seen.workload.id.clone(), seen);
            }
        }
    }
}

fn can_restart_help(adapter: &dyn Adapter, workload: &Workload) -> bool {
    let mut failed: Vec<_> = workload.failed_parts().collect();
    failed.dedup_by_key(|part| part.trace.clone());
    let mut diagnoses = failed.into_iter().filter_map(|part| adapter.diagnose(workload, part));
    diagnoses.any(|diagnosis| diagnosis.restart_helps == RestartHelps::Yes)
}

fn first_failure(adapter: &dyn Adapter, workload: &Workload) -> Option<String> {
    let part = workload.failed_parts().next()?;
    let headline = headline(workload, part, adapter.diagnose(workload, part).as_ref());
    Some(
        headline
            .unwrap_or_else(|| format!("{} failed, with no trace", adapter.part_label(&part.id))),
    )
}

/// A failure in a line: its diagnosis, or its root cause when that says more.
pub fn headline(workload: &Workload, part: &Part, diagnosis: Option<&Diagnosis>) -> Option<String> {
    match diagnosis {
        Some(diagnosis) if diagnosis.cause != Cause::Unknown => Some(diagnosis.summary.clone()),
        _ => part.trace.as_ref().map(|trace| trace.root_cause(&workload.redactor())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn throttling_doubles_the_wait_up_to_a_limit_and_an_answer_resets_it() {
        let (mut backoff, throttled) = (Backoff::default(), Problem::new(Code::Throttled, "Slow."));
        let mut wait = |problem| backoff.after(problem, Duration::from_secs(10)).as_secs();
        assert_eq!([(); 6].map(|()| wait(Some(&throttled))), [20, 40, 80, 160, 300, 300]);
        assert_eq!([wait(None), wait(Some(&throttled))], [10, 20]);
    }
}
