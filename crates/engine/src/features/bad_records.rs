//! Finds the records that a sink's trace names, or that its converters will refuse, among those waiting.
//!
//! A search goes in batches. Each batch says what is left to read, so the caller can show progress,
//! and cancels by not asking again.

use std::collections::BTreeSet;

use penstock_kafka::{Limit, Page};
use penstock_model::Result;
use penstock_model::configs::Difference;
use penstock_model::converters::Checks;
use penstock_model::offsets::{Offset, OffsetRange, PartitionOffsets, RecordId, TopicPartition};
use penstock_model::operation::CountRequest;
use penstock_model::record::Decode;
use penstock_model::repair::Evidence;
use penstock_model::sinks::{Blame, Place, Sink, TaskFailure};
use penstock_model::workload::Workload;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::context::Context;
use crate::context::session::Session;
use crate::context::tasks::blocking;
use crate::reads::offsets::not_a_sink;
use crate::reads::ranges::{aborted_among, count_records, indexed_record};
use crate::reads::{offsets, record_checks, workloads};

const BATCH_LIMIT: Limit = Limit { records: 20_000, bytes: 16 << 20 };

/// What is left to read of one partition.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct Unread {
    at: TopicPartition,
    from: Offset,
    until: Offset,
    good_so_far: Offset,
    /// The record that the sink has named, which is listed already.
    named: Option<Offset>,
}

