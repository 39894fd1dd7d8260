//! What is shown of a connector, and the likely reason when the operator does not act on it.

use super::{CLUSTER_LABEL, Connector};
use crate::connect;
use crate::kubernetes::{as_text, items};
use crate::text::{capitalise, count, utc};
use crate::watch::auto_restart::{Attempts, Policy};
use crate::watch::{Concern, ConcernKind, Severity};
use crate::workload::{Fact, Health, Part, State, Status, Workload};

const SUSPENDED: &str = "strimzi.io/pause-reconciliation";
const MANAGES: &str = "strimzi.io/use-connector-resources";

impl Connector {
    /// What keeps the operator from applying the resource, if the resource shows it.
    pub(super) fn obstacle(&self) -> Option<String> {
        let resource = &self.resource;
        if resource.annotation(SUSPENDED).is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            return Some(format!("Its reconciliation is suspended by {SUSPENDED}."));
        }
        // With a status, NotReady only says that something in it has failed.
        let error = resource.condition("NotReady").filter(|_| self.status().is_none())?.text();
        Some(match error.as_str() {
            "ConnectException" => "The operator cannot reach Kafka Connect.".to_owned(),
            error => format!("The operator reports: {}.", error.trim_end_matches('.')),
        })
    }

    /// The operator marks only the `KafkaConnect` then, and its connectors go on saying RUNNING.
    fn host_trouble(&self) -> Option<String> {
        let host = self.setting.host.as_ref()?;
        if !host.annotation(MANAGES).is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            return Some(format!(
                "Its KafkaConnect {} lacks the annotation {MANAGES}.",
                host.name()
            ));
        }
        let why = host.condition("NotReady")?.text();
        Some(format!(
            "Its KafkaConnect {} is not ready: {}.",
            host.name(),
            why.trim_end_matches('.')
        ))
    }

    pub fn likely_reason(&self) -> String {
        let is_read = self.resource.is_observed() && self.request().is_none();
        self.obstacle().or_else(|| self.host_trouble()).unwrap_or_else(|| {
            match is_read {
                true => {
                    "The operator has read the change, but Connect's status does not show it. \
                    The connector may be slow or failed, or the operator may have stopped since."
                }
                false => {
                    "The operator has not read it. It may be down, may not watch this \
                    namespace, or may be waiting for a Connect pod that is not ready."
                }
            }
            .to_owned()
        })
    }

    pub(super) fn restart_policy(&self) -> Policy {
        let block = &self.spec()["autoRestart"];
        Policy {
            // An empty block means on.
            enabled: block.is_object() && block["enabled"].as_bool().unwrap_or(true),
            max_restarts: block["maxRestarts"].as_u64().and_then(|most| most.try_into().ok()),
            only_if_it_helps: false,
        }
    }

    fn restart_attempts(&self) -> Attempts {
        let mut mirrored = items(self.resource.at("/status/autoRestartStatuses"));
        let status = mirrored.find(|status| status["connectorName"] == *self.name);
        let status = status.unwrap_or(self.resource.at("/status/autoRestart"));
        Attempts {
            count: status["count"].as_u64().and_then(|count| count.try_into().ok()).unwrap_or(0),
            last_at: status["lastRestartTimestamp"].as_str().and_then(|at| at.parse().ok()),
            healthy_since: None,
        }
    }
}

pub fn own_restarts(connector: &Workload) -> (Policy, Attempts) {
    let it = Connector::of(connector);
    (it.restart_policy(), it.restart_attempts())
}

