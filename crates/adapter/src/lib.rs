//! What Penstock asks of every system that it operates.
//!
//! An adapter reads workloads, sends requests, and applies its system's rules. It must never know
//! about the journal, the window or other connections, and it never decides whether to write: the
//! engine's gate does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use async_trait::async_trait;
use jiff::Timestamp;
use penstock_model::Result;
use penstock_model::action::{Action, Effect, Order};
use penstock_model::configs::{Plugin, Setting};
use penstock_model::converters::Checks;
use penstock_model::diagnosis::Diagnosis;
use penstock_model::flow::{Flow, Review, Revision};
use penstock_model::kubernetes::Manifest;
use penstock_model::log_levels::Levels;
use penstock_model::logs::{LogPage, LogQuery};
use penstock_model::offsets::{Span, StoredOffset, Subscription};
use penstock_model::operation::{Delivery, Judgement, Observation, Plan, Request, Step};
use penstock_model::record::Record;
use penstock_model::redact::Redactor;
use penstock_model::stream::Stream;
use penstock_model::watch::auto_restart::{Attempts, Policy};
use penstock_model::workload::{Cluster, Config, Fact, Health, Part, Workload};

/// How often a system may be asked.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub list_on_screen: Duration,
    pub list_off_screen: Duration,
    /// Between an operation's looks. They begin at the first, and slow to the second.
    pub looks: (Duration, Duration),
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            list_on_screen: Duration::from_secs(3),
            list_off_screen: Duration::from_secs(20),
            // A task can restart and fail again within 50 ms.
            looks: (Duration::from_millis(15), Duration::from_millis(200)),
        }
    }
}

#[async_trait]
pub trait Adapter: Send + Sync {
    fn pace(&self) -> Pace {
        Pace::default()
    }

    /// What the system says about itself. Facts that it withholds are left empty.
    async fn cluster(&self) -> Result<Cluster>;

    async fn workloads(&self) -> Result<Vec<Workload>>;

    /// What the latest list had to leave out, each as a sentence.
    fn gaps(&self) -> Vec<String> {
        Vec::new()
    }

    /// Returns once the list is known to have changed, where the system tells of that.
    async fn changed(&self) {
        std::future::pending().await
    }

    /// The id that a name stands for, where people may leave a part of it out.
    async fn full_name(&self, typed: &str) -> Result<String> {
        Ok(typed.to_owned())
    }

    async fn workload(&self, id: &str) -> Result<Workload>;

    /// Reads a known workload's states again, as cheaply as the system allows.
    async fn states(&self, known: &Workload) -> Result<Workload> {
        self.workload(&known.id).await
    }

    /// The config that each part was started with, where the system tells.
    async fn part_configs(&self, _id: &str) -> Result<Vec<Config>> {
        Ok(Vec::new())
    }

    /// `workload` has just been read.
    async fn send(&self, workload: &Workload, request: &Request, cluster: &Cluster) -> Delivery;

    /// Has a system that reports only now and then look at the workload again. It may write.
    async fn nudge(&self, _workload: &Workload) -> Result<()> {
        Ok(())
    }

    fn health(&self, workload: &Workload) -> Health;

    /// Whether the system has stopped renewing the workload's states, though it still answers.
    fn is_stale(&self, _workload: &Workload) -> bool {
        false
    }

    fn facts(&self, _workload: &Workload) -> Vec<Fact> {
        Vec::new()
    }

    /// Where the part's full log is, as a sentence.
    fn log_place(&self, workload: &Workload, part: &Part) -> String;

    /// Why the part failed, if it left anything to go by.
    fn diagnose(&self, workload: &Workload, part: &Part) -> Option<Diagnosis>;

    /// What people call the part with this id, such as "Task 2".
    fn part_label(&self, id: &str) -> String;

    /// Those that it has beyond [`Action::ALL`].
    fn further_actions(&self) -> &'static [Action] {
        &[]
    }

    /// Whether the workload's state allows the action, and if not, why.
    fn check(&self, action: Action, workload: &Workload, cluster: &Cluster) -> Result<()>;

    fn effect(&self, action: Action, workload: &Workload) -> Effect;

    fn plan(&self, order: &Order, workload: &Workload, cluster: &Cluster) -> Result<Plan>;

    fn judge(&self, step: &Step, before: &Observation, now: &Workload) -> Judgement;

    /// The system's own auto-restart, which takes the place of Penstock's.
    fn own_restarts(&self, _workload: &Workload) -> Option<(Policy, Attempts)> {
        None
    }

    /// How the workload reads from Kafka, if it does so as a consumer group.
    fn subscription(&self, _workload: &Workload) -> Option<Subscription> {
        None
    }

    /// What the workload's converters demand of the records that it reads.
    fn record_checks(&self, _workload: &Workload, _has_registry: bool) -> Option<Checks> {
        None
    }

    fn offsets(&self) -> Option<&dyn KeepsOffsets> {
        None
    }

    fn configs(&self) -> Option<&dyn ChecksConfigs> {
        None
    }

    fn log_levels(&self) -> Option<&dyn KeepsLogLevels> {
        None
    }

    fn logs(&self) -> Option<&dyn KeepsLogs> {
        None
    }

    fn billed_reads(&self) -> Option<&dyn BillsReads> {
        None
    }

    fn flows(&self) -> Option<&dyn HasFlows> {
        None
    }

    fn records(&self) -> Option<&dyn KeepsRecords> {
        None
    }
}

