//! The sandbox's connectors as MSK Connect would show them, with three whose pauses fail, each in its
//! own way. Those that the lab's worker also runs have real lag, records and traces.

use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use super::{Aws, Connector, Ending, Moto, Tasks};
use crate::Lab;

const MIRRORED: [(&str, Tasks); 5] = [
    ("orders-export", Tasks(2, 0, 0)),
    ("audit-archive", Tasks(0, 1, 0)),
    ("payments-ledger", Tasks(0, 0, 1)),
    ("warehouse-sync", Tasks(2, 0, 1)),
    ("web-access-log", Tasks(1, 0, 0)),
];
const FAILING: [(&str, Ending); 3] = [
    ("cdc-pause-never-arrives", Ending::NeverArrives),
    ("cdc-pause-tasks-lag", Ending::TasksLag),
    ("cdc-pause-sticks", Ending::Sticks),
];

/// The lab must have the sandbox's connectors.
pub async fn start(lab: &Lab, moto: &Moto) -> Result<Aws> {
    let aws = Aws::start(moto, []).await?;
    aws.world().takes = Duration::from_secs(6);
    for (name, Tasks(_, paused, _)) in MIRRORED {
        let config = lab.config(name).await?;
        aws.world().connectors.push(Connector::sink(name).with(|it| {
            (it.config, it.autoscaled) = (config, paused > 0);
            it.bootstrap.clone_from(&lab.bootstrap);
            it.state = if paused > 0 { "PAUSED" } else { "RUNNING" };
        }));
        let status = lab.rest(Method::GET, &[name, "status"], None).await?;
        for (task, number) in status["tasks"].as_array().into_iter().flatten().zip(0..) {
            if let Some(trace) = task["trace"].as_str() {
                aws.world().logs.write_failure(name, number, trace);
            }
        }
    }
    let config = json!({
        "connector.class": "io.debezium.connector.mysql.MySqlConnector",
        "database.hostname": "shop.example",
        "database.password": "sandbox-only",
    });
    aws.world().connectors.extend(FAILING.map(|(name, ending)| {
        Connector::sink(name).with(|it| (it.config, it.ending) = (config.clone(), ending))
    }));
    for (name, _) in FAILING {
        let waiting = format!("[{name}|task-0] Still waiting for the binlog of shop.example");
        aws.world().logs.write(name, "WARN", &waiting);
    }
    count_tasks(&aws).await?;
    Ok(aws)
}

/// Runs until it is dropped.
pub async fn publish_metrics(aws: &Aws) -> Result<()> {
    loop {
        tokio::time::sleep(Duration::from_secs(60)).await;
        count_tasks(aws).await?;
    }
}

async fn count_tasks(aws: &Aws) -> Result<()> {
    let all = MIRRORED.into_iter().chain(FAILING.map(|(name, _)| (name, Tasks(1, 0, 0))));
    for (name, Tasks(running, paused, errored)) in all {
        let is_paused =
            aws.world().connectors.iter().any(|it| it.name == name && it.state == "PAUSED");
        let up = running + paused;
        aws.count(name, if is_paused { Tasks(0, up, errored) } else { Tasks(up, 0, errored) })
            .await?;
    }
    Ok(())
}
