//! The Liftbridge adapter: its gRPC API, with each call sent to the broker that can answer it. The
//! rules are `penstock_model::liftbridge`.
//!
//! It must never publish, and only a resume may wake a partition.

mod activity;
mod brokers;
mod records;
mod requests;
mod rpc;
mod streams;
mod wire;

use penstock_adapter::{Adapter, KeepsRecords, async_trait};
use penstock_model::action::{Action, Effect, Order};
use penstock_model::connection::{self, Unlocked};
use penstock_model::diagnosis::Diagnosis;
use penstock_model::operation::{Delivery, Judgement, Observation, Plan, Request, Step};
use penstock_model::workload::{Cluster, Fact, Health, Part, Workload};
use penstock_model::{Result, liftbridge};

use crate::activity::Activity;
use crate::brokers::Brokers;
use crate::streams::Answers;

pub struct Liftbridge {
    brokers: Brokers,
    activity: Activity,
    answers: Answers,
}

impl Liftbridge {
    pub fn new(brokers: &connection::Brokers, secrets: &Unlocked) -> Result<Self> {
        let (activity, answers) = Default::default();
        Ok(Self { brokers: Brokers::new(brokers, secrets)?, activity, answers })
    }
}

#[async_trait]
impl Adapter for Liftbridge {
    /// It does not tell its version.
    async fn cluster(&self) -> Result<Cluster> {
        Ok(Cluster::default())
    }

    async fn workloads(&self) -> Result<Vec<Workload>> {
        let mut events = self.activity.events(&self.brokers, None).await?;
        let streams = self.brokers.streams(&self.answers).await?.into_iter();
        Ok(streams.map(|stream| liftbridge::workload(events.add_to(stream))).collect())
    }

    async fn workload(&self, id: &str) -> Result<Workload> {
        let mut events = self.activity.events(&self.brokers, Some(id)).await?;
        Ok(liftbridge::workload(events.add_to(self.brokers.stream(id).await?)))
    }

    async fn send(&self, stream: &Workload, request: &Request, _: &Cluster) -> Delivery {
        self.brokers.send(&stream.id, request).await
    }

    fn health(&self, stream: &Workload) -> Health {
        liftbridge::health(stream)
    }

    fn facts(&self, stream: &Workload) -> Vec<Fact> {
        liftbridge::facts(stream)
    }

    fn log_place(&self, _: &Workload, part: &Part) -> String {
        liftbridge::log_place(part)
    }

    fn diagnose(&self, _: &Workload, _: &Part) -> Option<Diagnosis> {
        None
    }

    fn part_label(&self, id: &str) -> String {
        liftbridge::part_label(id)
    }

    fn further_actions(&self) -> &'static [Action] {
        &liftbridge::ACTIONS
    }

    fn check(&self, action: Action, stream: &Workload, _: &Cluster) -> Result<()> {
        liftbridge::check(action, stream)
    }

    fn effect(&self, action: Action, stream: &Workload) -> Effect {
        liftbridge::effect(action, stream)
    }

    fn plan(&self, order: &Order, stream: &Workload, _: &Cluster) -> Result<Plan> {
        liftbridge::plan(order, stream)
    }

    fn judge(&self, step: &Step, before: &Observation, now: &Workload) -> Judgement {
        liftbridge::judge(step, before, now)
    }

    fn records(&self) -> Option<&dyn KeepsRecords> {
        Some(&self.brokers)
    }
}
