//! The Job that deletes a deleted pipeline's buffers. Nothing owns it, and nothing waits for it.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::controller::PIPELINE_NAME;
use super::{Shared, locked};
use crate::kubernetes::Namespace;

pub async fn start_clean_up(namespace: &Namespace, pipeline: &str, uid: &str) -> Result<()> {
    let name = format!("{pipeline}-cln-{}", &uid[..6]);
    if namespace.get("Job", &name).await?.is_null() {
        let pod = json!({ "restartPolicy": "OnFailure", "containers": [{ "name": "main", "image": "numaflow" }] });
        let job = json!({ "metadata": { "labels": { PIPELINE_NAME: pipeline } }, "spec": { "template": { "spec": pod } } });
        namespace.create("Job", &name, job).await?;
    }
    Ok(())
}

/// A Job deletes the buffers by their names, whichever pipeline has those by then.
pub async fn run(namespace: &Namespace, world: &Shared) -> Result<()> {
    if locked(world).are_jobs_pending {
        return Ok(());
    }
    for job in
        namespace.list("Job").await?.iter().filter(|job| job["status"]["succeeded"].is_null())
    {
        let text =
            |pointer: &str| job.pointer(pointer).and_then(|it| it.as_str()).unwrap_or_default();
        let pipeline = job["metadata"]["labels"][PIPELINE_NAME].as_str().unwrap_or_default();
        if let Some(pods) = locked(world).pipelines.get_mut(pipeline) {
            pods.has_lost_its_buffers = true;
        }
        let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let conditions = ["SuccessCriteriaMet", "Complete"]
            .map(|kind| json!({ "type": kind, "status": "True" }));
        let status = json!({ "succeeded": 1, "startTime": now, "completionTime": now, "conditions": conditions });
        namespace.set_status("Job", text("/metadata/name"), status).await?;
    }
    Ok(())
}
