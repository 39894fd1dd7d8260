//! Whether a pipeline's spec can be changed in place.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::graph::edge;
use super::{INSTANCE, LIFECYCLE, MONO_VERTEX, PAUSED_AT, Pipeline, name_of, role_of};
use crate::configs::Difference;
use crate::flow::{Blocker, Edge};
use crate::kubernetes::{Manifest, Resource, items};
use crate::text::{join, thousands};
use crate::workload::Workload;

/// Parts of a container that do not decide what it makes of a message.
const NOT_PROCESSING: [&str; 6] =
    ["resources", "imagePullPolicy", "securityContext", "livenessProbe", "readinessProbe", "ports"];

pub fn manifest(pipeline: &Workload) -> Manifest {
    manifest_of(&Pipeline::of(pipeline).resource)
}

pub fn changes(pipeline: &Workload, new: &Manifest) -> Vec<Difference> {
    pipeline.config.differences(&keeping_lifecycle(new.clone(), &Pipeline::default()).config())
}

/// Without what a pause or the autoscaler writes, so that neither counts as a change of spec.
pub(super) fn manifest_of(resource: &Resource) -> Manifest {
    keeping_lifecycle(Manifest::of(resource.json()), &Pipeline::default())
}

/// With the phase and the replicas that the live one has, so that an update never resumes it.
pub fn keeping_lifecycle(manifest: Manifest, live: &Pipeline) -> Manifest {
    let (phase, replicas) =
        (&live.resource.at(LIFECYCLE)["desiredPhase"], live.resource.at("/spec/replicas"));
    let mut kept = manifest.with(LIFECYCLE, "desiredPhase", phase.clone()).with(
        "/metadata/annotations",
        PAUSED_AT,
        Value::Null,
    );
    if kept.text("/kind") == Some(MONO_VERTEX) {
        kept = kept.with("/spec", "replicas", replicas.clone());
    }
    for (parent, key) in [("/spec", "lifecycle"), ("/metadata", "annotations")] {
        if kept.exposed().pointer(parent).is_some_and(|parent| parent[key] == json!({})) {
            kept = kept.with(parent, key, Value::Null);
        }
    }
    kept
}

/// Those that the webhook forbids come first. Numaflow's own list is not exhaustive, so none proves
/// nothing.
pub fn blockers(pipeline: &Workload, new: &Manifest) -> Vec<Blocker> {
    let (it, old) = (Pipeline::of(pipeline), manifest(pipeline));
    if it.is_mono() {
        return Vec::new();
    }
    let (old, new) = (old.exposed(), new.exposed());
    let (was, is) = (vertices(old), vertices(new));
    let changed = |facet: &dyn Fn(&Value) -> Value| -> Vec<String> {
        let differs =
            |name: &&&str| is.get(**name).is_some_and(|new| facet(new) != facet(was[**name]));
        was.keys().filter(differs).map(|name| (*name).to_owned()).collect()
    };
    let of_reduce = |facet: fn(&Value) -> Value| -> Vec<String> {
        let stays =
            |name: &String| [&was, &is].iter().all(|all| role_of(all[name.as_str()]) == "reduce");
        changed(&facet).into_iter().filter(stays).collect()
    };
    let naming = |names: Vec<String>, text: &str| {
        (!names.is_empty()).then(|| text.replace("{}", &join(&names)))
    };
    let service = |it: &Value| {
        it["spec"]["interStepBufferServiceName"]
            .as_str()
            .filter(|it| !it.is_empty())
            .unwrap_or("default")
            .to_owned()
    };
    let instance = &new["metadata"]["annotations"][INSTANCE];

    let forbidden = [
        (service(old) != service(new)).then(|| "Its buffer service changes.".to_owned()),
        (instance.is_string() && *instance != old["metadata"]["annotations"][INSTANCE])
            .then(|| "Its controller instance changes.".to_owned()),
        naming(changed(&|vertex| json!(role_of(vertex))), "The type of {} changes."),
        naming(of_reduce(partitions), "The partitions of the keyed reduce {} change."),
        naming(
            of_reduce(|vertex| vertex["udf"]["groupBy"]["storage"].clone()),
            "The storage of the reduce {} changes.",
        ),
    ];
    let only_in = |these: &BTreeMap<&str, _>, those: &BTreeMap<&str, _>| -> Vec<String> {
        these
            .keys()
            .filter(|name| !those.contains_key(*name))
            .map(|name| (*name).to_owned())
            .collect()
    };
    let over = match it.backlog() {
        Some(0) => None,
        Some(waiting) => Some(format!("a backlog of {}", thousands(waiting))),
        None => Some("a backlog that the daemon does not tell".to_owned()),
    };
    let advised = [
        naming(only_in(&was, &is), "It loses {}. In place, a buffer that is no longer needed is deleted undrained."),
        naming(only_in(&is, &was), "It gains {}."),
        naming(edges(old).symmetric_difference(&edges(new)).cloned().collect(), "Its edges change: {}."),
        over.and_then(|over| naming(changed(&processing), &format!("The processing in {{}} changes over {over}, which the new code may not be able to read."))),
    ];
    let as_blockers = |is_forbidden| move |text| Blocker { text, is_forbidden };
    let forbidden = forbidden.into_iter().flatten().map(as_blockers(true));
    forbidden.chain(advised.into_iter().flatten().map(as_blockers(false))).collect()
}

fn vertices(manifest: &Value) -> BTreeMap<&str, &Value> {
    items(&manifest["spec"]["vertices"]).map(|vertex| (name_of(vertex), vertex)).collect()
}

fn edges(manifest: &Value) -> BTreeSet<String> {
    let named = |Edge { from, to, condition }| match condition {
        Some(condition) => format!("{from} → {to} if {condition}"),
        None => format!("{from} → {to}"),
    };
    items(&manifest["spec"]["edges"]).map(edge).map(named).collect()
}

/// A reduce that is not keyed has one, whatever its spec says.
fn partitions(vertex: &Value) -> Value {
    let set = vertex["partitions"].as_u64().filter(|_| vertex["udf"]["groupBy"]["keyed"] == true);
    json!(set.unwrap_or(1).max(1))
}

fn processing(vertex: &Value) -> Value {
    fn strip(value: &mut Value) {
        let Some(fields) = value.as_object_mut() else { return };
        fields.retain(|key, _| !NOT_PROCESSING.contains(&key.as_str()) && key != "storage");
        fields.values_mut().for_each(strip);
    }
    let mut code =
        json!({ "source": vertex["source"], "udf": vertex["udf"], "sink": vertex["sink"] });
    strip(&mut code);
    code
}
