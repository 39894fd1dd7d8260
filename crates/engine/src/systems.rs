//! The one place that names the adapters.

use std::sync::Arc;

use penstock_adapter::Adapter;
use penstock_connect::Connect;
use penstock_kafka::Signer;
use penstock_liftbridge::Liftbridge;
use penstock_model::Result;
use penstock_model::connection::{Aws, AwsProfile, KubeContext, System, Unlocked};
use penstock_msk::{Login, Msk};
use penstock_numaflow::Numaflow;
use penstock_strimzi::Strimzi;
use tokio::runtime::Handle;

use crate::{Engine, blocking};

pub fn adapter(system: &System, secrets: &Unlocked) -> Result<Arc<dyn Adapter>> {
    Ok(match system {
        System::Connect(endpoint) => Arc::new(Connect::new(endpoint, secrets)?),
        System::Msk(aws) => Arc::new(Msk::new(aws, secrets)),
        System::Strimzi(place) => Arc::new(Strimzi::new(place)),
        System::Numaflow(place) => Arc::new(Numaflow::new(place)),
        System::Liftbridge(brokers) => Arc::new(Liftbridge::new(brokers, secrets)?),
    })
}

/// The system's name, if its own files turn the check of its certificate off.
pub fn unverified(system: &System) -> Option<&'static str> {
    let (System::Strimzi(place) | System::Numaflow(place)) = system else { return None };
    let contexts = penstock_kubernetes::contexts(place.kubeconfig.as_deref()).ok()?;
    contexts
        .iter()
        .any(|it| it.name == place.context && it.skips_verification)
        .then_some("Kubernetes")
}

/// For a broker that takes MSK's IAM login.
pub fn signer(aws: &Aws, secrets: &Unlocked) -> Signer {
    let login = Login::new(aws, secrets);
    Box::new(move || Handle::current().block_on(login.kafka_token()))
}

impl Engine {
    pub async fn aws_profiles(&self) -> Result<Vec<AwsProfile>> {
        penstock_msk::profiles().await
    }

    /// With no file, those that `kubectl` has.
    pub async fn kube_contexts(&self, kubeconfig: Option<String>) -> Result<Vec<KubeContext>> {
        blocking(move || penstock_kubernetes::contexts(kubeconfig.as_deref())).await
    }
}
