//! A few pipelines, for anyone who wants to look.

use anyhow::Result;
use serde_json::json;

use super::{MONO_VERTEX, Numaflow, PIPELINE, chain, map, reduce};
use crate::kubernetes::Namespace;

pub async fn start(namespace: &Namespace) -> Result<Numaflow> {
    let numaflow = Numaflow::start(namespace).await?;
    super::add_buffer_service(namespace).await?;
    let mut orders = chain(&[
        map("enrich"),
        reduce("totals", json!({ "persistentVolumeClaim": { "volumeSize": "1Gi" } })),
    ]);
    let suspect = json!({ "from": "enrich", "to": "review", "conditions": { "tags": { "values": ["suspect"] } } });
    for (list, extra) in
        [("vertices", json!({ "name": "review", "sink": { "log": {} } })), ("edges", suspect)]
    {
        orders[list].as_array_mut().into_iter().for_each(|list| list.push(extra.clone()));
    }
    let pipelines = [
        ("order-totals", orders, ("totals", 1_840), 25),
        ("fraud-scores", chain(&[map("parse"), map("score")]), ("score", 24_610), 0),
        (
            "session-windows",
            chain(&[reduce("sessions", json!({ "emptyDir": {} }))]),
            ("sessions", 42),
            5,
        ),
    ];
    for (name, spec, (vertex, waiting), drains) in pipelines {
        namespace.create(PIPELINE, name, json!({ "spec": spec })).await?;
        let mut world = numaflow.world();
        let pods = world.pods(name);
        (pods.backlog, pods.drains, pods.rate) =
            ([(vertex.to_owned(), waiting)].into(), drains, Some(118.4));
    }
    let said = "UDF_EXECUTION_ERROR(udf): KeyError: 'card_country'\nTraceback (most recent call last):\n  File \"score.py\", line 31, in handle";
    numaflow.world().pods("fraud-scores").crashing = Some(("score".to_owned(), said.to_owned()));
    numaflow.world().pods("audit-copy").rate = Some(12.0);
    namespace
        .create(
            MONO_VERTEX,
            "audit-copy",
            json!({ "spec": { "source": { "generator": {} }, "sink": { "log": {} } } }),
        )
        .await?;
    Ok(numaflow)
}
