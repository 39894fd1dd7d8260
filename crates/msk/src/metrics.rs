//! Reads connectors' task counts from CloudWatch. They change once a minute, and each read is billed.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use aws_sdk_cloudwatch::primitives::DateTime;
use aws_sdk_cloudwatch::types::{Dimension, Metric, MetricDataQuery, MetricStat};
use jiff::{SignedDuration, Timestamp};
use penstock_model::msk::Counts;
use penstock_model::{Code, Problem, Result, locked};

use crate::aws::Api;
use crate::failure::clause;
use crate::wire;

const METRICS: [&str; 3] = ["RunningTaskCount", "PausedTaskCount", "ErroredTaskCount"];
/// A request holds at most 500 queries.
const CONNECTORS_A_REQUEST: usize = 500 / METRICS.len();
const PERIOD_SECONDS: i32 = 60;
const KEPT_FOR: Duration = Duration::from_secs(60);
/// Older counts say nothing of now.
const LOOK_BACK: SignedDuration = SignedDuration::from_mins(10);
/// One metric can arrive a little later than another, but one that has stopped counts as none.
const LATEST_ARRIVAL: SignedDuration = SignedDuration::from_mins(2);
/// The connectors can be seen and operated without it.
const PATIENCE: Duration = Duration::from_secs(8);

/// The counts, or why there are none, as a clause.
type Answer = Result<Counts, String>;
type Newest = Option<(Timestamp, f64)>;

#[derive(Default)]
pub struct Metrics {
    known: Mutex<HashMap<String, (Answer, Instant)>>,
}

impl Metrics {
    /// An answer for each name.
    pub async fn counts(&self, api: &Api, names: &[&str]) -> Vec<Answer> {
        let is_due = |name: &&str| {
            locked(&self.known).get(*name).is_none_or(|(_, at)| at.elapsed() >= KEPT_FOR)
        };
        let due: Vec<&str> = names.iter().copied().filter(is_due).collect();
        for batch in due.chunks(CONNECTORS_A_REQUEST) {
            let late = |_| Problem::new(Code::Timeout, "CloudWatch did not answer in time.");
            let read =
                tokio::time::timeout(PATIENCE, read(api, batch)).await.map_err(late).flatten();
            let mut known = locked(&self.known);
            for (index, name) in batch.iter().enumerate() {
                let earlier = known.remove(*name).and_then(|(earlier, _)| earlier.ok());
                let answer = match &read {
                    Ok(all) => {
                        all[index].ok_or_else(|| "CloudWatch has no recent task counts".into())
                    }
                    // One failed read must not make a failed connector look well.
                    Err(problem) => earlier
                        .filter(|counts| Timestamp::now().duration_since(counts.at) < LOOK_BACK)
                        .ok_or_else(|| clause(problem)),
                };
                known.insert((*name).to_owned(), (answer, Instant::now()));
            }
        }
        let known = locked(&self.known);
        names.iter().map(|name| known[*name].0.clone()).collect()
    }
}

async fn read(api: &Api, names: &[&str]) -> Result<Vec<Option<Counts>>> {
    let period = i64::from(PERIOD_SECONDS);
    let end = (Timestamp::now().as_second() / period + 1) * period;
    let series = names.iter().flat_map(|name| METRICS.map(|metric| (*name, metric)));
    let queries = series.enumerate().map(|(index, (name, metric))| query(index, name, metric));
    // So few points never need a second page.
    let request = api.clients().await.metrics.get_metric_data();
    let request = request
        .start_time(DateTime::from_secs(end - LOOK_BACK.as_secs()))
        .end_time(DateTime::from_secs(end))
        .set_metric_data_queries(Some(queries.collect()));
    let answer = api.call("cloudwatch:GetMetricData", request.send()).await?;
    let mut newest: Vec<Newest> = vec![None; names.len() * METRICS.len()];
    for result in answer.metric_data_results() {
        let index = result.id().and_then(|id| id.strip_prefix('m')?.parse::<usize>().ok());
        let points = result.timestamps().iter().zip(result.values());
        let points = points.filter_map(|(at, value)| Some((wire::time(at)?, *value)));
        if let Some(slot) = index.and_then(|index| newest.get_mut(index)) {
            *slot = points.max_by_key(|(at, _)| *at);
        }
    }
    Ok(newest.as_chunks().0.iter().map(counts).collect())
}

fn query(index: usize, connector: &str, metric: &str) -> MetricDataQuery {
    let metric = Metric::builder()
        .namespace("AWS/KafkaConnect")
        .metric_name(metric)
        .dimensions(Dimension::builder().name("ConnectorName").value(connector).build());
    let stat = MetricStat::builder().metric(metric.build()).period(PERIOD_SECONDS).stat("Maximum");
    MetricDataQuery::builder().id(format!("m{index}")).metric_stat(stat.build()).build()
}

fn counts(series: &[Newest; METRICS.len()]) -> Option<Counts> {
    let latest = series.iter().flatten().map(|(at, _)| *at).max()?;
    let series = series.map(|it| it.filter(|(at, _)| latest.duration_since(*at) <= LATEST_ARRIVAL));
    let [running, paused, errored] =
        series.map(|it| it.map_or(0, |(_, value)| value.round() as usize));
    Some(Counts { at: series.iter().flatten().map(|(at, _)| *at).min()?, running, paused, errored })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_metric_counts_and_one_that_has_stopped_does_not() {
        let minute = |n: i64| Timestamp::UNIX_EPOCH + SignedDuration::from_mins(n);
        let read =
            counts(&[Some((minute(9), 2.0)), Some((minute(3), 3.0)), Some((minute(8), 1.0))]);
        assert_eq!(read, Some(Counts { at: minute(8), running: 2, paused: 0, errored: 1 }));
        assert_eq!(counts(&[None; 3]), None);
    }
}
