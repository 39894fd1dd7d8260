//! The Kafka Connect adapter: the workers' REST API.
//!
//! This crate knows routes and wire shapes, and must never decide what a state means: that is in
//! `penstock_model::connect`.

mod client;
mod loggers;
mod plugins;
mod reply;
mod requests;
mod route;
mod wire;

use penstock_adapter::{Adapter, ChecksConfigs, KeepsLogLevels, KeepsOffsets, async_trait};
use penstock_model::action::{Action, Effect, Order};
use penstock_model::connect::{self, Feature};
use penstock_model::connection::{Endpoint, Unlocked};
use penstock_model::converters::Checks;
use penstock_model::diagnosis::{Diagnosis, diagnose};
use penstock_model::offsets::{StoredOffset, Subscription};
use penstock_model::operation::{Delivery, Judgement, Observation, Plan, Request, Step};
use penstock_model::workload::{Cluster, Config, Health, Part, Role, Workload};
use penstock_model::{Code, Problem, Result};
use serde::de::DeserializeOwned;

use crate::client::Client;
use crate::route::Route;

pub struct Connect {
    client: Client,
}

impl Connect {
    pub fn new(endpoint: &Endpoint, secrets: &Unlocked) -> Result<Self> {
        Ok(Self { client: Client::new(endpoint, secrets)? })
    }

    async fn about<T: DeserializeOwned>(&self, name: &str, tail: &[&str]) -> Result<T> {
        self.client.read(&Route::connector(name, tail)?).await?.json()
    }

    /// The slow way to read one connector, which works for any name and during a rebalance.
    async fn find_in_list(&self, name: &str) -> Result<Workload> {
        let found = self.workloads().await?.into_iter().find(|connector| connector.id == name);
        found.ok_or_else(|| reply::no_such_connector(name))
    }
}

#[async_trait]
impl Adapter for Connect {
    async fn cluster(&self) -> Result<Cluster> {
        // A gateway may pass only `/connectors`. The cluster is usable without its version.
        let root = self.client.exchange_read(&Route::root()).await?;
        let root: wire::Root = root.checked().and_then(|reply| reply.json()).unwrap_or_default();
        Ok(Cluster { version: root.version, kafka_cluster_id: root.kafka_cluster_id })
    }

    async fn workloads(&self) -> Result<Vec<Workload>> {
        let reply = self.client.read(&Route::list()).await?;
        // The list can be tens of megabytes.
        tokio::task::spawn_blocking(move || wire::connectors(&reply))
            .await
            .map_err(Problem::internal)?
    }

    async fn workload(&self, name: &str) -> Result<Workload> {
        let status = async { self.about(name, &["status"]).await };
        match tokio::join!(status, self.about(name, &[])) {
            (Ok(status), Ok(info)) => Ok(wire::workload(name.to_owned(), Some(status), Some(info))),
            (Err(problem), Ok(info)) if problem.code == Code::NotFound => {
                Ok(wire::workload(name.to_owned(), None, Some(info)))
            }
            (Err(problem), _) if !needs_the_list(&problem) => Err(problem),
            _ => self.find_in_list(name).await,
        }
    }

    async fn states(&self, known: &Workload) -> Result<Workload> {
        match self.about(&known.id, &["status"]).await {
            Ok(status) => {
                let Workload { own, parts, .. } =
                    wire::workload(known.id.clone(), Some(status), None);
                // Only the config tells a task that is gone from one that has no status yet.
                if !parts.iter().map(|task| &task.id).eq(known.parts.iter().map(|task| &task.id)) {
                    return self.workload(&known.id).await;
                }
                Ok(Workload { own, parts, ..known.clone() })
            }
            Err(problem) if needs_the_list(&problem) => self.workload(&known.id).await,
            Err(problem) => Err(problem),
        }
    }

    async fn part_configs(&self, name: &str) -> Result<Vec<Config>> {
        let tasks: Vec<wire::TaskConfig> = self.about(name, &["tasks"]).await?;
        Ok(tasks.into_iter().map(wire::TaskConfig::into_config).collect())
    }

    async fn send(&self, connector: &Workload, request: &Request, cluster: &Cluster) -> Delivery {
        requests::send(&self.client, &connector.id, request, cluster).await
    }

    fn health(&self, connector: &Workload) -> Health {
        connect::health(connector)
    }

    fn log_place(&self, _: &Workload, part: &Part) -> String {
        match &part.worker {
            Some(worker) => format!("The full log is on worker {worker}."),
            None => "No worker has reported on it.".to_owned(),
        }
    }

    fn diagnose(&self, connector: &Workload, part: &Part) -> Option<Diagnosis> {
        Some(diagnose(part.trace.as_ref()?, &connector.config))
    }

    fn part_label(&self, id: &str) -> String {
        connect::part_label(id)
    }

    fn check(&self, action: Action, connector: &Workload, cluster: &Cluster) -> Result<()> {
        route::check_name(&connector.id, cluster)?;
        connect::check(action, connector, cluster)
    }

    fn effect(&self, action: Action, connector: &Workload) -> Effect {
        connect::effect(action, connector)
    }

    fn plan(&self, order: &Order, connector: &Workload, cluster: &Cluster) -> Result<Plan> {
        connect::plan(order, connector, cluster)
    }

    fn judge(&self, step: &Step, before: &Observation, now: &Workload) -> Judgement {
        connect::judge(step, before, &Observation::of(now))
    }

    fn subscription(&self, connector: &Workload) -> Option<Subscription> {
        connect::subscription(connector)
    }

    fn record_checks(&self, connector: &Workload, has_registry: bool) -> Option<Checks> {
        (connector.role == Role::Sink).then(|| Checks::for_sink(connector, has_registry))
    }

    fn configs(&self) -> Option<&dyn ChecksConfigs> {
        Some(self)
    }

    fn log_levels(&self) -> Option<&dyn KeepsLogLevels> {
        Some(self)
    }

    fn offsets(&self) -> Option<&dyn KeepsOffsets> {
        Some(self)
    }
}

#[async_trait]
impl KeepsOffsets for Connect {
    async fn stored_offsets(&self, name: &str, cluster: &Cluster) -> Result<Vec<StoredOffset>> {
        Feature::READ_OFFSETS.check(cluster)?;
        match self.about::<wire::Offsets>(name, &["offsets"]).await {
            Err(problem) if problem.code == Code::Unsupported => {
                Err(Feature::READ_OFFSETS.missing(None))
            }
            reply => Ok(reply?.offsets.iter().map(wire::OffsetEntry::as_text).collect()),
        }
    }
}

/// Whether a connector's own routes failed in a way that the list does not share, or that only the
/// list can explain, such as a 404 from something that is not Connect.
fn needs_the_list(problem: &Problem) -> bool {
    matches!(
        problem.code,
        Code::NotFound | Code::UnaddressableName | Code::Rebalancing | Code::Unsupported
    )
}
