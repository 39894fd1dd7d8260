//! Finds connectors in their resources, with what surrounds each, and edits them.

use std::collections::HashMap;

use penstock_kubernetes::{Api, CONFIG_MAPS, Group, Kind, Manner};
use penstock_model::kubernetes::{Name, Resource, is_name};
use penstock_model::strimzi::{CLUSTER_LABEL, Connector, Setting};
use penstock_model::{Code, Result};
use serde_json::Value;

/// Where both are served, only the older schema has both layouts of a `KafkaMirrorMaker2`.
const STRIMZI: Group =
    Group { product: "Strimzi", name: "kafka.strimzi.io", versions: &["v1beta2", "v1"] };
const CONNECTORS: Kind = Kind { group: &STRIMZI, plural: "kafkaconnectors" };
const MIRRORS: Kind = Kind { group: &STRIMZI, plural: "kafkamirrormaker2s" };
const HOSTS: Kind = Kind { group: &STRIMZI, plural: "kafkaconnects" };

const WANTED: [(Kind, &[&str]); 3] = [
    (CONNECTORS, &["patch", "delete"]),
    (MIRRORS, &["patch"]),
    (CONFIG_MAPS, &["get", "create", "patch"]),
];

pub fn kind_of(connector: &Connector) -> Kind {
    if connector.is_mirror() { MIRRORS } else { CONNECTORS }
}

pub fn name_of(connector: &Connector) -> Name<'_> {
    let resource = &connector.resource;
    Name {
        namespace: resource.namespace(),
        name: &connector.name,
        holder: connector.is_mirror().then(|| resource.name()),
    }
}

/// With what could not be read.
pub async fn all(api: &Api) -> Result<(Vec<Connector>, Vec<String>)> {
    let takes_restart_arguments = is_recent(api).await?;
    let (own, mirrors, hosts) =
        tokio::try_join!(api.watched(CONNECTORS), api.watched(MIRRORS), api.watched(HOSTS))?;
    let (resources, gaps) = own.with(mirrors)?;
    let hosts: HashMap<_, _> =
        hosts.resources.iter().map(|it| ((it.namespace(), it.name()), it)).collect();
    let rights = api.rights_to(&resources, &WANTED).await;
    let connectors = resources.iter().flat_map(|resource| {
        let host = host_name(resource).and_then(|name| hosts.get(&(resource.namespace(), name)));
        let rights = rights.get(resource.namespace()).cloned().unwrap_or_default();
        Connector::all_in(
            resource,
            &Setting { host: host.copied().cloned(), rights, takes_restart_arguments },
        )
    });
    Ok((connectors.collect(), gaps))
}

pub async fn one(api: &Api, id: &str) -> Result<Connector> {
    let Name { namespace, name, holder } = Name::parse(id, &api.place)?;
    // Only MirrorMaker 2's connectors have names that no resource can.
    let resources = match holder {
        Some(holder) => Vec::from_iter(api.get(MIRRORS, namespace, holder).await?),
        None if is_name(name) => Vec::from_iter(api.get(CONNECTORS, namespace, name).await?),
        None => match api.list(MIRRORS, namespace, None).await {
            Err(problem) if problem.code == Code::NotInstalled => Vec::new(),
            listed => listed?,
        },
    };
    let all =
        resources.iter().flat_map(|resource| Connector::all_in(resource, &Setting::default()));
    let named = all.filter(|it| it.name == name).map(|it| (name_of(&it).id(&api.place), it));
    let mut connector = Name::only(id, named.collect())?;
    let host = async { api.get(HOSTS, namespace, host_name(&connector.resource)?).await.ok()? };
    let (host, rights) = tokio::join!(host, api.rights(namespace, &WANTED));
    connector.setting = Setting { host, rights, takes_restart_arguments: is_recent(api).await? };
    Ok(connector)
}

/// Returns the connector as it is afterwards.
pub async fn edit(
    api: &Api,
    seen: &Connector,
    edit: impl Fn(&Connector) -> Result<Value>,
) -> Result<Connector> {
    let within =
        |resource: &Resource| seen.as_in(resource).ok_or_else(|| Name::missing(&seen.name));
    within(
        &api.edit(kind_of(seen), &seen.resource, Manner::Strict, |now| edit(&within(now)?)).await?,
    )
}

fn host_name(resource: &Resource) -> Option<&str> {
    resource.label(CLUSTER_LABEL).filter(|_| resource.kind() == "KafkaConnector")
}

/// Restart arguments came in 0.48, and `v1` in 0.49. Nothing that is readable tells 0.48 from 0.47.
async fn is_recent(api: &Api) -> Result<bool> {
    Ok(api.versions(CONNECTORS).await?.contains(&"v1"))
}