/// The command line prints this as JSON, so its fields are public: add, never rename.
#[derive(Debug, Clone, Serialize, TS)]
pub struct FoundRecord {
    #[serde(flatten)]
    pub id: RecordId,
    pub reason: String,
    pub evidence: Evidence,
    /// Good records that wait before it on its partition.
    #[ts(type = "number")]
    pub good_records_before: i64,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct BadRecordBatch {
    pub records: Vec<FoundRecord>,
    pub records_read: usize,
    /// A change of the config that the records of this batch call for.
    pub config_change: Vec<Difference>,
    /// Empty once the search is over.
    pub unread: Vec<Unread>,
    pub offsets_left: Option<Offset>,
    /// These two are given with the first batch.
    pub notes: Vec<String>,
    /// The offsets among which a task's failed batch lies.
    pub candidates: Vec<OffsetRange>,
}

/// Starts at the committed positions, or goes on with what an earlier batch left `unread`.
pub async fn find_bad_records(
    context: &Context,
    connection: String,
    name: String,
    unread: Option<Vec<Unread>>,
) -> Result<BadRecordBatch> {
    let session = context.session(&connection).await?;
    let checks =
        record_checks::record_checks(&session, &name).await?.ok_or_else(|| not_a_sink(&name))?;
    let mut batch = match unread {
        Some(unread) => BadRecordBatch { unread, ..BadRecordBatch::default() },
        None => begin_search(&session, &name, &checks).await?,
    };
    // Partitions take turns, so that a record near any position is found early.
    if !batch.unread.is_empty() {
        let kafka = offsets::kafka_for(&session, &name).await?;
        let turn = batch.unread.remove(0);
        let page =
            kafka.read_forward(turn.at.clone(), turn.from.0, turn.until.0, BATCH_LIMIT).await?;
        let decoder = session.decoder().await?.of_topic(&turn.at.topic);
        let sink = workloads::cached(&session, &name).await?.workload;
        let subscription = session.rules().subscription(&sink).ok_or_else(|| not_a_sink(&name))?;
        let aborted = move |ids: &[RecordId]| aborted_among(&kafka, &subscription, ids);
        batch = blocking(move || {
            batch.config_change = checks.config_change(&page.records, &sink.config);
            batch.checking(turn, &page, &checks, &decoder, aborted)
        })
        .await?;
    }
    let left = batch.unread.iter().map(|left| left.until.0 - left.from.0);
    batch.offsets_left = left.reduce(i64::saturating_add).map(Offset);
    Ok(batch)
}

/// The waiting record that the sink's own trace points to, if it does so with certainty.
pub async fn named_by_sink(
    session: &Session,
    sink: &Workload,
    waiting: &[OffsetRange],
) -> Result<Option<FoundRecord>> {
    let Some(failure) = failure_with_a_place(sink) else { return Ok(None) };
    let Some((id, reason)) = named_among(session, sink, &failure, waiting).await? else {
        return Ok(None);
    };
    let up_to_it = |range: &OffsetRange| OffsetRange { until: id.offset, ..range.clone() };
    let before: Vec<_> = waiting.iter().filter(|range| range.contains(&id)).map(up_to_it).collect();
    let kafka = offsets::kafka_for(session, &sink.id).await?;
    let mut unread = OffsetRange::merged(before.clone());
    let mut good_records_before = 0;
    while !unread.is_empty() {
        let request = CountRequest { unread, counted: before.clone(), limits: None };
        let count = count_records(kafka.clone(), request).await?;
        good_records_before += count.records.values().sum::<i64>();
        unread = count.unread;
    }
    Ok(Some(FoundRecord { id, reason, evidence: Evidence::NamedBySink, good_records_before }))
}

/// The record that a search would begin with, and the reason to show beside it.
pub async fn named_now(session: &Session, name: &str) -> Result<Option<(RecordId, String)>> {
    let sink = workloads::cached(session, name).await?.workload;
    let Some(failure) = failure_with_a_place(&sink) else { return Ok(None) };
    let rows = offsets::sink_offsets(session, name).await?.partitions;
    if rows.iter().any(|row| row.end.is_none()) {
        return Ok(None);
    }
    named_among(session, &sink, &failure, &waiting_in(&rows)).await
}

fn waiting_in(rows: &[PartitionOffsets]) -> Vec<OffsetRange> {
    let behind = rows.iter().filter(|row| row.lag != Some(Offset(0)));
    OffsetRange::merged(
        behind.filter_map(|row| Some(OffsetRange::new(row.at.clone(), row.waiting()?))),
    )
}

fn failure_with_a_place(sink: &Workload) -> Option<TaskFailure> {
    TaskFailure::of(sink).filter(|it| it.blame != Blame::NotTheRecord && it.place.is_some())
}

async fn named_among(
    session: &Session,
    sink: &Workload,
    failure: &TaskFailure,
    waiting: &[OffsetRange],
) -> Result<Option<(RecordId, String)>> {
    let id = match (&failure.place, failure.proving_index()) {
        (Some(Place::Record(id)), _) => Some(id.clone()),
        (_, Some(index))
            if !Sink::of(&sink.config).tolerates()
                && !has_expired_records(session, sink).await? =>
        {
            indexed_record(session, sink, waiting.to_vec(), index, Vec::new()).await?
        }
        _ => None,
    };
    let reason = format!("The sink names it: {}", failure.error.trim_end_matches('.'));
    Ok(id.filter(|id| waiting.iter().any(|range| range.contains(id))).map(|id| (id, reason)))
}

/// An index counts from the sink's position, so it is of no use once the log starts later than that.
async fn has_expired_records(session: &Session, sink: &Workload) -> Result<bool> {
    let rows = offsets::sink_offsets(session, &sink.id).await?.partitions;
    Ok(rows.iter().any(|row| row.start > Some(row.position.unwrap_or(Offset(0)))))
}

async fn begin_search(session: &Session, name: &str, checks: &Checks) -> Result<BadRecordBatch> {
    let sink = workloads::cached(session, name).await?.workload;
    let rows = offsets::sink_offsets(session, name).await?.partitions;
    let unreachable: Vec<_> = rows
        .iter()
        .filter(|row| row.end.is_none())
        .map(|row| format!("{} could not be read.", row.at))
        .collect();
    let waiting = waiting_in(&rows);
    let named =
        if unreachable.is_empty() { named_by_sink(session, &sink, &waiting).await? } else { None };
    let unread = |range: &OffsetRange| Unread {
        at: range.at.clone(),
        from: range.from,
        until: range.until,
        good_so_far: Offset(0),
        named: named
            .as_ref()
            .filter(|record| record.id.at == range.at)
            .map(|record| record.id.offset),
    };
    Ok(BadRecordBatch {
        unread: if checks.can_fail() { waiting.iter().map(unread).collect() } else { Vec::new() },
        notes: checks.notes().into_iter().chain(unreachable).collect(),
        candidates: candidates(&sink, waiting),
        records: Vec::from_iter(named),
        ..BadRecordBatch::default()
    })
}

impl BadRecordBatch {
    /// Checks one partition's page, and queues the partition again if it has more.
    fn checking(
        mut self,
        mut turn: Unread,
        page: &Page,
        checks: &Checks,
        decoder: &dyn Decode,
        aborted_among: impl FnOnce(&[RecordId]) -> Result<BTreeSet<RecordId>>,
    ) -> Result<Self> {
        let mut faults = Vec::new();
        for record in &page.records {
            if turn.named == Some(Offset(record.offset)) {
                continue;
            }
            let id = RecordId { at: turn.at.clone(), offset: Offset(record.offset) };
            match checks.fault(record, decoder) {
                Some(fault) => faults.push((id, fault, turn.good_so_far.0)),
                None => turn.good_so_far.0 += 1,
            }
        }
        let ids: Vec<RecordId> = faults.iter().map(|(id, ..)| id.clone()).collect();
        let aborted = aborted_among(&ids)?;
        for (id, fault, good_records_before) in faults {
            let fault = if aborted.contains(&id) { fault.if_aborted() } else { fault };
            self.records.push(FoundRecord {
                id,
                reason: fault.reason,
                evidence: fault.evidence,
                good_records_before,
            });
        }
        self.records_read = page.records.len();
        turn.from = Offset(page.covers.end);
        if turn.from < turn.until {
            self.unread.push(turn);
        }
        Ok(self)
    }
}

/// The offsets among which the bad record lies: the batch that the sink names, or else as many as
/// it can have buffered, and one poll more.
fn candidates(sink: &Workload, waiting: Vec<OffsetRange>) -> Vec<OffsetRange> {
    if let Some(Place::Batch(batch)) = TaskFailure::of(sink).and_then(|failure| failure.place) {
        return vec![batch];
    }
    let profile = Sink::of(&sink.config);
    let reach = profile.poll_records() + profile.flush_records();
    let within_reach = |range: OffsetRange| OffsetRange {
        until: range.until.min(Offset(range.from.0.saturating_add(reach))),
        ..range
    };
    waiting.into_iter().map(within_reach).collect()
}
