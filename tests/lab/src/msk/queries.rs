//! Looks into `GetMetricData`'s CBOR, to see what AWS would bill, and to make one query fail.

use anyhow::{Context as _, Result};
use ciborium::Value;

/// One metric of one connector, which is what AWS bills.
#[derive(Debug, Clone)]
pub struct Query {
    pub connector: String,
    pub metric: String,
    id: String,
}

pub(super) fn asked_in(request: &[u8]) -> Result<Vec<Query>> {
    let request: Value = ciborium::from_reader(request)?;
    let query = |query: &Value| {
        let metric = field(field(query, "MetricStat")?, "Metric")?;
        let dimension = field(metric, "Dimensions")?.as_array()?.first()?;
        Some(Query {
            connector: text(dimension, "Value")?,
            metric: text(metric, "MetricName")?,
            id: text(query, "Id")?,
        })
    };
    let queries = field(&request, "MetricDataQueries").and_then(Value::as_array);
    queries.and_then(|all| all.iter().map(query).collect()).context("the queries are not whole")
}

/// The same reply, in which these queries have the status `InternalError` and no points.
pub(super) fn with_failures(reply: &[u8], failing: &[Query]) -> Result<Vec<u8>> {
    let reply: Value = ciborium::from_reader(reply)?;
    let results = field(&reply, "MetricDataResults").and_then(Value::as_array);
    let mut results = results.context("the reply has no results")?.clone();
    for result in &mut results {
        if let Some(query) = failing.iter().find(|it| text(result, "Id").as_ref() == Some(&it.id)) {
            let id = ("Id".into(), query.id.as_str().into());
            *result = Value::Map(vec![id, ("StatusCode".into(), "InternalError".into())]);
        }
    }
    let mut bytes = Vec::new();
    let reply = Value::Map(vec![("MetricDataResults".into(), Value::Array(results))]);
    ciborium::into_writer(&reply, &mut bytes)?;
    Ok(bytes)
}

fn field<'a>(map: &'a Value, name: &str) -> Option<&'a Value> {
    map.as_map()?.iter().find_map(|(key, value)| (key.as_text() == Some(name)).then_some(value))
}

fn text(map: &Value, name: &str) -> Option<String> {
    field(map, name)?.as_text().map(str::to_owned)
}