pub fn health(connector: &Workload) -> Health {
    let (it, state) = (Connector::of(connector), connector.state());
    let mut health = connect::health(connector);
    let (desired, host_trouble) = (it.desired(), it.host_trouble());
    if connector.hidden_parts.is_some() {
        health.note = Some(format!("the resource asks for {desired}, and it may still be running"));
    } else if host_trouble.is_some() {
        health.status = Status::Unknown;
        health.note = Some(format!("last reported as {state}"));
    } else if state.is_chosen() && *state != desired {
        health.note = Some(format!("the resource asks for {desired}"));
        health.status = match desired {
            State::Paused => Status::Pausing,
            State::Stopped => Status::Stopping,
            _ => Status::Resuming,
        };
    }

    let is_suspended = it.resource.condition("ReconciliationPaused").is_some();
    let gravity = if is_suspended { Severity::Warning } else { Severity::Alarm };
    let restarts = it.restart_attempts();
    // The status can say RUNNING for minutes after a restarted task has failed again.
    let restarted =
        restarts.last_at.filter(|_| connector.failed_parts().next().is_none()).map(|at| {
            let times = count(restarts.count as usize, "time");
            format!(
                "It failed recently: the operator has restarted it {times}, last at {}",
                utc(at)
            )
        });
    let (left, danger) = left_on(it).unzip();
    let concerns = [
        (ConcernKind::NotReconciled, gravity, it.obstacle()),
        (ConcernKind::HostNotReady, Severity::Alarm, host_trouble),
        (ConcernKind::RequestLeft, danger.unwrap_or(Severity::Note), left),
        (ConcernKind::RestartedRecently, Severity::Warning, restarted),
    ];
    for (kind, severity, text) in concerns {
        let text = text.map(|text| connector.redactor().text(text.trim_end_matches('.')));
        health.concerns.extend(text.map(|text| Concern::new(kind, severity, text)));
    }
    health
}

fn left_on(it: &Connector) -> Option<(String, Severity)> {
    let Some(request) = it.request() else {
        let text = "An interrupted request about offsets has left its marks on the resource";
        return it.has_borrowed().then(|| (text.to_owned(), Severity::Note));
    };
    let waiting = format!("a {} is waiting on the resource", request.noun);
    Some(match (request.noun, request.warning) {
        ("reset of offsets" | "change of offsets", _) => (
            format!("{}, and runs whenever the connector is stopped", capitalise(&waiting)),
            Severity::Alarm,
        ),
        (_, Some(warning)) => {
            (format!("{}: {}", capitalise(&waiting), warning.text()), Severity::Warning)
        }
        (_, None) => (capitalise(&waiting), Severity::Note),
    })
}

pub fn facts(connector: &Workload) -> Vec<Fact> {
    let Connector { resource, setting, .. } = Connector::of(connector);
    let readiness = setting.host.as_ref().map_or("", |host| {
        match (host.condition("NotReady"), host.condition("Ready")) {
            (Some(_), _) => ", not ready",
            (None, Some(_)) => ", ready",
            (None, None) => "",
        }
    });
    let written_at = resource.conditions().find_map(|condition| condition.written_at.parse().ok());
    Fact::all([
        ("Resource", Some(format!("{resource:?}")), false),
        (
            "KafkaConnect",
            resource.label(CLUSTER_LABEL).map(|name| format!("{name}{readiness}")),
            true,
        ),
        ("Managed by", resource.keeper(), true),
        ("Status last changed", written_at.map(utc), false),
    ])
}

pub fn log_place(connector: &Workload, part: &Part) -> String {
    let namespace = Connector::of(connector).resource.namespace();
    match &part.worker {
        Some(worker) => {
            format!("The full log is on the pod at {worker}, in the namespace {namespace}.")
        }
        None => "No worker has reported on it.".to_owned(),
    }
}

/// With the converters that it takes from its `KafkaConnect`, where Strimzi's default is JSON.
pub fn with_worker_converters(connector: &Workload) -> Workload {
    let Some(host) = &Connector::of(connector).setting.host else { return connector.clone() };
    let mut config = connector.config.exposed().clone();
    for converter in ["key.converter", "value.converter"] {
        // A connector that names a converter gets none of the worker's settings for it.
        if !config.contains_key(converter) {
            config.retain(|key, _| !key.starts_with(converter));
            config.insert(converter.into(), "org.apache.kafka.connect.json.JsonConverter".into());
            let all = host.at("/spec/config").as_object().into_iter().flatten();
            let its = all.filter(|(key, _)| key.starts_with(converter));
            config.extend(its.map(|(key, value)| (key.clone(), as_text(value))));
        }
    }
    Workload { config: config.into_iter().collect(), ..connector.clone() }
}
