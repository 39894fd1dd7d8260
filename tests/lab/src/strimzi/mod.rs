//! A stand-in for Strimzi's operator, between the real API server and the real worker.
//!
//! As the real one does, it reconciles a resource after any write to it, its own included, reads
//! Connect's status at once, and otherwise does not look again for two minutes.

mod reconcile;
pub mod sandbox;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::FutureExt as _;
use futures_util::future::select;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::runtime::Builder;
use tokio::sync::oneshot;

use crate::Lab;
use crate::kubernetes::Namespace;

pub const CONNECTOR: &str = "KafkaConnector";
pub const MIRROR_MAKER: &str = "KafkaMirrorMaker2";
/// The name of the one `KafkaConnect`.
pub const HOST: &str = "connect";

const FULL_PASS: Duration = Duration::from_secs(120);

/// For one namespace. It stops when it is dropped.
pub struct Operator {
    shared: Arc<Shared>,
    _stop: oneshot::Sender<()>,
}

struct Shared {
    namespace: Namespace,
    lab: Lab,
    is_down: AtomicBool,
    restarts: AtomicUsize,
}

impl Operator {
    pub async fn start(namespace: &Namespace, lab: &Lab) -> Result<Self> {
        let mut spec = json!({ "replicas": 1, "bootstrapServers": lab.bootstrap });
        let converter = "org.apache.kafka.connect.storage.StringConverter";
        spec["config"] = json!({ "key.converter": converter, "value.converter": converter });
        if namespace.strimzi == "v1" {
            add_storage(&mut spec);
        }
        let metadata = json!({ "annotations": { "strimzi.io/use-connector-resources": "true" } });
        namespace
            .create("KafkaConnect", HOST, json!({ "metadata": metadata, "spec": spec }))
            .await?;
        namespace
            .set_status(
                "KafkaConnect",
                HOST,
                json!({ "conditions": [{ "type": "Ready", "status": "True" }] }),
            )
            .await?;
        let (is_down, restarts) = Default::default();
        let shared =
            Arc::new(Shared { namespace: namespace.clone(), lab: lab.handle(), is_down, restarts });
        // The worker's calls make futures that cannot move between threads.
        let (runtime, (stop, stopped)) =
            (Builder::new_current_thread().enable_all().build()?, oneshot::channel());
        let own = Arc::clone(&shared);
        std::thread::spawn(move || runtime.block_on(select(pin!(own.run()), stopped).map(drop)));
        Ok(Self { shared, _stop: stop })
    }

    /// A reconcile that is under way is given a moment to end.
    pub async fn set_down(&self, is_down: bool) {
        self.shared.is_down.store(is_down, Ordering::SeqCst);
        tokio::time::sleep(Duration::from_millis(if is_down { 500 } else { 0 })).await;
    }

    /// How many restarts it has asked Connect for.
    pub fn restarts(&self) -> usize {
        self.shared.restarts.load(Ordering::SeqCst)
    }

    /// Creates a `KafkaConnector` of the lab's own sink. `config` adds to its config.
    pub async fn create_sink(
        &self,
        name: &str,
        topics: &str,
        tasks: u32,
        mut config: Value,
    ) -> Result<()> {
        config["topics"] = json!(topics);
        self.create(
            name,
            json!({ "class": "lab.LabSinkConnector", "tasksMax": tasks, "config": config }),
        )
        .await
    }

    pub async fn create(&self, name: &str, spec: Value) -> Result<()> {
        let object =
            json!({ "metadata": { "labels": { "strimzi.io/cluster": HOST } }, "spec": spec });
        self.shared.namespace.create(CONNECTOR, name, object).await.map(drop)
    }

    /// A `KafkaMirrorMaker2` that copies a topic within the lab's broker, from `source` to `target`.
    pub async fn create_mirror(
        &self,
        name: &str,
        [source, target]: [&str; 2],
        topic: &str,
    ) -> Result<()> {
        let Shared { namespace, lab, .. } = &*self.shared;
        let cluster = |alias| json!({ "alias": alias, "bootstrapServers": lab.bootstrap });
        let factors = [
            "replication.factor",
            "offset-syncs.topic.replication.factor",
            "checkpoints.topic.replication.factor",
        ];
        let connector = json!({ "tasksMax": 1, "config": factors.map(|key| (key, 1)).into_iter().collect::<Value>() });
        let mut mirror = json!({ "topicsPattern": topic, "groupsPattern": "none", "sourceConnector": connector, "checkpointConnector": connector });
        let mut spec = json!({ "replicas": 1 });
        if namespace.strimzi == "v1" {
            (mirror["source"], spec["target"]) = (cluster(source), cluster(target));
            add_storage(&mut spec["target"]);
        } else {
            (mirror["sourceCluster"], mirror["targetCluster"]) = (json!(source), json!(target));
            mirror["heartbeatConnector"] =
                json!({ "config": { "heartbeats.topic.replication.factor": 1 } });
            (spec["connectCluster"], spec["clusters"]) =
                (json!(target), json!([cluster(source), cluster(target)]));
        }
        spec["mirrors"] = json!([mirror]);
        namespace.create(MIRROR_MAKER, name, json!({ "spec": spec })).await.map(drop)
    }

    /// Has it look at the resource until its status has what Connect has now.
    pub async fn catch_up(&self, kind: &str, name: &str) -> Result<()> {
        let namespace = &self.shared.namespace;
        crate::until("a reconcile that finds no difference", async || {
            let resource = namespace.get(kind, name).await?;
            if self.shared.is_current(&resource).await? {
                return Ok(Some(()));
            }
            for poke in [json!("1"), Value::Null] {
                namespace
                    .patch(
                        kind,
                        name,
                        json!({ "metadata": { "annotations": { "example.com/poke": poke } } }),
                    )
                    .await?;
            }
            Ok(None)
        })
        .await
    }
}

fn add_storage(spec: &mut Value) {
    for field in ["groupId", "configStorageTopic", "statusStorageTopic", "offsetStorageTopic"] {
        spec[field] = json!(field.to_lowercase());
    }
}

impl Shared {
    async fn run(self: Arc<Self>) {
        let mut seen = HashMap::new();
        loop {
            tokio::time::sleep(Duration::from_millis(40)).await;
            if !self.is_down.load(Ordering::SeqCst)
                && let Err(error) = self.pass(&mut seen).await
            {
                eprintln!("the stand-in for Strimzi: {error:#}");
            }
        }
    }

    /// `seen` has each resource as it was last reconciled, by uid.
    async fn pass(&self, seen: &mut HashMap<String, (Value, Instant)>) -> Result<()> {
        let all = [self.namespace.list(CONNECTOR).await?, self.namespace.list(MIRROR_MAKER).await?]
            .concat();
        let uid = |resource: &Value| resource["metadata"]["uid"].to_string();
        let gone: Vec<_> =
            seen.extract_if(|known, _| all.iter().all(|it| uid(it) != *known)).collect();
        for connector in
            gone.iter().flat_map(|(_, (resource, _))| reconcile::connectors(resource, &self.lab))
        {
            self.lab.rest(Method::DELETE, &[&connector.name], None).await?;
        }
        for resource in all {
            if seen
                .get(&uid(&resource))
                .is_none_or(|(last, at)| *last != resource || at.elapsed() > FULL_PASS)
            {
                seen.insert(uid(&resource), (resource.clone(), Instant::now()));
                self.reconcile(resource).await?;
            }
        }
        Ok(())
    }
}
