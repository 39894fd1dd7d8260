//! How a sink connector reads from Kafka, as far as its config tells.

use crate::offsets::{Subscription, Topics};
use crate::sinks::Sink;
use crate::workload::{Role, Workload};

const BROKERS: &str = "consumer.override.bootstrap.servers";

pub fn subscription(connector: &Workload) -> Option<Subscription> {
    if connector.role != Role::Sink {
        return None;
    }
    let setting = |key| connector.config.get(key).map(str::trim).filter(|value| !value.is_empty());
    let topics = match (setting("topics"), setting("topics.regex")) {
        (Some(list), _) if !list.contains("${") => {
            let mut names: Vec<String> =
                list.split(',').map(|name| name.trim().to_owned()).collect();
            names.retain(|name| !name.is_empty());
            names.sort();
            names.dedup();
            Topics::Named(names)
        }
        (None, Some(pattern)) if !pattern.contains("${") => Topics::Pattern(pattern.to_owned()),
        _ => Topics::Hidden,
    };
    let sink = Sink::of(&connector.config);
    let offset_reset = setting("consumer.override.auto.offset.reset").map(str::to_lowercase);
    let isolation_level = setting("consumer.override.isolation.level");
    Some(Subscription {
        buffers_records: sink.flush_records(),
        buffers_for: sink.flush_time(),
        group: setting("consumer.override.group.id")
            .map_or_else(|| format!("connect-{}", connector.own_name()), str::to_owned),
        topics,
        client_id_prefix: format!("connector-consumer-{}-", connector.own_name()),
        from_latest: offset_reset.as_deref() == Some("latest"),
        offset_reset: offset_reset.filter(|reset| reset != "earliest"),
        only_committed: isolation_level == Some("read_committed"),
        has_isolation_level: isolation_level.is_some(),
        brokers: setting(BROKERS).map(|brokers| (BROKERS, brokers.to_owned())),
        worker_brokers: None,
        host: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{config, connector};

    fn of(pairs: &[(&str, &str)]) -> Subscription {
        subscription(&Workload { config: config(pairs), ..connector("RUNNING", &[]) }).unwrap()
    }

    #[test]
    fn the_override_names_the_group() {
        assert_eq!(of(&[]).group, "connect-orders");
        assert_eq!(of(&[("consumer.override.group.id", " legacy ")]).group, "legacy");
    }

    #[test]
    fn topics_are_read_as_connect_reads_them() {
        assert_eq!(
            of(&[("topics", " b , a,,b")]).topics,
            Topics::Named(vec!["a".into(), "b".into()])
        );
        assert_eq!(
            of(&[("topics", ""), ("topics.regex", "a.*")]).topics,
            Topics::Pattern("a.*".into())
        );
        assert_eq!(of(&[("topics", "${env:TOPICS}")]).topics, Topics::Hidden);
    }

    #[test]
    fn only_this_connectors_client_ids_name_tasks() {
        let subscription = of(&[]);
        assert_eq!(subscription.task_of("connector-consumer-orders-12"), Some(12));
        assert_eq!(subscription.task_of("connector-consumer-orders-2-0"), None);
        assert_eq!(subscription.task_of("custom"), None);
    }
}
