//! Makes sure that a connection's broker is the one that its sinks read.

use penstock_kafka::{Kafka, Layout};
use penstock_model::offsets::{Subscription, Topics};
use penstock_model::workload::Cluster;
use penstock_model::{Code, Problem, Result, msk};

use crate::session::Session;

/// The connection's broker, provided that it belongs to the same Kafka cluster as the system.
pub(crate) async fn broker(
    session: &Session,
    topics: Option<Vec<String>>,
) -> Result<(&Kafka, Layout)> {
    let kafka = session.kafka()?;
    let (layout, cluster) = tokio::join!(kafka.layout(topics), session.cluster());
    let layout = layout?;
    check_same_cluster(&cluster?, &layout)?;
    Ok((kafka, layout))
}

pub(crate) fn check_same_cluster(cluster: &Cluster, layout: &Layout) -> Result<()> {
    match (&cluster.kafka_cluster_id, &layout.cluster_id) {
        (Some(used), Some(named)) if used != named => Err(Problem::new(
            Code::OtherCluster,
            format!(
                "The workers use Kafka cluster {used}, but the bootstrap servers belong to {named}."
            ),
        )
        .remedy("Set this connection's bootstrap servers to the workers' own bootstrap.servers.")),
        _ => Ok(()),
    }
}

/// A sink that names its own brokers may read another cluster, where a group of the same name
/// would be somebody else's.
pub(crate) fn check_reads_here(subscription: &Subscription, layout: &Layout) -> Result<()> {
    let Some((setting, brokers)) = &subscription.brokers else {
        let here = layout.advertised.iter().chain(&layout.bootstrap).map(String::as_str);
        return match &subscription.worker_brokers {
            Some(theirs) if msk::are_different_clusters(theirs, here) => Err(Problem::new(
                Code::OtherCluster,
                "This sink reads another Kafka cluster than the connection's bootstrap servers.",
            )
            .remedy("Give each Kafka cluster a connection of its own.")),
            _ => Ok(()),
        };
    };
    let is_known = |broker: &str| {
        let address = broker.trim().rsplit("://").next().unwrap_or_default();
        layout
            .advertised
            .iter()
            .chain(&layout.bootstrap)
            .any(|known| known.eq_ignore_ascii_case(address))
    };
    if brokers.split(',').any(is_known) {
        return Ok(());
    }
    Err(Problem::new(
        Code::OtherCluster,
        format!("This sink sets {setting} to brokers that this connection does not know."),
    ))
}

pub(crate) fn named_topics(subscription: &Subscription) -> Option<Vec<String>> {
    match &subscription.topics {
        Topics::Named(names) => Some(names.clone()),
        Topics::Pattern(_) | Topics::Hidden => None,
    }
}
