//! What is shown of a connector.

use super::Connector;
use crate::connect::{self, CLASS};
use crate::offsets::Subscription;
use crate::workload::{Config, Fact, Health, Role, State, Status, Workload};

pub fn health(connector: &Workload) -> Health {
    let (state, latest) = (connector.state(), connector.latest_operation());
    let mut health = connect::health(connector);
    if let Some(why) = &connector.hidden_parts {
        health.status = Status::of(state);
        if state.is_chosen() {
            health.note = Some(format!("task health is unknown: {why}"));
        }
    }
    // An operation can be pending before the state shows it.
    let pending = latest.filter(|operation| operation.ended_at.is_none() && state.is_chosen());
    health.status = pending.and_then(|operation| operation.kind.status()).unwrap_or(health.status);
    let remarks: Vec<_> =
        health.note.into_iter().chain(Connector::of(connector).gaps.iter().cloned()).collect();
    health.note = (!remarks.is_empty()).then(|| remarks.join("; "));
    health.stuck = latest
        .filter(|operation| operation.is_stuck())
        .map(|_| format!("Stuck in {state}: only AWS Support can recover it"));
    health
}

/// No field says it. A sink must name its topics, and a source's class usually says what it is.
pub fn role(config: &Config) -> Role {
    let Some(class) = config.get(CLASS) else { return Role::Other("unknown".into()) };
    let simple = class.rsplit('.').next().unwrap_or_default();
    let names_topics = ["topics", "topics.regex"].iter().any(|key| config.get(key).is_some());
    // MirrorMaker's connectors are sources, and name topics too.
    let is_source = simple.contains("Source") || simple.starts_with("Mirror");
    if simple.contains("Sink") || (names_topics && !is_source) { Role::Sink } else { Role::Source }
}

pub fn facts(connector: &Workload) -> Vec<Fact> {
    let it = Connector::of(connector);
    let plugins = (!it.plugins.is_empty()).then(|| it.plugins.join(", "));
    let facts = [
        ("Capacity", it.capacity.map(|capacity| capacity.to_string()), true),
        ("Plugins", plugins, true),
        ("Kafka Connect", it.connect_version.clone(), false),
        ("ARN", Some(it.arn.clone()), false),
        ("Log group", it.log_group.clone(), false),
        ("Kafka servers", it.bootstrap.clone(), false),
    ];
    let fact = |(label, value, prominent): (_, Option<String>, _)| {
        Some(Fact { label, value: value?, prominent })
    };
    facts.into_iter().filter_map(fact).collect()
}

pub fn log_place(connector: &Workload) -> String {
    match &Connector::of(connector).log_group {
        Some(group) => format!("The full log is in the CloudWatch log group {group}."),
        None => "The connector sends no logs to CloudWatch.".to_owned(),
    }
}

pub fn subscription(connector: &Workload) -> Option<Subscription> {
    let worker_brokers = Connector::of(connector).bootstrap.clone();
    connect::subscription(connector)
        .filter(|_| *connector.state() != State::Creating)
        .map(|subscription| Subscription { worker_brokers, ..subscription })
}
