//! Streams for somebody who wants to look.

use anyhow::Result;
use serde_json::json;

use super::Liftbridge;

const THREE_DAYS: i64 = 3 * 86_400 * 1_000_000_000;

pub async fn start() -> Result<Liftbridge> {
    let cluster = Liftbridge::stand_in(None).await?;
    for (name, partitions) in
        [("orders", 4), ("sensor-readings", 6), ("audit-2025", 2), ("tenant-north", 3)]
    {
        cluster.create(name, partitions).await?;
    }
    for number in 0..40 {
        let order =
            json!({ "order": 1000 + number, "total": 20 + number * 7 % 90, "currency": "EUR" });
        cluster.publish("orders", number % 4, &order.to_string()).await?;
        let reading = json!({ "sensor": number % 6, "celsius": 18 + number % 5 });
        cluster.publish("sensor-readings", number % 6, &reading.to_string()).await?;
    }
    cluster.pause("sensor-readings", &[1, 3, 4, 5], false).await?;
    cluster.call("SetStreamReadonly", json!({ "stream": "audit-2025", "flag": true })).await?;
    cluster.pause("audit-2025", &[], false).await?;
    cluster
        .call("SetCursor", json!({ "stream": "orders", "cursor": "billing", "offset": 6 }))
        .await?;
    cluster.world().streams.entry("tenant-north".into()).and_modify(|it| it.created -= THREE_DAYS);
    Ok(cluster)
}
