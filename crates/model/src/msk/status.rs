//! What is shown of a connector.

use super::Connector;
use crate::connect;
use crate::offsets::Subscription;
use crate::watch::{Concern, ConcernKind, Severity};
use crate::workload::{Fact, Health, State, Status, Workload};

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
    if latest.is_some_and(|operation| operation.is_stuck()) {
        let text = format!("Stuck in {state}: only AWS Support can recover it");
        health.concerns.push(Concern::new(ConcernKind::Stuck, Severity::Alarm, text));
    }
    health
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
    Fact::all(facts)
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
