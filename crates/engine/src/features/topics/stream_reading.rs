//! The console's batches, from a stream. A paused partition is left out, and is never woken.

use penstock_adapter::capabilities::{HasStreams, RecordBatch};
use penstock_kafka::{Limit, Pick, ScanResult};
use penstock_model::offsets::{Offset, RecordId, ScanRange, Start};
use penstock_model::record::Record;
use penstock_model::stream::{Partition, named};
use penstock_model::workload::Status;
use penstock_model::{Code, Problem, Result};

use super::query::{Scanner, TopicQuery, TopicRequest};
use crate::context::session::Session;

/// A search keeps few of the records that it reads, so a batch reads this many whatever its limit.
const FEWEST_RECORDS: usize = 2000;

/// Returns the scanner for the next batch, and the notes to show with it.
pub async fn prepare(
    session: &Session,
    request: &TopicRequest,
    start: &Start,
    limit: Limit,
) -> Result<(Scanner, Vec<String>)> {
    let streams = session.streams().await?;
    let TopicRequest { query, spans, follow, .. } = request;
    let (mut spans, mut notes) = match spans.clone() {
        None => first_ranges(streams, query, start).await?,
        Some(spans) if *follow && spans.iter().all(|range| range.left() == 0) => {
            (extended(streams, query, spans).await?, Vec::new())
        }
        Some(spans) => (spans, Vec::new()),
    };
    let open = Vec::from_iter(spans.iter().copied().filter(|range| range.left() > 0));
    let shares = open.len().max(1);
    let read = if open.is_empty() {
        Vec::new()
    } else {
        let most = limit.records.max(FEWEST_RECORDS).div_ceil(shares);
        streams.read(&query.topic, &open, most, limit.bytes / shares).await?
    };
    let mut batches = Vec::new();
    let unread = spans.iter_mut().enumerate().filter(|(_, range)| range.left() > 0);
    for ((index, range), batch) in unread.zip(read) {
        match batch {
            Some(batch) => {
                if batch.records.is_empty() {
                    let ScanRange { partition, from, until, .. } = range;
                    notes.push(format!("Partition {partition} sent nothing from {from} to {until}, which has probably expired."));
                }
                batches.push((index, batch));
            }
            // The partition is read again once something else resumes it.
            None if *follow => {
                range.until = range.from;
                notes.push(format!("Partition {} was paused while it was read.", range.partition));
            }
            None => return Err(paused_problem(&[range.partition])),
        }
    }
    Ok((Box::new(move |pick| Ok(scan(spans, batches, limit.records, pick))), notes))
}

pub async fn record(
    session: &Session,
    RecordId { at, offset }: &RecordId,
) -> Result<Option<Record>> {
    let range = ScanRange::new(at.partition, offset.0, offset.0.saturating_add(1));
    let batch = session.streams().await?.read(&at.topic, &[range], 1, 0).await?.pop().flatten();
    Ok(batch.ok_or_else(|| paused_problem(&[at.partition]))?.records.pop())
}

/// The partitions share the limit. Each batch comes with the index of its range.
fn scan(
    spans: Vec<ScanRange>,
    batches: Vec<(usize, RecordBatch)>,
    limit: usize,
    pick: &mut Pick,
) -> ScanResult {
    let share = limit.div_ceil(batches.len().max(1));
    let mut scan = ScanResult { spans, ..ScanResult::default() };
    for (index, RecordBatch { records, until }) in batches {
        let full = limit.min(scan.records.len() + share);
        let range = &mut scan.spans[index];
        range.from = Offset(until);
        for record in records {
            if scan.records.len() == full {
                range.from = Offset(record.offset);
                break;
            }
            scan.records_read += 1;
            if pick(&record.borrowed(), range.partition) {
                scan.records.push((range.partition, record));
            }
        }
    }
    scan
}

fn paused_problem(ids: &[i32]) -> Problem {
    Problem::new(Code::InvalidState, format!("Nothing can be read from paused {}.", named(ids)))
        .remedy("Reading never wakes a partition, so resume it first.")
}

async fn chosen(streams: &dyn HasStreams, query: &TopicQuery) -> Result<Vec<Partition>> {
    let stream = streams.stream(&query.topic).await?;
    let only = query.partition.map(|id| id.to_string());
    Ok(stream.choose(only.as_deref())?.into_iter().cloned().collect())
}

async fn first_ranges(
    streams: &dyn HasStreams,
    query: &TopicQuery,
    start: &Start,
) -> Result<(Vec<ScanRange>, Vec<String>)> {
    let all = chosen(streams, query).await?;
    let with = |status| Vec::from_iter(all.iter().filter(|it| it.status == status).map(|it| it.id));
    let running = with(Status::Running);
    let paused = with(Status::Paused);
    let unknown =
        all.iter().find_map(|partition| Some((partition.id, partition.why_unknown.as_ref()?)));
    if let Some((id, why)) = unknown {
        return Err(Problem::new(
            Code::Unreachable,
            format!("Partition {id} cannot be read. {why}"),
        )
        .remedy("Read the others one by one."));
    } else if running.is_empty() {
        return Err(paused_problem(&paused));
    }
    let looked_up = match start {
        Start::Time(at) => streams.offsets_at(&query.topic, &running, *at).await?,
        Start::Group(cursor) => streams.cursors(&query.topic, &running, cursor).await?,
        _ => Default::default(),
    };
    let mut notes = Vec::new();
    if !paused.is_empty() {
        notes.push(format!("Paused, and so not read: {}.", named(&paused)));
    }
    if let Start::Group(cursor) = start {
        let unset =
            Vec::from_iter(running.iter().copied().filter(|id| !looked_up.contains_key(id)));
        if unset == running {
            return Err(Problem::new(
                Code::NotFound,
                format!("No cursor “{cursor}” is set there."),
            ));
        } else if !unset.is_empty() {
            notes.push(format!(
                "Read from the start, because the cursor is not set there: {}.",
                named(&unset)
            ));
        }
    }
    let range = |partition: &Partition| {
        let id = partition.id;
        let end = partition.end();
        let wanted = match start {
            _ if partition.status == Status::Paused => end,
            Start::Latest(back) => end.saturating_sub(*back).max(0),
            Start::Offset(offset) => *offset,
            _ => looked_up.get(&id).copied().unwrap_or(0),
        };
        if wanted > end {
            notes.push(format!("Partition {id} has no offset {wanted}, so it is read from {end}."));
        }
        ScanRange::new(id, wanted.min(end), end)
    };
    Ok((all.iter().map(range).collect(), notes))
}

/// Extends the ranges to the ends that the running partitions have now.
async fn extended(
    streams: &dyn HasStreams,
    query: &TopicQuery,
    mut spans: Vec<ScanRange>,
) -> Result<Vec<ScanRange>> {
    for partition in chosen(streams, query).await?.iter().filter(|it| it.status == Status::Running)
    {
        for range in spans.iter_mut().filter(|range| range.partition == partition.id) {
            // A range that starts past the end means that the stream has been recreated.
            *range = match partition.end() {
                end if end < range.from.0 => ScanRange::new(partition.id, 0, end),
                end => ScanRange { until: Offset(end), ..*range },
            };
        }
    }
    Ok(spans)
}
