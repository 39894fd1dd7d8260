//! The kinds of system, and what each has at all. [`System`] is stored as JSON: rename nothing.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{AWS, Aws, CONNECT, Endpoint, Kubernetes, Slot};
use crate::{Problem, Result};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum System {
    Connect(Endpoint),
    Msk(Aws),
    Strimzi(Kubernetes),
    Numaflow(Kubernetes),
}

/// What a kind of system has at all, so that the window leaves out what it never could enable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
pub struct Traits {
    /// What it calls a workload.
    pub noun: &'static str,
    /// What it calls a workload's parts, in the plural.
    pub parts_noun: &'static str,
    /// What it calls the records that wait for a workload.
    pub lag_noun: &'static str,
    pub stops: bool,
    pub restarts: bool,
    pub restarts_parts: bool,
    /// Whether auto-restart is its own, and is set on each workload.
    pub restarts_by_itself: bool,
    /// Whether a workload can be made from a plugin and a config.
    pub creates: bool,
    /// Whether it lists its plugins, and validates a config before it is saved.
    pub checks_configs: bool,
    /// Whether it is one cluster, with a version and workers that can be seen.
    pub shows_workers: bool,
    /// Whether it keeps operations of its own, which are read in full only when asked for.
    pub keeps_operations: bool,
    /// Whether its workloads have offsets, topics and a broker.
    pub uses_kafka: bool,
    /// Whether listing offsets takes a write, and so is an operation.
    pub lists_offsets_on_request: bool,
    /// Whether a workload is a graph, with grace periods, and is edited as a whole manifest.
    pub has_flows: bool,
    /// Whether a change is written to a resource, for a controller to carry out.
    pub is_declarative: bool,
}

impl Traits {
    const CONNECTORS: Self = Self {
        noun: "connector",
        parts_noun: "tasks",
        lag_noun: "lag",
        stops: false,
        restarts: true,
        restarts_parts: false,
        restarts_by_itself: false,
        creates: false,
        checks_configs: false,
        shows_workers: false,
        keeps_operations: false,
        uses_kafka: true,
        lists_offsets_on_request: false,
        has_flows: false,
        is_declarative: false,
    };
}

impl System {
    pub fn product(&self) -> &'static str {
        match self {
            Self::Connect(_) => "Kafka Connect",
            Self::Msk(_) => "MSK Connect",
            Self::Strimzi(_) => "Strimzi",
            Self::Numaflow(_) => "Numaflow",
        }
    }

    pub fn traits(&self) -> Traits {
        match self {
            Self::Connect(_) => Traits {
                stops: true,
                restarts_parts: true,
                creates: true,
                checks_configs: true,
                shows_workers: true,
                ..Traits::CONNECTORS
            },
            Self::Msk(_) => Traits { keeps_operations: true, ..Traits::CONNECTORS },
            Self::Strimzi(_) => Traits {
                stops: true,
                restarts_parts: true,
                restarts_by_itself: true,
                lists_offsets_on_request: true,
                is_declarative: true,
                ..Traits::CONNECTORS
            },
            Self::Numaflow(_) => Traits {
                noun: "pipeline",
                parts_noun: "vertices",
                lag_noun: "backlog",
                restarts: false,
                uses_kafka: false,
                has_flows: true,
                is_declarative: true,
                ..Traits::CONNECTORS
            },
        }
    }

    /// What the names of its secrets' slots begin with.
    pub fn server(&self) -> &'static str {
        match self {
            Self::Connect(_) => CONNECT,
            Self::Msk(_) => AWS,
            Self::Strimzi(_) | Self::Numaflow(_) => "kubernetes",
        }
    }

    /// Where the system is, for display.
    pub fn address(&self) -> String {
        match self {
            Self::Connect(connect) => connect.urls.join(", "),
            Self::Msk(aws) => aws.address(),
            Self::Strimzi(place) | Self::Numaflow(place) => place.address(),
        }
    }

    /// The same system through each of its addresses alone.
    pub fn by_address(&self) -> Vec<Self> {
        match self {
            Self::Connect(connect) => connect.by_address().map(Self::Connect).collect(),
            _ => vec![self.clone()],
        }
    }

    pub fn has_tls(&self) -> bool {
        match self {
            Self::Connect(connect) => connect.has_tls(),
            Self::Msk(aws) => aws.has_tls(),
            Self::Strimzi(_) | Self::Numaflow(_) => true,
        }
    }

    pub(super) fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Connect(connect) => connect.slots(CONNECT),
            Self::Msk(aws) => aws.slots(),
            Self::Strimzi(_) | Self::Numaflow(_) => Vec::new(),
        }
    }

    pub(super) fn tidied(self) -> Result<Self> {
        match self {
            Self::Connect(connect) => workers(connect).map(Self::Connect),
            Self::Msk(aws) => aws.tidied().map(Self::Msk),
            Self::Strimzi(place) => place.tidied().map(Self::Strimzi),
            Self::Numaflow(place) => place.tidied().map(Self::Numaflow),
        }
    }
}

fn workers(connect: Endpoint) -> Result<Endpoint> {
    let connect = connect.tidied("worker", "http://host:8083 or https://host/connect")?;
    if connect.urls.is_empty() {
        return Err(Problem::invalid("A connection needs at least one worker URL.")
            .remedy("Give the address of a worker's REST API, such as http://localhost:8083."));
    }
    Ok(connect)
}
