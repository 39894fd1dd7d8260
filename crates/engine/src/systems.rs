//! The one place that names the adapters.

use std::sync::Arc;

use penstock_adapter::Adapter;
use penstock_connect::Connect;
use penstock_kafka::Signer;
use penstock_model::Result;
use penstock_model::connection::{Aws, AwsProfile, System, Unlocked};
use penstock_msk::{Login, Msk};
use tokio::runtime::Handle;

use crate::Engine;

pub fn adapter(system: &System, secrets: &Unlocked) -> Result<Arc<dyn Adapter>> {
    Ok(match system {
        System::Connect(endpoint) => Arc::new(Connect::new(endpoint, secrets)?),
        System::Msk(aws) => Arc::new(Msk::new(aws, secrets)),
    })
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
}
