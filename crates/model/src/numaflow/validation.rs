//! The mistakes in a graph that make the controller fail a pipeline.
//!
//! Only the webhook, which is optional, reports them to a dry run. Without this check, a recreation
//! would find them after the old pipeline had been deleted.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::graph::edge;
use super::{MONO_VERTEX, name_of, role_of};
use crate::flow::Edge;
use crate::kubernetes::{Manifest, items};
use crate::text::join;
use crate::{Problem, Result};

/// A vertex's service is named `PIPELINE-VERTEX-headless`, which must be a DNS label.
const LONGEST_SERVICE_NAME: usize = 63;

pub fn check_spec(manifest: &Manifest) -> Result<()> {
    let spec = &manifest.exposed()["spec"];
    let checked = match manifest.text("/kind") {
        Some(MONO_VERTEX) => check_mono_vertex(spec),
        _ => check_graph(manifest.text("/metadata/name").unwrap_or_default(), spec),
    };
    checked.map_err(|why| Problem::invalid(format!("Numaflow would not run this spec: {why}.")))
}

fn require(holds: bool, why_not: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(why_not()) }
}

fn check_mono_vertex(spec: &Value) -> Result<(), String> {
    ["source", "sink"]
        .into_iter()
        .try_for_each(|end| require(spec[end].is_object(), || format!("it has no {end}")))
}

fn check_graph(pipeline: &str, spec: &Value) -> Result<(), String> {
    let edges: Vec<Edge> = items(&spec["edges"]).map(edge).collect();
    let mut names = BTreeSet::new();
    for name in items(&spec["vertices"]).map(name_of) {
        require(names.insert(name), || format!("two vertices are named “{name}”"))?;
    }
    let mut pairs = HashSet::new();
    for Edge { from, to, .. } in &edges {
        for end in [from, to] {
            require(names.contains(end.as_str()), || {
                format!("the edge {from} → {to} names “{end}”, and there is no such vertex")
            })?;
        }
        require(pairs.insert((from, to)), || format!("the edge {from} → {to} is there twice"))?;
    }
    for role in ["source", "sink"] {
        let has_one = items(&spec["vertices"]).any(|vertex| role_of(vertex) == role);
        require(has_one, || format!("it has no {role}"))?;
    }
    for vertex in items(&spec["vertices"]) {
        check_vertex(pipeline, vertex, &edges)
            .map_err(|why| format!("the vertex “{}” {why}", name_of(vertex)))?;
    }
    let apart = not_connected(names, &edges);
    require(apart.is_empty(), || format!("no edge joins {} to the rest", join(&apart)))
}

fn check_vertex(pipeline: &str, vertex: &Value, edges: &[Edge]) -> Result<(), String> {
    let name = name_of(vertex);
    let role = role_of(vertex);
    let kinds = ["source", "udf", "sink"].into_iter().filter(|kind| vertex[kind].is_object());
    require(kinds.count() == 1, || "needs exactly one of source, udf and sink".to_owned())?;
    require(format!("{pipeline}-{name}-headless").len() <= LONGEST_SERVICE_NAME, || {
        "has too long a name, together with the pipeline's".to_owned()
    })?;
    let is_fed = edges.iter().any(|edge| edge.to == name);
    require(is_fed != (role == "source"), || match is_fed {
        true => "is a source, and has an edge that leads to it".to_owned(),
        false => "has no edge that leads to it".to_owned(),
    })?;
    let feeds = edges.iter().any(|edge| edge.from == name);
    require(feeds != (role == "sink"), || match feeds {
        true => "is a sink, and has an edge that leaves it".to_owned(),
        false => "has no edge that leaves it".to_owned(),
    })?;
    let group_by = &vertex["udf"]["groupBy"];
    let is_unpartitioned = role == "source" || (role == "reduce" && group_by["keyed"] != true);
    require(!is_unpartitioned || vertex["partitions"].as_i64().unwrap_or(1) <= 1, || {
        "can have only one partition".to_owned()
    })?;
    let storages = group_by["storage"].as_object().map_or(0, |kinds| kinds.len());
    require(role != "reduce" || storages == 1, || {
        "needs exactly one kind of groupBy.storage".to_owned()
    })
}

/// Those that no chain of edges, in either direction, joins to the first vertex.
fn not_connected<'a>(mut names: BTreeSet<&'a str>, edges: &'a [Edge]) -> Vec<String> {
    let mut to_visit = Vec::from_iter(names.pop_first());
    while let Some(name) = to_visit.pop() {
        let touching = edges.iter().filter(|edge| edge.from == name || edge.to == name);
        let ends = touching.flat_map(|edge| [edge.from.as_str(), edge.to.as_str()]);
        to_visit.extend(ends.filter(|end| names.remove(end)));
    }
    names.into_iter().map(str::to_owned).collect()
}
