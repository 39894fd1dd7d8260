//! Reads several partitions of a topic at once, and keeps the records that a caller picks.
//!
//! Records are looked at in place, and copied only if they are kept.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use penstock_model::Result;
use penstock_model::offsets::{Offset, OffsetRange, ScanRange, TopicPartition};
use penstock_model::record::Record;

use crate::Limit;
use crate::client::{Clients, Consumer, TIMEOUT, watermarks};
use crate::reader::{Polled, READ_TIMEOUT, Reading, silence};
use crate::transactions::Marks;

/// A scan returns this often, so that its caller can show progress, or stop. Each return throws
/// away what was fetched ahead, so only the first slice of a read is short.
const TIME_SLICE: Duration = Duration::from_millis(1100);
const FIRST_TIME_SLICE: Duration = Duration::from_millis(200);
/// On a slow link a slice is found to be over at the first record of a reply. This leaves time for
/// the rest of that reply, which would otherwise be fetched again.
const OVERTIME: Duration = Duration::from_millis(100);
const RECORDS_PER_CLOCK_CHECK: usize = 16;

#[derive(Debug, Clone, Default)]
pub struct ScanResult {
    /// The picked records, each with its partition. Those of one partition are in offset order.
    pub records: Vec<(i32, Record)>,
    pub records_read: usize,
    /// The ranges that were asked for, each with its `from` moved past what was read.
    pub spans: Vec<ScanRange>,
    /// Only [`crate::Kafka::scan_marked`] fills these in.
    pub marks: Marks,
    /// Whether the scan stopped at an offset for which the reader was given no record.
    pub met_a_gap: bool,
    /// By partition: the first offset that was passed with no record.
    pub first_gaps: BTreeMap<i32, i64>,
    /// Offsets that were passed, and that the log no longer has. Only
    /// [`crate::Kafka::scan_marked`] fills these in.
    pub deleted: Vec<OffsetRange>,
}

/// Says whether to keep a record of a partition.
pub type Pick<'a> = dyn FnMut(&Record<&[u8]>, i32) -> bool + 'a;

/// How partitions divide a scan's limit.
#[derive(Debug, Clone, Copy)]
pub enum Shares {
    /// No partition fills it alone. What was fetched beyond a partition's share is thrown away.
    Equal,
    AsFetched,
}

/// What ends a scan early, before it reaches its limit or the ends of its ranges.
#[derive(Debug, Clone, Copy)]
pub struct Stops {
    pub after_a_time_slice: bool,
    /// Silence counts as a gap, since a reader says nothing while it passes over aborted records.
    pub at_a_gap: bool,
    pub shares: Shares,
}

impl Stops {
    pub const IN_SLICES: Self =
        Self { after_a_time_slice: true, at_a_gap: false, shares: Shares::Equal };
}

pub fn scan(
    reader: &Consumer,
    topic: &str,
    ranges: Vec<ScanRange>,
    limit: Limit,
    stops: Stops,
    pick: &mut Pick,
) -> Result<ScanResult> {
    let mut scan = ScanResult { spans: ranges, ..ScanResult::default() };
    let unread = scan.spans.iter().enumerate().filter(|(_, range)| range.left() > 0);
    let unread: Vec<_> = unread
        .map(|(index, range)| (index, TopicPartition::new(topic, range.partition), range.from))
        .collect();
    if unread.is_empty() || limit.records == 0 {
        return Ok(scan);
    }
    let starts = unread.iter().map(|(_, at, from)| (at, from.0));
    let mut reading = Reading::start(reader, topic, starts)?;

    let share = match stops.shares {
        Shares::Equal => limit.records.div_ceil(unread.len()),
        Shares::AsFetched => limit.records,
    };
    // For each partition still being read, this holds the index of its range and how many more of
    // its records may be kept.
    let mut open: BTreeMap<i32, (usize, usize)> =
        unread.iter().map(|(index, at, _)| (at.partition, (*index, share))).collect();
    let is_first = scan.spans.iter().all(|range| range.from == range.began);
    let time_slice = if is_first { FIRST_TIME_SLICE } else { TIME_SLICE };
    let mut began = None;
    let mut overtime_ends: Option<Instant> = None;
    let mut bytes = 0;
    let timeout = if stops.at_a_gap { TIMEOUT } else { READ_TIMEOUT };
    loop {
        let deadline = || overtime_ends.unwrap_or_else(|| Instant::now() + timeout);
        let polled = match reading.next_unless_silent(deadline)? {
            Some(polled) => polled,
            None if overtime_ends.is_some() => return Ok(scan),
            None if stops.at_a_gap => return Ok(ScanResult { met_a_gap: true, ..scan }),
            None => return Err(silence(reader)),
        };
        let began = *began.get_or_insert_with(Instant::now);
        let partition = match &polled {
            Polled::Message(message) => message.partition(),
            Polled::End(partition) => *partition,
        };
        let Some((index, room)) = open.get_mut(&partition) else { continue };
        let range = &mut scan.spans[*index];
        let is_next =
            matches!(&polled, Polled::Message(message) if message.offset() == range.from.0);
        match polled {
            Polled::Message(message) if message.offset() < range.from.0 => {}
            _ if stops.at_a_gap && !is_next => return Ok(ScanResult { met_a_gap: true, ..scan }),
            Polled::Message(message) if message.offset() < range.until.0 => {
                if !is_next {
                    scan.first_gaps.entry(partition).or_insert(range.from.0);
                }
                let record = message.record();
                range.from = Offset(record.offset + 1);
                scan.records_read += 1;
                if pick(&record, partition) {
                    let record = record.into_owned();
                    bytes += record.size();
                    *room -= 1;
                    scan.records.push((partition, record));
                }
            }
            _ => {
                scan.first_gaps.entry(partition).or_insert(range.from.0);
                range.from = range.until;
            }
        }
        let is_done = range.left() == 0 || *room == 0;
        if is_done {
            open.remove(&partition);
        }
        if open.is_empty() || bytes >= limit.bytes || scan.records.len() >= limit.records {
            return Ok(scan);
        }
        if stops.after_a_time_slice && scan.records_read.is_multiple_of(RECORDS_PER_CLOCK_CHECK) {
            let now = Instant::now();
            if now - began >= time_slice && now >= *overtime_ends.get_or_insert(now + OVERTIME) {
                return Ok(scan);
            }
        }
        if is_done {
            reading.stop(partition)?;
        }
    }
}

/// Tells the gaps that deletion has left from those of transactions and compaction. A reader whose
/// next record has been deleted goes on from the log's start, and says nothing.
pub fn deleted_in(clients: &Clients, topic: &str, scan: &ScanResult) -> Result<Vec<OffsetRange>> {
    let gapped = scan.first_gaps.keys().map(|partition| TopicPartition::new(topic, *partition));
    let logs = watermarks(clients, &gapped.collect::<Vec<_>>())?;
    let mut deleted = Vec::new();
    for range in &scan.spans {
        let at = TopicPartition::new(topic, range.partition);
        let (Some(&gap), Some(log)) = (scan.first_gaps.get(&range.partition), logs.get(&at)) else {
            continue;
        };
        // The end goes back if the topic is made again, or its log is truncated.
        for offsets in [gap..log.start.min(range.from.0), gap.max(log.end)..range.from.0] {
            deleted.push(OffsetRange::new(at.clone(), offsets));
        }
    }
    Ok(OffsetRange::merged(deleted))
}
