//! The Amazon MSK Connect adapter, on the AWS SDK. The rules are `penstock_model::msk`.
//!
//! It signs with the connection's own login and no other, and must never ask an instance or a
//! container for credentials or a region.

mod aws;
mod connectors;
mod failure;
mod helper;
mod log_events;
mod login;
mod logs;
mod metrics;
mod profiles;
mod requests;
mod traces;
mod wire;

use std::time::Duration;

use futures_util::{StreamExt as _, stream};
use jiff::Timestamp;
use penstock_adapter::{Adapter, BillsReads, KeepsLogs, KeepsOffsets, Pace, async_trait};
use penstock_model::action::{Action, Effect, Order};
use penstock_model::connection::{Aws, Unlocked};
use penstock_model::converters::Checks;
use penstock_model::diagnosis::Diagnosis;
use penstock_model::logs::{LogPage, LogQuery};
use penstock_model::msk::{self, Need, Reading};
use penstock_model::offsets::{StoredOffset, Subscription};
use penstock_model::operation::{Delivery, Judgement, Observation, Plan, Request, Step};
use penstock_model::redact::Redactor;
use penstock_model::workload::{Cluster, Fact, Health, Part, Role, Workload};
use penstock_model::{Code, Problem, Result};

use crate::aws::Api;
use crate::connectors::Connectors;
pub use crate::login::Login;
use crate::logs::Logs;
use crate::metrics::Metrics;
pub use crate::profiles::profiles;
use crate::traces::Traces;

/// AWS's rate limits are for the whole account, and others share them.
const AT_ONCE: usize = 4;

pub struct Msk {
    api: Api,
    connectors: Connectors,
    metrics: Metrics,
    traces: Traces,
    logs: Logs,
}

impl Msk {
    pub fn new(settings: &Aws, secrets: &Unlocked) -> Self {
        Self {
            api: Api::new(settings, secrets),
            connectors: Connectors::default(),
            metrics: Metrics::new(settings.counts_tasks),
            traces: Traces::default(),
            logs: Logs::default(),
        }
    }

    /// Every connector. `now` decides what is due to be asked again.
    pub async fn list(&self, need: Need, now: Timestamp) -> Result<Vec<Workload>> {
        let readings = self.connectors.all(&self.api, now).await?;
        self.metrics.keep_only(&readings);
        Ok(self.with_tasks(readings, need, now).await)
    }

    /// Adds what CloudWatch knows. Whatever it fails to tell is said, and fails nothing else.
    async fn with_tasks(
        &self,
        readings: Vec<Reading>,
        need: Need,
        now: Timestamp,
    ) -> Vec<Workload> {
        self.metrics.update(&self.api, &readings, need, now).await;
        let assemble = |mut reading: Reading| async move {
            let counts = self.metrics.counts(&mut reading, need, now);
            let errored = counts.as_ref().map_or(0, |counts| counts.errored);
            let found = self.traces.find(&self.api, &reading, errored, now).await;
            reading
                .connector
                .gaps
                .extend(found.gap.map(|why| format!("traces are missing: {why}")));
            reading.assemble(counts, &found.incidents)
        };
        stream::iter(readings).map(assemble).buffered(AT_ONCE).collect().await
    }
}

#[async_trait]
impl Adapter for Msk {
    fn pace(&self) -> Pace {
        Pace {
            list_on_screen: Duration::from_secs(10),
            list_off_screen: Duration::from_secs(60),
            looks: (Duration::from_millis(500), Duration::from_secs(5)),
        }
    }

    /// Each connector has workers of its own, with their own version and Kafka cluster.
    async fn cluster(&self) -> Result<Cluster> {
        Ok(Cluster::default())
    }

    async fn workloads(&self) -> Result<Vec<Workload>> {
        self.list(Need::Screen, Timestamp::now()).await
    }

    async fn workload(&self, name: &str) -> Result<Workload> {
        let now = Timestamp::now();
        let reading = self.connectors.one(&self.api, name, now).await?;
        let workload = self.with_tasks(vec![reading], Need::Screen, now).await.pop();
        workload.ok_or_else(|| Problem::internal("a connector was lost"))
    }

    async fn send(&self, connector: &Workload, request: &Request, _: &Cluster) -> Delivery {
        let delivery = requests::send(&self.api, connector, request).await;
        self.connectors.outdate(&connector.id);
        delivery
    }

    fn health(&self, connector: &Workload) -> Health {
        msk::health(connector)
    }

    fn facts(&self, connector: &Workload) -> Vec<Fact> {
        msk::facts(connector)
    }

    fn log_place(&self, connector: &Workload, _: &Part) -> String {
        msk::log_place(connector)
    }

    fn diagnose(&self, connector: &Workload, part: &Part) -> Option<Diagnosis> {
        msk::diagnose(connector, part)
    }

    fn part_label(&self, id: &str) -> String {
        msk::part_label(id)
    }

    fn check(&self, action: Action, connector: &Workload, _: &Cluster) -> Result<()> {
        msk::check(action, connector)
    }

    fn effect(&self, action: Action, connector: &Workload) -> Effect {
        msk::effect(action, connector)
    }

    fn plan(&self, order: &Order, connector: &Workload, _: &Cluster) -> Result<Plan> {
        msk::plan(order, connector)
    }

    fn judge(&self, step: &Step, before: &Observation, now: &Workload) -> Judgement {
        msk::judge(step, before, &Observation::of(now))
    }

    fn subscription(&self, connector: &Workload) -> Option<Subscription> {
        msk::subscription(connector)
    }

    fn record_checks(&self, connector: &Workload, has_registry: bool) -> Option<Checks> {
        (connector.role == Role::Sink).then(|| Checks::for_sink(connector, has_registry))
    }

    fn offsets(&self) -> Option<&dyn KeepsOffsets> {
        Some(self)
    }

    fn billed_reads(&self) -> Option<&dyn BillsReads> {
        Some(self)
    }

    fn logs(&self) -> Option<&dyn KeepsLogs> {
        Some(self)
    }
}

#[async_trait]
impl BillsReads for Msk {
    async fn workloads_for_alarms(&self) -> Result<Vec<Workload>> {
        self.list(Need::Alarms, Timestamp::now()).await
    }
}

#[async_trait]
impl KeepsLogs for Msk {
    async fn log(
        &self,
        connector: &Workload,
        query: &LogQuery,
        redactor: &Redactor,
    ) -> Result<LogPage> {
        self.logs.read(&self.api, connector, query, redactor).await
    }
}

#[async_trait]
impl KeepsOffsets for Msk {
    /// It cannot report them, but it can say where they are.
    async fn stored_offsets(&self, name: &str, _: &Cluster) -> Result<Vec<StoredOffset>> {
        let message = format!(
            "MSK Connect does not report offsets. A source's are in the topic that begins \
             __amazon_msk_connect_offsets_{name}, unless its worker configuration names another."
        );
        Err(Problem::new(Code::Unsupported, message))
    }
}
