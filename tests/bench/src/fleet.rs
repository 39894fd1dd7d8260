//! Thousands of connectors on a scripted worker, whose sinks have real groups on the lab's broker.

use anyhow::Result;
use penstock_lab::Lab;
use penstock_support::cli::Cli;
use penstock_support::numbered;
use penstock_support::worker::{Reply, Worker, connector};
use serde_json::json;

pub const TOPIC: &str = "orders";

pub struct Fleet {
    pub worker: Worker,
    pub cli: Cli,
}

impl Fleet {
    /// One in four is a source, one in fifty has failed, and each has two tasks and a dozen settings.
    pub async fn start(lab: &Lab, size: usize) -> Result<Self> {
        let worker = Worker::start(&[]).await?;
        let mut groups = Vec::new();
        for n in 0..size {
            let role = if n % 4 == 3 { "source" } else { "sink" };
            let name = format!("{role}-{n:05}");
            let tasks = if n % 50 == 0 { "FAILED FAILED" } else { "RUNNING RUNNING" };
            let mut entry = connector(&format!("RUNNING: {tasks}"));
            (entry["status"]["type"], entry["info"]["type"]) = (json!(role), json!(role));
            entry["info"]["config"] = json!({
                "name": name,
                "connector.class": format!("io.example.jdbc.Jdbc{role}Connector"),
                "topics": TOPIC,
                "tasks.max": "2",
                "connection.url": format!("jdbc:postgresql://db-{}.example:5432/shop", n % 40),
                "connection.user": "connect",
                "connection.password": format!("password-of-{n}"),
                "table.name.format": format!("orders_{n}"),
                "insert.mode": "upsert",
                "key.converter": "org.apache.kafka.connect.storage.StringConverter",
                "value.converter": "org.apache.kafka.connect.json.JsonConverter",
                "value.converter.schemas.enable": "false",
            });
            groups.extend((role == "sink").then(|| format!("connect-{name}")));
            worker.script().connectors.insert(name, entry);
        }
        // The list is made once, so that the server's own work is not what is measured.
        let list = json!(worker.script().connectors).to_string();
        worker.intercept(move |request, _| match request {
            "GET /" => Some(Reply::Json(
                200,
                json!({ "version": "4.3.1", "kafka_cluster_id": penstock_lab::CLUSTER_ID }),
            )),
            _ if request.starts_with("GET /connectors?") => {
                Some(Reply::Raw(200, "application/json", list.clone()))
            }
            _ => None,
        });
        // A second fleet shares the first one's topic.
        if lab.create_topic(TOPIC, 1, &[]).await.is_ok() {
            lab.produce(TOPIC, numbered(0..1000))?;
        }
        lab.commit(&groups, TOPIC, 900)?;
        let cli = Cli::on(&worker.url, &["--bootstrap", &lab.bootstrap]).await?;
        Ok(Self { worker, cli })
    }
}
