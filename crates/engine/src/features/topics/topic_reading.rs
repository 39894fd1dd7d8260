//! The console's batches, from a Kafka topic.

use std::collections::BTreeMap;

use penstock_kafka::{Kafka, Limit, Shares};
use penstock_model::offsets::{Offset, ScanRange, Start, TopicPartition, Watermarks};
use penstock_model::{Code, Problem, Result};

use super::query::{Scanner, TopicQuery, TopicRequest};
use crate::reads::partitions::{locate, watermarks_of};

/// Returns the scanner for the next batch, and the notes to show with it.
pub async fn prepare(
    kafka: Kafka,
    TopicRequest { query, spans, follow, limit: wanted }: TopicRequest,
    start: &Start,
    limit: Limit,
) -> Result<(Scanner, Vec<String>)> {
    // With equal shares, a long read of many partitions would fetch each record many times.
    let is_long_read = spans.is_some() && wanted > limit.records;
    let shares = if is_long_read { Shares::AsFetched } else { Shares::Equal };
    let (spans, notes) = match spans {
        None => first_ranges(&kafka, &query, start).await?,
        Some(spans) if follow && spans.iter().all(|range| range.left() == 0) => {
            (extended(&kafka, &query, spans).await?, Vec::new())
        }
        Some(spans) => (spans, Vec::new()),
    };
    Ok((Box::new(move |pick| kafka.scan_marked(&query.topic, spans, limit, shares, pick)), notes))
}

async fn chosen_watermarks(
    kafka: &Kafka,
    query: &TopicQuery,
) -> Result<BTreeMap<TopicPartition, Watermarks>> {
    let topic = &query.topic;
    let mut watermarks = watermarks_of(kafka, topic).await?.ok_or_else(|| {
        Problem::new(
            Code::NotFound,
            format!("Kafka has no topic “{topic}”, or this client may not see it."),
        )
    })?;
    let partitions = watermarks.len();
    watermarks.retain(|at, _| query.partition.is_none_or(|only| only == at.partition));
    if watermarks.is_empty() {
        let message = format!("The partitions of “{topic}” are 0 to {}.", partitions - 1);
        return Err(Problem::new(Code::NotFound, message));
    }
    Ok(watermarks)
}

async fn first_ranges(
    kafka: &Kafka,
    query: &TopicQuery,
    start: &Start,
) -> Result<(Vec<ScanRange>, Vec<String>)> {
    let watermarks = chosen_watermarks(kafka, query).await?;
    let places = locate(kafka, &watermarks, start).await?;
    let mut spans = Vec::new();
    let mut notes = Vec::new();
    for (at, Watermarks { start, end }) in watermarks {
        let wanted = places.get(&at).copied();
        let from = wanted.unwrap_or(start).min(end).max(start);
        match wanted {
            None => notes
                .push(format!("The group has no position on {at}, so it is read from its start.")),
            Some(wanted) if wanted != from => {
                notes.push(format!("{at} has no offset {wanted}, so it is read from {from}."))
            }
            Some(_) => {}
        }
        spans.push(ScanRange::new(at.partition, from, end));
    }
    Ok((spans, notes))
}

/// Extends the ranges to the current ends, and adds any partition that has been created since.
async fn extended(
    kafka: &Kafka,
    query: &TopicQuery,
    spans: Vec<ScanRange>,
) -> Result<Vec<ScanRange>> {
    let extend = |(at, Watermarks { start, end }): (TopicPartition, Watermarks)| {
        // A range that starts past the end means that the topic has been recreated.
        match spans.iter().find(|range| range.partition == at.partition && range.from.0 <= end) {
            Some(range) => ScanRange { until: Offset(end), ..*range },
            None => ScanRange::new(at.partition, start, end),
        }
    };
    Ok(chosen_watermarks(kafka, query).await?.into_iter().map(extend).collect())
}
