//! Reads and searches any topic, or a stream.
//!
//! A read goes in batches. Each batch returns the ranges that are left to read, so the caller can
//! show progress, and cancels by not asking again.

pub mod query;
mod stream_reading;
mod topic_reading;

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use penstock_decode::{Decoder, Search, Style, Tally};
use penstock_kafka::Limit;
use penstock_model::Result;
use penstock_model::capabilities::WorkloadKind;
use penstock_model::offsets::{Offset, OffsetRange, RecordId, ScanRange, Start, TopicPartition};
use penstock_model::record::{APP_PAYLOAD_BYTES, Record, RecordLine, RecordView, Transaction};
use serde::Serialize;
use ts_rs::TS;

use self::query::TopicRequest;
use crate::context::session::Session;
use crate::context::tasks::blocking;
use crate::context::{Context, clock};

const MOST_RECORDS: usize = 20_000;
const MOST_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, Serialize, TS)]
pub struct Batch<R> {
    /// Each partition's are in order, and the partitions are merged by time.
    pub records: Vec<R>,
    pub records_read: usize,
    pub spans: Vec<ScanRange>,
    pub offsets_left: Offset,
    /// Records that the search could not judge, and why it could not judge the first.
    pub unjudged: usize,
    pub unjudged_reason: Option<String>,
    pub notes: Vec<String>,
    /// Offsets that were deleted before the read reached them. The notes tell of these.
    #[serde(skip)]
    pub deleted: Vec<OffsetRange>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Topic {
    pub name: String,
    pub partitions: usize,
}

pub async fn topics(context: &Context, connection: String) -> Result<Vec<Topic>> {
    let metadata = context.session(&connection).await?.kafka()?.metadata(None).await?;
    Ok(metadata
        .topics
        .into_iter()
        .map(|(name, all)| Topic { name, partitions: all.len() })
        .collect())
}

/// A batch for the app, with long payloads cut.
pub async fn read_topic(context: &Context, request: TopicRequest) -> Result<Batch<RecordView>> {
    read_batch(context, request, Style::ForPeople, |at, record, transaction, decoder| {
        let decoder = decoder.styled(Style::ForPeople);
        RecordView { transaction, ..record.view(at.partition, APP_PAYLOAD_BYTES, &decoder) }
    })
    .await
}

pub async fn read_lines(context: &Context, request: TopicRequest) -> Result<Batch<RecordLine>> {
    find_lines(context, request, Style::Plain).await
}

/// Like [`read_lines`], but the search sees decoded values in the style `searched`.
pub async fn find_lines(
    context: &Context,
    request: TopicRequest,
    searched: Style,
) -> Result<Batch<RecordLine>> {
    read_batch(context, request, searched, |at, record, transaction, decoder| {
        RecordLine::new(at, record, decoder).marked(transaction)
    })
    .await
}

/// The one record at this place, if the log still has it.
pub async fn record(session: &Session, id: &RecordId) -> Result<Option<Record>> {
    match session.kind() {
        WorkloadKind::Stream => stream_reading::record(session, id).await,
        WorkloadKind::Connector | WorkloadKind::Pipeline => session.kafka()?.record(id).await,
    }
}

async fn read_batch<R: Send + 'static>(
    context: &Context,
    request: TopicRequest,
    searched: Style,
    show: fn(TopicPartition, &Record, Option<Transaction>, &Decoder) -> R,
) -> Result<Batch<R>> {
    let query = request.query.clone();
    let session = context.session(&query.connection).await?;
    let decoder = session.decoder().await?.of_topic(&query.topic);
    let mut search =
        Search::new(&query.contains, query.ignore_case, &query.filter, decoder.styled(searched))?;
    let zone = TimeZone::system();
    let start = Start::parse(&query.from, clock::now(), &zone)?;
    // Only the first batch starts from the place that was typed.
    let echo = if request.spans.is_none() { start.echo(&query.from, &zone) } else { None };
    let limit = Limit { records: request.limit.min(MOST_RECORDS), bytes: MOST_BYTES };
    let (scanner, notes) = match session.kind() {
        WorkloadKind::Stream => stream_reading::prepare(&session, &request, &start, limit).await?,
        WorkloadKind::Connector | WorkloadKind::Pipeline => {
            topic_reading::prepare(session.kafka()?.clone(), request, &start, limit).await?
        }
    };
    blocking(move || {
        let scan = scanner(&mut |record, partition| search.matches(record, partition))?;
        let show = |(partition, record): &(i32, Record)| {
            let transaction = scan.marks.get(&(*partition, record.offset)).copied();
            show(TopicPartition::new(&query.topic, *partition), record, transaction, &decoder)
        };
        let Tally { unjudged, first_reason } = search.tally;
        Ok(Batch {
            records: by_time(scan.records).iter().map(show).collect(),
            records_read: scan.records_read,
            offsets_left: Offset(
                scan.spans.iter().map(ScanRange::left).fold(0, i64::saturating_add),
            ),
            spans: scan.spans,
            unjudged,
            unjudged_reason: first_reason,
            notes: echo.into_iter().chain(notes).chain(scan.deleted.iter().map(deletion)).collect(),
            deleted: scan.deleted,
        })
    })
    .await
}

pub fn deletion(OffsetRange { at, from, until }: &OffsetRange) -> String {
    format!(
        "Offsets {} to {} of {at} have been deleted since the read began, so records are missing.",
        from.0,
        until.0 - 1
    )
}

/// Merges the partitions by time. Producers set timestamps, so those of one partition may go
/// backwards, and its records stay in offset order all the same.
fn by_time(records: Vec<(i32, Record)>) -> Vec<(i32, Record)> {
    let mut latest = BTreeMap::new();
    let timed = records.into_iter().map(|(partition, record)| {
        let time = latest.entry(partition).or_insert(None);
        *time = record.timestamp.max(*time);
        (*time, (partition, record))
    });
    let mut timed: Vec<_> = timed.collect();
    timed.sort_by_key(|(time, (partition, _))| (*time, *partition));
    timed.into_iter().map(|(_, record)| record).collect()
}
