//! A stand-in for Strimzi's operator, between the real API server and the real worker.
//!
//! As the real one does, it reconciles a resource after any write to it, its own included, reads
//! Connect's status at once, and otherwise does not look again for two minutes.

mod cluster;
mod reconcile;
pub mod sandbox;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::FutureExt as _;
use futures_util::future::select;
use jiff::{SignedDuration, Timestamp};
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
/// The name of the one `Kafka`.
pub const KAFKA: &str = "main";
pub const LEASE: &str = "strimzi-cluster-operator";

const LEASE_RENEWED_EVERY: Duration = Duration::from_secs(2);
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
    is_1_0: AtomicBool,
    restarts: AtomicUsize,
    /// The requests about offsets whose next event is dropped.
    to_drop: Mutex<Vec<&'static str>>,
}

impl Operator {
    pub async fn start(namespace: &Namespace, lab: &Lab) -> Result<Self> {
        cluster::create(namespace).await?;
        let shared = Arc::new(Shared {
            namespace: namespace.clone(),
            lab: lab.handle(),
            is_down: AtomicBool::default(),
            is_1_0: AtomicBool::default(),
            restarts: AtomicUsize::default(),
            to_drop: Mutex::default(),
        });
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

    /// Leaves everything as an operator does that went down ten minutes ago.
    pub async fn die(&self) -> Result<()> {
        self.set_down(true).await;
        let namespace = &self.shared.namespace;
        let then = Timestamp::now() - SignedDuration::from_mins(10);
        let all = [namespace.list(CONNECTOR).await?, namespace.list(MIRROR_MAKER).await?];
        for mut resource in all.concat() {
            let mut status = resource["status"].take();
            for condition in status["conditions"].as_array_mut().into_iter().flatten() {
                condition["lastTransitionTime"] = json!(then);
            }
            let kind = resource["kind"].as_str().unwrap_or_default();
            let name = resource["metadata"]["name"].as_str().unwrap_or_default();
            namespace.set_status(kind, name, status).await?;
        }
        namespace.patch("Lease", LEASE, cluster::lease(then)).await.map(drop)
    }

    /// Strimzi 1.0 serves only `v1`, as later releases do, but leaves a failed connector alone.
    pub fn become_1_0(&self) {
        self.shared.is_1_0.store(true, Ordering::SeqCst);
    }

    /// The real one drops an event that has waited 10 s for the lock of its `KafkaConnect`.
    pub fn drop_next_events_of(&self, requests: &[&'static str]) {
        self.shared.to_drop.lock().unwrap_or_else(PoisonError::into_inner).extend(requests);
    }

    pub fn has_events_to_drop(&self) -> bool {
        !self.shared.to_drop.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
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
            cluster::add_storage(&mut spec["target"]);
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

impl Shared {
    async fn run(self: Arc<Self>) {
        tokio::join!(self.keep_reconciling(), self.keep_the_lease());
    }

    async fn keep_the_lease(&self) {
        loop {
            tokio::time::sleep(LEASE_RENEWED_EVERY).await;
            let renewed = cluster::lease(Timestamp::now());
            if !self.is_down.load(Ordering::SeqCst)
                && let Err(error) = self.namespace.patch("Lease", LEASE, renewed).await
            {
                eprintln!("the stand-in for Strimzi: {error:#}");
            }
        }
    }

    async fn keep_reconciling(&self) {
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
            let last = seen.get(&uid(&resource));
            let is_event = last.is_none_or(|(last, _)| *last != resource);
            if is_event || last.is_some_and(|(_, at)| at.elapsed() > FULL_PASS) {
                seen.insert(uid(&resource), (resource.clone(), Instant::now()));
                let is_skipped = if is_event {
                    self.drops_event(&resource)
                } else {
                    resource["kind"] == CONNECTOR && self.is_host_suspended().await?
                };
                if !is_skipped {
                    self.reconcile(resource).await?;
                }
            }
        }
        Ok(())
    }

    fn drops_event(&self, resource: &Value) -> bool {
        let request = &resource["metadata"]["annotations"][reconcile::OFFSETS];
        let mut to_drop = self.to_drop.lock().unwrap_or_else(PoisonError::into_inner);
        let index = to_drop.iter().position(|it| request == it);
        index.map(|index| to_drop.remove(index)).is_some()
    }

    /// The timed pass over the connectors is a part of their `KafkaConnect`'s own reconcile.
    async fn is_host_suspended(&self) -> Result<bool> {
        let host = self.namespace.get("KafkaConnect", HOST).await?;
        Ok(host["metadata"]["annotations"]["strimzi.io/pause-reconciliation"] == "true")
    }

    fn is_before_1_1(&self) -> bool {
        self.namespace.strimzi != "v1" || self.is_1_0.load(Ordering::SeqCst)
    }
}
