//! Moves pipelines and MonoVertices through their phases.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{MONO_VERTEX, PIPELINE, Pods, Shared, jobs, locked};
use crate::kubernetes::{Namespace, items};

const FINALIZER: &str = "numaflow.numaproj.io/pipeline-controller";
const PAUSED_AT: &str = "numaflow.numaproj.io/pause-timestamp";
pub const PIPELINE_NAME: &str = "numaflow.numaproj.io/pipeline-name";

pub struct Controller {
    pub namespace: Namespace,
    pub world: Shared,
}

fn name_of(resource: &Value) -> &str {
    resource["metadata"]["name"].as_str().unwrap_or_default()
}

fn condition(kind: &str, trouble: Option<(&str, &str)>) -> Value {
    let (status, (reason, message)) = (
        if trouble.is_some() { "False" } else { "True" },
        trouble.unwrap_or(("Successful", "Successful")),
    );
    json!({ "type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z" })
}

fn pods_status(is_paused: bool, is_pending: bool, crash: Option<&str>) -> Value {
    let all = u32::from(!is_paused);
    let trouble = crash
        .filter(|_| !is_paused)
        .map(|pod| format!("Pod {pod}-0: container \"udf\" is in CrashLoopBackOff"));
    let ready = if trouble.is_some() || is_pending { 0 } else { all };
    json!({
        "phase": if is_paused { "Paused" } else { "Running" },
        "replicas": all,
        "desiredReplicas": all,
        "readyReplicas": ready,
        "updatedReplicas": all,
        "updatedReadyReplicas": ready,
        "observedGeneration": 1,
        "conditions": [condition("PodsHealthy", trouble.as_deref().map(|why| ("PodCrashLoopBackOff", why)))],
    })
}

impl Controller {
    pub async fn pass(&self) -> Result<()> {
        if locked(&self.world).is_controller_down {
            return Ok(());
        }
        for mono in self.namespace.list(MONO_VERTEX).await? {
            let is_paused = mono["spec"]["lifecycle"]["desiredPhase"] == "Paused";
            let mut status = pods_status(is_paused, false, None);
            status["observedGeneration"] = mono["metadata"]["generation"].clone();
            locked(&self.world).pods(name_of(&mono)).is_paused = is_paused;
            self.set_status(MONO_VERTEX, &mono, status).await?;
        }
        let vertices = self.namespace.list("Vertex").await?;
        for pipeline in self.namespace.list(PIPELINE).await? {
            let its = vertices.iter().filter(|it| it["spec"]["pipelineName"] == name_of(&pipeline));
            self.reconcile(&pipeline, its.collect()).await?;
        }
        Ok(())
    }

