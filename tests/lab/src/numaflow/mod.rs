//! Stand-ins for Numaflow's controller and daemons, on the real API server. No pod runs: a test says
//! what waits in the buffers, and whether that drains.

mod controller;
mod daemon;
mod jobs;
pub mod sandbox;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::kubernetes::{Front, Namespace};
use crate::locked;

pub const PIPELINE: &str = "Pipeline";
pub const MONO_VERTEX: &str = "MonoVertex";

/// For one namespace. It stops when it is dropped.
pub struct Numaflow {
    /// The way to the API server on which the daemons answer.
    pub front: Front,
    world: Shared,
    _task: JoinSet<()>,
}

type Shared = Arc<Mutex<World>>;

#[derive(Default)]
pub struct World {
    pub is_controller_down: bool,
    /// Whether the Jobs that delete buffers have to wait, as they do for a node or an image.
    pub are_jobs_pending: bool,
    pipelines: HashMap<String, Pods>,
}

/// What a pipeline's pods and buffers would be doing.
#[derive(Default, Clone)]
pub struct Pods {
    /// By the vertex that reads it.
    pub backlog: BTreeMap<String, i64>,
    /// How much of each backlog is worked off in a tenth of a second, once the sources have stopped.
    pub drains: i64,
    /// With none, the daemon has no figures.
    pub rate: Option<f64>,
    /// A vertex whose container crashes, and its last words.
    pub crashing: Option<(String, String)>,
    /// A vertex whose pod cannot be scheduled. The controller calls that healthy.
    pub pending: Option<String>,
    pub is_daemon_down: bool,
    /// Whether the daemon still runs with the spec that it had.
    pub is_daemon_old: bool,
    /// Whether the daemon has been asked about a vertex that it does not know.
    pub has_daemon_crashed: bool,
    /// Whether the clean-up of an earlier pipeline of its name has run after it was created.
    pub has_lost_its_buffers: bool,
    /// The spec that the daemon runs with.
    spec: Value,
    is_paused: bool,
}

impl World {
    pub fn pods(&mut self, pipeline: &str) -> &mut Pods {
        self.pipelines.entry(pipeline.to_owned()).or_default()
    }
}

impl Numaflow {
    pub async fn start(namespace: &Namespace) -> Result<Self> {
        let world = Shared::default();
        let (for_daemons, name) = (Arc::clone(&world), namespace.name.clone());
        let daemons = move |service: &str, path: &str| {
            daemon::answer(&mut locked(&for_daemons), &name, service, path)
        };
        let (controller, mut task) = (
            controller::Controller { namespace: namespace.clone(), world: Arc::clone(&world) },
            JoinSet::new(),
        );
        task.spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_millis(100)).await;
                // A conflict is put right by the next pass.
                controller.pass().await.ok();
                jobs::run(&controller.namespace, &controller.world).await.ok();
            }
        });
        Ok(Self { front: Front::start(namespace, Box::new(daemons)).await?, world, _task: task })
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        locked(&self.world)
    }
}

/// Without it, every pipeline in the namespace fails.
pub async fn add_buffer_service(namespace: &Namespace) -> Result<()> {
    let spec = json!({ "jetstream": { "version": "latest" } });
    namespace.create("InterStepBufferService", "default", json!({ "spec": spec })).await.map(drop)
}

/// The spec of a pipeline that goes from `in` through these vertices to `out`.
pub fn chain(middle: &[Value]) -> Value {
    let (source, sink) = (
        json!({ "name": "in", "source": { "generator": { "rpu": 5 } } }),
        json!({ "name": "out", "sink": { "log": {} } }),
    );
    let vertices = [&[source], middle, &[sink]].concat();
    let edges: Vec<Value> = vertices
        .windows(2)
        .map(|pair| json!({ "from": pair[0]["name"], "to": pair[1]["name"] }))
        .collect();
    json!({ "vertices": vertices, "edges": edges })
}

pub fn map(name: &str) -> Value {
    json!({ "name": name, "udf": { "container": { "image": format!("shop/{name}:1") } } })
}

pub fn reduce(name: &str, storage: Value) -> Value {
    let mut vertex = map(name);
    vertex["udf"]["groupBy"] =
        json!({ "window": { "fixed": { "length": "60s" } }, "keyed": true, "storage": storage });
    vertex
}
