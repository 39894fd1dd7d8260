//! Tells aborted records from the others.
//!
//! librdkafka does not say whether a record is part of a transaction. The only evidence is that a
//! `read_committed` reader is not given it. So that reader goes first: while it is given every
//! offset, as on a topic with no transactions and no compaction, nothing is read twice.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use penstock_model::Result;
use penstock_model::offsets::{ScanRange, TopicPartition};
use penstock_model::record::Transaction;
use rdkafka::Offset;

use crate::Limit;
use crate::client::{Clients, Consumer, ReaderKind, TIMEOUT, offsets_seen_by};
use crate::reader::{Polled, READ_TIMEOUT, Reading, fetch_leaders};
use crate::scan::{self, Pick, ScanResult, Stops};

/// A partition and an offset in it.
type Place = (i32, i64);

/// The records that cannot be taken for committed, by partition and offset.
pub type Marks = BTreeMap<Place, Transaction>;

/// Reads aborted records too, and marks those that are picked.
pub fn scan(
    clients: &Clients,
    topic: &str,
    ranges: Vec<ScanRange>,
    limit: Limit,
    stops: Stops,
    pick: &mut Pick,
) -> Result<ScanResult> {
    let unread: Vec<ScanRange> = ranges.iter().copied().filter(|range| range.left() > 0).collect();
    if unread.is_empty() || limit.records == 0 {
        return Ok(ScanResult { spans: ranges, ..ScanResult::default() });
    }
    let stops = Stops { at_a_gap: true, ..stops };
    let committed = clients.with_reader(ReaderKind::Committed, |reader| {
        let ends =
            stable_ends(reader, topic, unread.iter().map(|range| range.partition).collect())?;
        let starts_before_stable_end =
            |range: &ScanRange| ends.get(&range.partition).is_some_and(|end| range.from.0 < *end);
        if unread.iter().all(starts_before_stable_end) {
            scan::scan(reader, topic, ranges, limit, stops, pick)
        } else {
            Ok(ScanResult { spans: ranges, met_a_gap: true, ..ScanResult::default() })
        }
    })?;
    if !committed.met_a_gap {
        return Ok(committed);
    }

    let ScanResult { mut records, records_read, spans: ranges, .. } = committed;
    let bytes: usize = records.iter().map(|(_, record)| record.size()).sum();
    let room = Limit { records: limit.records - records.len(), bytes: limit.bytes - bytes };
    let stops = Stops { at_a_gap: false, ..stops };
    let mut rest = clients.with_reader(ReaderKind::Uncommitted, |reader| {
        scan::scan(reader, topic, ranges, room, stops, pick)
    })?;
    let places = rest.records.iter().map(|(partition, record)| (*partition, record.offset));
    let marks = marks(clients, topic, places.collect());
    records.append(&mut rest.records);
    Ok(ScanResult { records, records_read: records_read + rest.records_read, marks, ..rest })
}

/// Marks records that have been read already. If that fails, they stay readable and are marked as
/// unknown.
pub fn marks(clients: &Clients, topic: &str, places: BTreeSet<Place>) -> Marks {
    let mut marks: Marks = places.iter().map(|place| (*place, Transaction::Unknown)).collect();
    if let Err(problem) = settle(clients, topic, &mut marks) {
        tracing::debug!("aborted records could not be told apart: {}", problem.message);
    }
    marks
}

/// Replaces each mark for which there is evidence, and removes those of committed records.
fn settle(clients: &Clients, topic: &str, marks: &mut Marks) -> Result<()> {
    if marks.is_empty() {
        return Ok(());
    }
    let committed = clients.with_reader(ReaderKind::Committed, |reader| {
        let ends =
            stable_ends(reader, topic, marks.keys().map(|(partition, _)| *partition).collect())?;
        let mut decided = BTreeSet::new();
        for (&(partition, offset), mark) in marks.iter_mut() {
            let Some(&end) = ends.get(&partition) else { continue };
            if offset < end {
                decided.insert((partition, offset));
            } else {
                *mark = Transaction::Undecided;
            }
        }
        look_for(reader, topic, decided)
    })?;
    marks.retain(|place, _| !committed.found.contains(place));
    if committed.absent.is_empty() {
        return Ok(());
    }
    // Compaction or retention may have removed a committed record since it was read.
    let all = clients
        .with_reader(ReaderKind::Uncommitted, |reader| look_for(reader, topic, committed.absent))?;
    marks.extend(all.found.into_iter().map(|place| (place, Transaction::Aborted)));
    Ok(())
}

/// The last stable offset of each partition that could be asked: where its first open transaction
/// starts, or else its end. A `read_committed` reader that starts past it would wait in silence.
fn stable_ends(
    committed_reader: &Consumer,
    topic: &str,
    partitions: BTreeSet<i32>,
) -> Result<HashMap<i32, i64>> {
    fetch_leaders(committed_reader, topic)?;
    let partitions: Vec<_> =
        partitions.into_iter().map(|partition| TopicPartition::new(topic, partition)).collect();
    let ends = offsets_seen_by(committed_reader, &partitions, Offset::End, READ_TIMEOUT)?;
    Ok(ends.into_iter().map(|(at, end)| (at.partition, end)).collect())
}

#[derive(Default)]
struct Search {
    found: BTreeSet<Place>,
    absent: BTreeSet<Place>,
    /// The reader fell silent before it reached these records.
    unanswered: BTreeSet<Place>,
}

/// Finds out which of these records the reader is given.
fn look_for(reader: &Consumer, topic: &str, places: BTreeSet<Place>) -> Result<Search> {
    let mut search = Search { unanswered: places, ..Search::default() };
    let mut firsts = BTreeMap::new();
    for &(partition, offset) in &search.unanswered {
        firsts.entry(TopicPartition::new(topic, partition)).or_insert(offset);
    }
    if firsts.is_empty() {
        return Ok(search);
    }
    let mut reading =
        Reading::start(reader, topic, firsts.iter().map(|(at, offset)| (at, *offset)))?;
    while !search.unanswered.is_empty() {
        let reached = match reading.next_unless_silent(|| Instant::now() + TIMEOUT)? {
            Some(Polled::Message(message)) => (message.partition(), message.offset()),
            Some(Polled::End(partition)) => (partition, i64::MAX),
            None => break,
        };
        let partition = reached.0;
        let passed: Vec<Place> =
            search.unanswered.range((partition, 0)..=reached).copied().collect();
        for place in &passed {
            search.unanswered.remove(place);
            let answers = if *place == reached { &mut search.found } else { &mut search.absent };
            answers.insert(*place);
        }
        let has_more = search.unanswered.range(reached..=(partition, i64::MAX)).next().is_some();
        if !passed.is_empty() && !has_more {
            // The partition's later records would waste bandwidth, and the reader might never fall
            // silent.
            reading.stop(partition)?;
        }
    }
    Ok(search)
}