    async fn reconcile(&self, pipeline: &Value, vertices: Vec<&Value>) -> Result<()> {
        let (name, metadata, spec, old) =
            (name_of(pipeline), &pipeline["metadata"], &pipeline["spec"], &pipeline["status"]);
        let patch = async |fields: Value| {
            self.namespace.patch(PIPELINE, name, json!({ "metadata": fields })).await.map(drop)
        };
        let is_over = |since: &Value, field: &str| {
            let grace = SignedDuration::from_secs(spec["lifecycle"][field].as_i64().unwrap_or(30));
            since
                .as_str()
                .and_then(|at| at.parse::<Timestamp>().ok())
                .is_some_and(|at| Timestamp::now() > at + grace)
        };
        let is_deleting = metadata["deletionTimestamp"].is_string();
        let is_stopping = is_deleting || spec["lifecycle"]["desiredPhase"] == "Paused";
        let pods = self.work(name, spec, is_stopping);
        let is_drained = !pods.is_daemon_down && pods.backlog.values().all(|waiting| *waiting == 0);

        if is_deleting
            && (is_drained || is_over(&metadata["deletionTimestamp"], "deletionGracePeriodSeconds"))
        {
            let uid = metadata["uid"].as_str().unwrap_or_default();
            jobs::start_clean_up(&self.namespace, name, uid).await?;
            for vertex in vertices {
                self.namespace.delete("Vertex", name_of(vertex)).await?;
            }
            locked(&self.world).pipelines.remove(name);
            return patch(json!({ "finalizers": null })).await;
        } else if is_deleting {
            let mut status = old.clone();
            (status["phase"], status["message"]) =
                (json!("Deleting"), json!("Deleting in progress"));
            return self.set_status(PIPELINE, pipeline, status).await;
        } else if metadata["finalizers"].is_null() {
            patch(json!({ "finalizers": [FINALIZER] })).await?;
        }

        let mut status =
            json!({ "phase": "Running", "observedGeneration": metadata["generation"] });
        let service = spec["interStepBufferServiceName"].as_str().unwrap_or("default");
        if self.namespace.get("InterStepBufferService", service).await?.is_null() {
            let message = format!("isbsvc {service} not found");
            status["conditions"] =
                json!([condition("Deployed", Some(("ReconcileFixedResourcesFailed", &message)))]);
            (status["phase"], status["message"]) = (json!("Failed"), json!(message));
            return self.set_status(PIPELINE, pipeline, status).await;
        }

        let paused_at = &metadata["annotations"][PAUSED_AT];
        if is_stopping == paused_at.is_null() {
            let now =
                is_stopping.then(|| Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
            patch(json!({ "annotations": { PAUSED_AT: now } })).await?;
        }
        let was_paused = old["phase"] == "Paused";
        let is_paused = is_stopping
            && (was_paused || is_drained || is_over(paused_at, "pauseGracePeriodSeconds"));
        if is_stopping {
            let (phase, message) = if is_paused {
                ("Paused", "Pipeline paused")
            } else {
                ("Pausing", "Pausing in progress")
            };
            (status["phase"], status["message"]) = (json!(phase), json!(message));
        }
        if is_paused && (old["drainedOnPause"] == true || (is_drained && !was_paused)) {
            status["drainedOnPause"] = json!(true);
        }
        locked(&self.world).pods(name).is_paused = is_paused;

        let crashing =
            pods.crashing.as_ref().map(|(vertex, _)| vertex.as_str()).filter(|_| !is_paused);
        self.deploy(pipeline, vertices, crashing, |vertex| {
            is_paused || (is_stopping && vertex.get("source").is_some())
        })
        .await?;
        let unhealthy = crashing.map(|vertex| format!("Vertex \"{vertex}\" is not healthy"));
        let rolling = pods
            .is_daemon_old
            .then_some(("Progressing", "Waiting for deployment spec update to be observed..."));
        status["conditions"] = json!([
            condition("Deployed", None),
            condition("DaemonServiceHealthy", rolling),
            condition("VerticesHealthy", unhealthy.as_deref().map(|why| ("Unavailable", why))),
        ]);
        self.set_status(PIPELINE, pipeline, status).await
    }

    /// A tenth of a second in the life of its pods.
    fn work(&self, name: &str, spec: &Value, are_sources_stopped: bool) -> Pods {
        let mut world = locked(&self.world);
        let pods = world.pods(name);
        let drains = if are_sources_stopped && !pods.is_paused { pods.drains } else { 0 };
        pods.backlog.values_mut().for_each(|waiting| *waiting = (*waiting - drains).max(0));
        if !pods.is_daemon_old {
            pods.spec = spec.clone();
        }
        pods.clone()
    }

    async fn deploy(
        &self,
        pipeline: &Value,
        mut existing: Vec<&Value>,
        crashing: Option<&str>,
        is_paused: impl Fn(&Value) -> bool,
    ) -> Result<()> {
        let name = name_of(pipeline);
        for vertex in items(&pipeline["spec"]["vertices"]) {
            let own = vertex["name"].as_str().unwrap_or_default();
            let full = format!("{name}-{own}");
            let mut spec = vertex.clone();
            spec["pipelineName"] = json!(name);
            let object = json!({ "metadata": { "labels": { PIPELINE_NAME: name } }, "spec": spec });
            let found = existing.extract_if(.., |it| name_of(it) == full).next().cloned();
            let resource = match found {
                Some(resource) => resource,
                None => self.namespace.create("Vertex", &full, object).await?,
            };
            let crash = (crashing == Some(own)).then_some(full.as_str());
            let is_pending = locked(&self.world).pods(name).pending.as_deref() == Some(own);
            let status = pods_status(is_paused(vertex), is_pending, crash);
            self.set_status("Vertex", &resource, status).await?;
        }
        for dropped in existing {
            self.namespace.delete("Vertex", name_of(dropped)).await?;
        }
        Ok(())
    }

    async fn set_status(&self, kind: &str, resource: &Value, status: Value) -> Result<()> {
        if resource["status"] != status {
            self.namespace.set_status(kind, name_of(resource), status).await?;
        }
        Ok(())
    }
}
