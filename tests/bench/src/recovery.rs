//! Recover on the real MongoDB sink, beside giving the same sink tolerance by hand.

use std::time::Instant;

use anyhow::{Result, ensure};
use penstock_lab::{Lab, Message, Mongo, until};
use penstock_support::cli::Cli;
use reqwest::Method;
use serde_json::json;

use crate::figures::{Amount, Target, median, print_limit, print_ratio};

const RECORDS: usize = 60_000;
const ROUNDS: usize = 3;

struct Bench<'a> {
    cluster: &'a Lab,
    mongo: &'a Mongo,
    cli: Cli,
}

pub async fn run(lab: &Lab) -> Result<()> {
    let mongo = Mongo::start(&lab.folder).await?;
    let cluster = lab.cluster_with_sinks("default", "").await?;
    let bench = Bench { cluster: &cluster, mongo: &mongo, cli: Cli::on_cluster(&cluster).await? };
    // The sink fails in its first poll, so all of the records wait. A first round warms the worker.
    let two = [100, 40_000];
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for round in 0..=ROUNDS {
        theirs.push(bench.tolerate(&format!("tolerated-{round}"), &two).await?);
        ours.push(bench.recover(&format!("recovered-{round}"), &two).await?);
    }
    let [ours, theirs] = [ours, theirs].map(|times| Amount(median(times[1..].to_vec()), "s"));
    let work = "Recover, 2 bad records in 60,000, MongoDB";
    print_ratio(work, ours, ("tolerance set by hand", theirs), Target::AtMost(3.0));
    drop(cluster);

    let cluster = lab.cluster_with_sinks("ten-seconds", "offset.flush.interval.ms=10000").await?;
    let bench = Bench { cluster: &cluster, mongo: &mongo, cli: Cli::on_cluster(&cluster).await? };
    let scattered: Vec<usize> = (100..RECORDS).step_by(300).collect();
    let seconds = bench.recover("scattered", &scattered).await?;
    print_limit("Recover, 200 bad records in 60,000, 10 s commits", Amount(seconds, "s"), 60.0);
    Ok(())
}

impl Bench<'_> {
    async fn fail(&self, name: &str, bad: &[usize]) -> Result<()> {
        let record = |number: usize| match bad.contains(&number) {
            true => Message::new("k", "not JSON"),
            false => Message::new("k", json!({ "id": number }).to_string()),
        };
        self.cluster.create_topic(name, 1, &[]).await?;
        self.cluster.produce(name, (0..RECORDS).map(record))?;
        self.cluster.create_connector(name, self.mongo.sink_config(name)).await?;
        self.cluster.await_states(name, "RUNNING: FAILED").await
    }

    /// Seconds from the command's start until it has ended and every good row is there.
    async fn recover(&self, name: &str, bad: &[usize]) -> Result<f64> {
        self.fail(name, bad).await?;
        let began = Instant::now();
        self.cli.ok(&["recover", name, "--yes"]).await?;
        self.finish(name, bad, began).await
    }

    async fn tolerate(&self, name: &str, bad: &[usize]) -> Result<f64> {
        self.fail(name, bad).await?;
        let began = Instant::now();
        let tolerance = json!({ "errors.tolerance": "all" });
        self.cluster.rest(Method::PATCH, &[name, "config"], Some(&tolerance)).await?;
        self.finish(name, bad, began).await
    }

    async fn finish(&self, name: &str, bad: &[usize], began: Instant) -> Result<f64> {
        let good = RECORDS - bad.len();
        until("every row", async || Ok((self.mongo.count(name)? >= good).then_some(()))).await?;
        let seconds = began.elapsed().as_secs_f64();
        self.cluster.rest(Method::DELETE, &[name], None).await?;
        ensure!(self.mongo.count(name)? == good, "{name} has rows twice");
        Ok(seconds)
    }
}
