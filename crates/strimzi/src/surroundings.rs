//! Reads what lies around the connectors: the operator's Lease, and the `Kafka` resources.
//!
//! Both are optional. What cannot be read is unknown, and never fails a list.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use penstock_kubernetes::{Api, Kind, LEASES};
use penstock_model::kubernetes::Resource;
use penstock_model::strimzi::{self, LEASE};
use penstock_model::{Code, Result, locked};

use crate::connectors::KAFKAS;

/// It is far shorter than the silence after which an operator counts as down.
const READING_LASTS: Duration = Duration::from_secs(15);
/// Each refusal is a line in the cluster's audit log.
const REFUSAL_LASTS: Duration = Duration::from_secs(120);
const EVERYWHERE: &str = "";

/// By kind and namespace: what was found if it could be read, and until when that is used.
type Readings = HashMap<(Kind, String), (Option<Vec<Resource>>, Instant)>;

#[derive(Default)]
pub struct Surroundings(Mutex<Readings>);

impl Surroundings {
    /// Without the right to look everywhere, those in these namespaces and in the connection's.
    pub async fn leases(&self, api: &Api, namespaces: BTreeSet<&str>) -> Vec<Resource> {
        let everywhere = api.find_everywhere(LEASES, LEASE);
        if let Some(leases) = self.recent(LEASES, EVERYWHERE, everywhere).await {
            return leases;
        }
        let mut namespaces: BTreeSet<String> = namespaces.into_iter().map(str::to_owned).collect();
        namespaces.extend(api.place.namespaces.iter().cloned());
        let mut leases = Vec::new();
        for namespace in namespaces {
            let read = async { Ok(Vec::from_iter(api.get(LEASES, &namespace, LEASE).await?)) };
            leases.extend(self.recent(LEASES, &namespace, read).await.unwrap_or_default());
        }
        leases
    }

    pub async fn kafka_cluster_id(&self, api: &Api, host: &Resource) -> Option<String> {
        let mut kafkas = Vec::new();
        for namespace in BTreeSet::from_iter(strimzi::kafka_namespaces(host)) {
            let read = api.list(KAFKAS, namespace, None);
            kafkas.extend(self.recent(KAFKAS, namespace, read).await.unwrap_or_default());
        }
        strimzi::kafka_cluster_id(host, &kafkas)
    }

    async fn recent(
        &self,
        kind: Kind,
        namespace: &str,
        read: impl Future<Output = Result<Vec<Resource>>>,
    ) -> Option<Vec<Resource>> {
        let key = (kind, namespace.to_owned());
        let known = locked(&self.0).get(&key).cloned();
        if let Some((found, _)) = known.filter(|(_, until)| Instant::now() < *until) {
            return found;
        }
        let found = read.await;
        let is_refused = found.as_ref().is_err_and(|why| why.code == Code::Forbidden);
        let lasts = if is_refused { REFUSAL_LASTS } else { READING_LASTS };
        let found = found.ok();
        locked(&self.0).insert(key, (found.clone(), Instant::now() + lasts));
        found
    }
}
