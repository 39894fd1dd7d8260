//! A few resources on the sandbox's topics, for anyone who wants to look.

use anyhow::Result;
use serde_json::json;

use super::{CONNECTOR, MIRROR_MAKER, Operator};
use crate::Lab;
use crate::kubernetes::Namespace;

/// The lab must have the sandbox's topics.
pub async fn start(namespace: &Namespace, lab: &Lab) -> Result<Operator> {
    let operator = Operator::start(namespace, lab).await?;
    let as_json = json!({ "value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": false });
    let refused = json!({ "fail.task": 1, "connection.url": "jdbc:postgresql://crm.example/crm", "connection.password": "sandbox-only" });
    let sinks = [
        ("k8s-orders-lake", "orders", 2, json!({}), "RUNNING: RUNNING RUNNING"),
        ("k8s-payments-risk", "payments", 1, as_json, "RUNNING: FAILED"),
        ("k8s-crm-sync", "orders", 2, refused, "RUNNING: RUNNING FAILED"),
        ("k8s-views-suspended", "page-views", 1, json!({}), "RUNNING: RUNNING"),
    ];
    for (name, topic, tasks, config, _) in &sinks {
        operator.create_sink(name, topic, *tasks, config.clone()).await?;
    }
    operator.create_mirror("dr", ["eu", "us"], "orders").await?;
    for (name, .., states) in sinks {
        lab.await_states(name, states).await?;
        operator.catch_up(CONNECTOR, name).await?;
    }
    lab.await_states("eu->us.MirrorSourceConnector", "RUNNING: RUNNING").await?;
    operator.catch_up(MIRROR_MAKER, "dr").await?;
    let annotated =
        |key: &str, value: &str| json!({ "metadata": { "annotations": { key: value } } });
    namespace
        .patch(CONNECTOR, "k8s-orders-lake", annotated("argocd.argoproj.io/tracking-id", "shop"))
        .await?;
    namespace
        .patch(
            CONNECTOR,
            "k8s-views-suspended",
            annotated("strimzi.io/pause-reconciliation", "true"),
        )
        .await?;
    namespace
        .patch(
            CONNECTOR,
            "k8s-crm-sync",
            json!({ "spec": { "autoRestart": { "maxRestarts": 5 } } }),
        )
        .await?;
    Ok(operator)
}
