//! A group that moves to another broker, as in a rolling restart. The brokers are librdkafka's mock.

use std::time::Duration;

use anyhow::Result;
use penstock_support::assert_says;
use penstock_support::cli::Cli;
use penstock_support::worker::{Reply, Worker};
use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, Producer as _};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use serde_json::json;

#[tokio::test]
async fn a_group_that_moves_is_followed_and_one_that_keeps_moving_is_named() -> Result<()> {
    let brokers = MockCluster::new(2)?;
    brokers.create_topic("t", 1, 1)?;
    let worker = Worker::start(&[("orders", "RUNNING: RUNNING")]).await?;
    let client: BaseProducer =
        ClientConfig::new().set("bootstrap.servers", brokers.bootstrap_servers()).create()?;
    let cluster_id = client.client().fetch_cluster_id(Duration::from_secs(30));
    let root = json!({ "version": "4.3.1", "kafka_cluster_id": cluster_id });
    worker
        .intercept(move |request, _| (request == "GET /").then(|| Reply::Json(200, root.clone())));
    let cli = Cli::on(&worker.url, &["--bootstrap", &brokers.bootstrap_servers()]).await?;
    let refuse = |times| {
        let refusals = vec![RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_COORDINATOR; times];
        brokers.request_errors(RDKafkaApiKey::OffsetFetch, &refusals);
    };

    refuse(2);
    assert_says(&cli.ok(&["list"]).await?["notes"][0], "is moving the group “connect-orders”");
    refuse(1);
    assert_eq!(cli.ok(&["list"]).await?["notes"], json!([]));
    Ok(())
}
