//! The daemons' REST API, in Protobuf's JSON: 64-bit numbers are quoted, and empty lists left out.

use serde_json::{Value, json};

use super::{Pods, World};
use crate::kubernetes::items;

pub fn answer(world: &mut World, namespace: &str, service: &str, path: &str) -> Option<Value> {
    let host = service.strip_prefix("https:")?.strip_suffix("-daemon-svc:4327")?;
    let name = host.trim_end_matches("-mv");
    let pods =
        world.pipelines.get_mut(name).filter(|it| !it.is_daemon_down && !it.has_daemon_crashed)?;
    let segments: Vec<&str> = path.strip_prefix("/api/v1/")?.split('/').collect();
    Some(match segments[..] {
        ["metrics"] => json!({ "metrics": metrics(pods, name) }),
        ["mono-vertices", _, "errors"] => errors(pods, name),
        ["pipelines", _, "buffers"] => {
            let readers = items(&pods.spec["vertices"]).filter(|it| it.get("source").is_none());
            let buffer = |vertex: &str| {
                let waiting = pods.backlog.get(vertex).copied().unwrap_or(0);
                json!({
                    "pipeline": name, "bufferName": format!("{namespace}-{name}-{vertex}-0"),
                    "pendingCount": waiting.to_string(), "ackPendingCount": "0", "totalMessages": waiting.to_string(),
                    "bufferLength": "30000", "bufferUsageLimit": 0.8, "bufferUsage": waiting as f64 / 30_000.0, "isFull": waiting >= 24_000,
                })
            };
            json!({ "buffers": readers.filter_map(|it| it["name"].as_str()).map(buffer).collect::<Value>() })
        }
        ["pipelines", _, "watermarks"] => {
            let watermark = |edge: &Value| json!({ "pipeline": name, "from": edge["from"], "to": edge["to"], "watermarks": ["-1"], "isWatermarkEnabled": true });
            json!({ "pipelineWatermarks": items(&pods.spec["edges"]).map(watermark).collect::<Value>() })
        }
        ["pipelines", _, "vertices", vertex, "metrics"] => {
            pods.has_daemon_crashed = items(&pods.spec["vertices"]).all(|it| it["name"] != vertex);
            (!pods.has_daemon_crashed)
                .then(|| json!({ "vertexMetrics": [metrics(pods, vertex)] }))?
        }
        ["pipelines", _, "vertices", vertex, "errors"] => errors(pods, vertex),
        _ => return None,
    })
}

fn metrics(pods: &Pods, vertex: &str) -> Value {
    let is_crashing = pods.crashing.as_ref().is_some_and(|(name, _)| name == vertex);
    let rate = pods.rate.filter(|_| !pods.is_paused && !is_crashing);
    let pending = rate.map_or(i64::MIN, |_| pods.backlog.get(vertex).copied().unwrap_or(0));
    let over_time =
        |value: Value| json!({ "1m": value, "5m": value, "15m": value, "default": value });
    json!({ "processingRates": over_time(json!(rate.unwrap_or(i64::MIN as f64))), "pendings": over_time(json!(pending.to_string())) })
}

fn errors(pods: &Pods, vertex: &str) -> Value {
    let Some((_, said)) = pods.crashing.as_ref().filter(|(name, _)| name == vertex) else {
        return json!({});
    };
    let (message, details) = said.split_once('\n').unwrap_or((said, ""));
    let error = json!({ "container": "udf", "timestamp": "2026-01-01T03:07:00Z", "code": "Internal error", "message": message, "details": details });
    json!({ "errors": [{ "replica": format!("{vertex}-0"), "containerErrors": [error] }] })
}
