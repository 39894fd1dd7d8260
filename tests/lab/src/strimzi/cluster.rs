//! What surrounds the connectors: a `Kafka`, a `KafkaConnect` and the operator's Lease.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{HOST, KAFKA, LEASE};
use crate::CLUSTER_ID;
use crate::kubernetes::Namespace;

/// The group of the lab's own worker.
const WORKERS: &str = "lab-workers";

/// As in Strimzi's examples, the `KafkaConnect` names a service that only pods can reach.
pub async fn create(namespace: &Namespace) -> Result<()> {
    let ready = json!([{ "type": "Ready", "status": "True" }]);
    let listener = json!({ "name": "plain", "port": 9092, "type": "internal", "tls": false });
    let kafka = json!({ "spec": { "kafka": { "listeners": [listener] } } });
    namespace.create("Kafka", KAFKA, kafka).await?;
    let service = format!("{KAFKA}-kafka-bootstrap");
    let address = format!("{service}.{}.svc:9092", namespace.name);
    let listeners = json!([{ "name": "plain", "bootstrapServers": address }]);
    let status = json!({ "conditions": ready, "clusterId": CLUSTER_ID, "listeners": listeners });
    namespace.set_status("Kafka", KAFKA, status).await?;

    let mut spec = json!({ "replicas": 1, "bootstrapServers": format!("{service}:9092") });
    let converter = "org.apache.kafka.connect.storage.StringConverter";
    spec["config"] = json!({ "key.converter": converter, "value.converter": converter });
    if namespace.strimzi == "v1" {
        add_storage(&mut spec);
    } else {
        spec["config"]["group.id"] = json!(WORKERS);
    }
    let metadata = json!({ "annotations": { "strimzi.io/use-connector-resources": "true" } });
    namespace.create("KafkaConnect", HOST, json!({ "metadata": metadata, "spec": spec })).await?;
    namespace.set_status("KafkaConnect", HOST, json!({ "conditions": ready })).await?;

    namespace.create("Lease", LEASE, lease(Timestamp::now())).await.map(drop)
}

pub fn add_storage(spec: &mut Value) {
    spec["groupId"] = json!(WORKERS);
    for field in ["configStorageTopic", "statusStorageTopic", "offsetStorageTopic"] {
        spec[field] = json!(field.to_lowercase());
    }
}

pub fn lease(renewed_at: Timestamp) -> Value {
    let renewed_at = format!("{renewed_at:.6}");
    json!({ "spec": { "holderIdentity": "stand-in", "leaseDurationSeconds": 15, "renewTime": renewed_at } })
}
