//! The kinds of system, and what each has at all. [`System`] is stored as JSON: rename nothing.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{AWS, Aws, Brokers, CONNECT, Endpoint, Kubernetes, LIFTBRIDGE, Slot, Unlocked, Verify};
use crate::{Problem, Result};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum System {
    Connect(Endpoint),
    Msk(Aws),
    Strimzi(Kubernetes),
    Numaflow(Kubernetes),
    Liftbridge(Brokers),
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
    /// Whether a workload is itself a log, with partitions in place of a config and lag.
    pub has_streams: bool,
    /// Whether a sink can be moved past a bad record.
    pub recovers: bool,
    /// Whether a workload's log can be read.
    pub has_logs: bool,
    /// How a pause falls short of stopping the flow. With one, there are no maintenance windows.
    pub pause_caveat: Option<&'static str>,
}

/// An estimate of what a system bills for being watched. The command line prints this as JSON, so its
/// fields are public: add, never rename.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Cost {
    pub summary: String,
    /// Absent if the figures are for one connector, because their number is not known.
    pub connectors: Option<usize>,
    pub usd_a_month_off_screen: f64,
    pub usd_a_month_on_screen: f64,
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
        has_streams: false,
        recovers: true,
        has_logs: false,
        pause_caveat: None,
    };
}

impl System {
    pub fn product(&self) -> &'static str {
        match self {
            Self::Connect(_) => "Kafka Connect",
            Self::Msk(_) => "MSK Connect",
            Self::Strimzi(_) => "Strimzi",
            Self::Numaflow(_) => "Numaflow",
            Self::Liftbridge(_) => "Liftbridge",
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
            Self::Msk(_) => Traits {
                keeps_operations: true,
                recovers: false,
                has_logs: true,
                ..Traits::CONNECTORS
            },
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
            Self::Liftbridge(_) => Traits {
                noun: "stream",
                parts_noun: "partitions",
                restarts: false,
                uses_kafka: false,
                has_streams: true,
                pause_caveat: Some(crate::liftbridge::PAUSE_CAVEAT),
                ..Traits::CONNECTORS
            },
        }
    }

    /// For so many workloads, or for each one. Most systems bill nothing.
    pub fn cost(&self, workloads: Option<usize>) -> Option<Cost> {
        match self {
            Self::Msk(aws) => Some(crate::msk::cost(aws.counts_tasks, workloads)),
            _ => None,
        }
    }

    /// What the names of its secrets' slots begin with.
    pub fn server(&self) -> &'static str {
        match self {
            Self::Connect(_) => CONNECT,
            Self::Msk(_) => AWS,
            Self::Strimzi(_) | Self::Numaflow(_) => "kubernetes",
            Self::Liftbridge(_) => LIFTBRIDGE,
        }
    }

    /// Where the system is, for display.
    pub fn address(&self) -> String {
        match self {
            Self::Connect(connect) => connect.urls.join(", "),
            Self::Msk(aws) => aws.address(),
            Self::Strimzi(place) | Self::Numaflow(place) => place.address(),
            Self::Liftbridge(brokers) => brokers.addresses.join(", "),
        }
    }

    /// The same system through each of its addresses alone.
    pub fn by_address(&self) -> Vec<Self> {
        match self {
            Self::Connect(connect) => connect.by_address().map(Self::Connect).collect(),
            Self::Liftbridge(Brokers { addresses, tls }) => {
                let alone = |address: &String| Brokers {
                    addresses: vec![address.clone()],
                    tls: tls.clone(),
                };
                addresses.iter().map(alone).map(Self::Liftbridge).collect()
            }
            _ => vec![self.clone()],
        }
    }

    pub fn has_tls(&self) -> bool {
        match self {
            Self::Connect(connect) => connect.has_tls(),
            Self::Msk(aws) => aws.has_tls(),
            Self::Strimzi(_) | Self::Numaflow(_) => true,
            Self::Liftbridge(brokers) => brokers.tls.is_some(),
        }
    }

    /// Its name, if these settings do not have its certificate checked in full.
    pub(super) fn unverified(&self) -> Option<&'static str> {
        match self {
            Self::Connect(connect) if connect.is_unverified() => Some("Connect"),
            Self::Liftbridge(Brokers { tls: Some(tls), .. }) if tls.verify != Verify::Full => {
                Some("Liftbridge")
            }
            _ => None,
        }
    }

    pub(super) fn take_secrets(&mut self, taken: &mut Unlocked) {
        match self {
            Self::Connect(connect) => connect.take_secrets(CONNECT, taken),
            Self::Liftbridge(Brokers { tls: Some(tls), .. }) => tls.take_secrets(LIFTBRIDGE, taken),
            _ => {}
        }
    }

    pub(super) fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Connect(connect) => connect.slots(CONNECT),
            Self::Msk(aws) => aws.slots(),
            Self::Strimzi(_) | Self::Numaflow(_) => Vec::new(),
            Self::Liftbridge(brokers) => {
                brokers.tls.iter().flat_map(|it| it.slots(LIFTBRIDGE)).collect()
            }
        }
    }

    pub(super) fn tidied(self) -> Result<Self> {
        match self {
            Self::Connect(connect) => workers(connect).map(Self::Connect),
            Self::Msk(aws) => aws.tidied().map(Self::Msk),
            Self::Strimzi(place) => place.tidied().map(Self::Strimzi),
            Self::Numaflow(place) => place.tidied().map(Self::Numaflow),
            Self::Liftbridge(brokers) => brokers.tidied().map(Self::Liftbridge),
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