#[async_trait]
pub trait KeepsLogLevels: Send + Sync {
    async fn levels(&self) -> Result<Levels>;

    /// Returns whether it reached every worker.
    async fn set_level(&self, logger: &str, level: &str) -> Result<bool>;
}

/// A system that keeps what its workloads log.
#[async_trait]
pub trait KeepsLogs: Send + Sync {
    /// A page can have fewer entries than were asked for, or none, and not be the last.
    async fn log(
        &self,
        workload: &Workload,
        query: &LogQuery,
        redactor: &Redactor,
    ) -> Result<LogPage>;
}

/// A system that charges for what it is asked.
#[async_trait]
pub trait BillsReads: Send + Sync {
    /// The list for when nobody looks. It finds failures, and says what it leaves out.
    async fn workloads_for_alarms(&self) -> Result<Vec<Workload>>;
}

/// A system whose workloads are made from plugins, each of which defines its own settings.
#[async_trait]
pub trait ChecksConfigs: Send + Sync {
    async fn plugins(&self) -> Result<Vec<Plugin>>;

    /// It writes nothing, but a plugin may connect to whatever the config names.
    async fn validate(&self, config: &Config) -> Result<Vec<Setting>>;

    /// The settings that a plugin declares to be secret. It is an error only if no answer came.
    async fn secret_settings(&self, class: &str) -> Result<Vec<String>>;
}

/// A system that can report its workloads' offsets itself, with no help from a broker.
#[async_trait]
pub trait KeepsOffsets: Send + Sync {
    async fn stored_offsets(&self, id: &str, cluster: &Cluster) -> Result<Vec<StoredOffset>>;

    /// The same for an operation, which may write in order to read.
    async fn request_offsets(
        &self,
        workload: &Workload,
        cluster: &Cluster,
    ) -> Result<Vec<StoredOffset>> {
        self.stored_offsets(&workload.id, cluster).await
    }
}

/// A system whose workloads are graphs, each written as one manifest.
#[async_trait]
pub trait HasFlows: Send + Sync {
    async fn flow(&self, workload: &Workload) -> Flow;

    /// What waits within each workload that has a backlog, or why that is unknown.
    async fn backlogs(&self, workloads: &[Arc<Workload>]) -> Vec<Option<Result<i64, String>>>;

    fn manifest(&self, workload: &Workload) -> Manifest;

    /// The manifest in the text, and the id that its workload has or would have. It must be that of
    /// `opened`, if there is one.
    async fn identify(&self, yaml: &str, opened: Option<&Workload>) -> Result<(String, Manifest)>;

    /// Has the system validate it, and writes nothing. The workload may be absent.
    async fn review(&self, workload: &Workload, manifest: Manifest) -> Result<Review>;

    /// What putting the revision into effect does, which depends on what it changes.
    fn rollout_effect(&self, workload: &Workload, revision: &Revision) -> Effect;
}

/// A system whose workloads are logs. Nothing here wakes a partition, or moves a cursor.
#[async_trait]
pub trait KeepsRecords: Send + Sync {
    async fn stream(&self, name: &str) -> Result<Stream>;

    /// For each of these running partitions: its first offset at or after a time, or else its end.
    async fn offsets_at(
        &self,
        name: &str,
        partitions: &[i32],
        at: Timestamp,
    ) -> Result<BTreeMap<i32, i64>>;

    /// For those of the partitions that have a cursor of this name.
    async fn cursors(
        &self,
        name: &str,
        partitions: &[i32],
        cursor: &str,
    ) -> Result<BTreeMap<i32, i64>>;

    /// The start of each span, up to about so many records and bytes, or `None` if it is paused.
    async fn read(
        &self,
        name: &str,
        spans: &[Span],
        records: usize,
        bytes: usize,
    ) -> Result<Vec<Option<Stretch>>>;
}

/// Every record from where a read began, up to an offset.
pub struct Stretch {
    pub records: Vec<Record>,
    pub until: i64,
}
