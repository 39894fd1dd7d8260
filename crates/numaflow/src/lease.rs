//! Reads the controller's Lease, the only sign that anything still renews the pipelines' statuses.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use penstock_kubernetes::{Api, LEASES};
use penstock_model::locked;
use penstock_model::numaflow::{INSTANCE, Pipeline, is_controller_down};

/// A controller that runs as a named instance has another.
const NAME: &str = "numaflow-controller-lock";
const READING_LASTS: Duration = Duration::from_secs(15);
/// Each refusal is a line in the cluster's audit log.
const FAILURE_LASTS: Duration = Duration::from_secs(120);

/// The latest answer, and until when it is used.
#[derive(Default)]
pub struct Lease(Mutex<Option<(Option<bool>, Instant)>>);

impl Lease {
    /// Tells each pipeline whether its controller is down, where that can be known.
    pub async fn tell(&self, api: &Api, pipelines: &mut [Pipeline]) {
        let is_down = self.is_down(api).await;
        for pipeline in pipelines.iter_mut().filter(|it| it.resource.annotation(INSTANCE).is_none())
        {
            pipeline.is_controller_down = is_down;
        }
    }

    async fn is_down(&self, api: &Api) -> Option<bool> {
        let known = *locked(&self.0);
        if let Some((answer, _)) = known.filter(|(_, until)| Instant::now() < *until) {
            return answer;
        }
        let (answer, lasts) = match api.find_everywhere(LEASES, NAME).await {
            Ok(leases) => (is_controller_down(&leases, Timestamp::now()), READING_LASTS),
            Err(_) => (None, FAILURE_LASTS),
        };
        *locked(&self.0) = Some((answer, Instant::now() + lasts));
        answer
    }
}
