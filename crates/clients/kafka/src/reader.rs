//! Reads ranges of offsets. A range may hold fewer records than offsets, or none at all: compaction
//! leaves gaps, and transaction markers take up offsets.

use std::cell::LazyCell;
use std::collections::{HashMap, VecDeque};
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};
use std::{iter, vec};

use jiff::Timestamp;
use penstock_model::offsets::TopicPartition;
use penstock_model::record::Record;
use penstock_model::{Problem, Result};
use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};

use crate::client::{Clients, Consumer, ReaderKind, TIMEOUT, explain, failure, list};
use crate::failure::{AskedAbout, Permission};
use crate::native::messages::{self, Message};

/// How long a read waits for its next record. A whole page may take much longer on a slow link.
pub const READ_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(100);

/// A page ends at whichever of the two limits it reaches first. It always has room for one record.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub records: usize,
    pub bytes: usize,
}

impl Limit {
    pub const ONE: Self = Self { records: 1, bytes: usize::MAX };
}

/// Every record in `covers`, in order.
#[derive(Debug, Clone)]
pub struct Page {
    pub records: Vec<Record>,
    pub covers: Range<i64>,
}

pub fn forward(
    reader: &Consumer,
    at: &TopicPartition,
    range: Range<i64>,
    limit: Limit,
) -> Result<Page> {
    let mut page = Page { records: Vec::new(), covers: range.clone() };
    let mut bytes = 0;
    scan(reader, at, range, |message| {
        let record = message.record().into_owned();
        bytes += record.size();
        page.records.push(record);
        if page.records.len() < limit.records && bytes < limit.bytes {
            return ControlFlow::Continue(());
        }
        page.covers.end = message.offset() + 1;
        ControlFlow::Break(())
    })?;
    Ok(page)
}

/// Kafka only reads forward, so this reads ever wider batches back from the end of the range
/// until it has enough.
pub fn backward(
    reader: &Consumer,
    at: &TopicPartition,
    range: Range<i64>,
    limit: Limit,
) -> Result<Page> {
    let mut page = Page { records: Vec::new(), covers: range.end..range.end };
    let mut width = i64::try_from(limit.records).unwrap_or(i64::MAX);
    let mut bytes: usize = 0;
    while page.covers.start > range.start
        && page.records.len() < limit.records
        && bytes < limit.bytes
    {
        let batch = page.covers.start.saturating_sub(width).max(range.start)..page.covers.start;
        page.covers.start = batch.start;
        let mut last = VecDeque::new();
        scan(reader, at, batch, |message| {
            let record = message.record().into_owned();
            bytes += record.size();
            last.push_back(record);
            while let Some(first) = last.front() {
                if last.len() + page.records.len() <= limit.records
                    && bytes - first.size() < limit.bytes
                {
                    break;
                }
                bytes -= first.size();
                page.covers.start = first.offset + 1;
                last.pop_front();
            }
            ControlFlow::Continue(())
        })?;
        page.records.splice(..0, last);
        width = width.saturating_mul(4);
    }
    Ok(page)
}

/// What a partition holds from some offset on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum First {
    Nothing,
    Record(Option<Timestamp>),
}

/// Finds the first record of each partition from the given offset on. A topic that cannot be read
/// is left out, and the others are still read.
pub fn first_records(
    clients: &Clients,
    only_committed: bool,
    from: &HashMap<TopicPartition, i64>,
) -> HashMap<TopicPartition, First> {
    // The end of a partition is reported by number alone, so each topic is read on its own.
    let mut by_topic: HashMap<&str, Vec<&TopicPartition>> = HashMap::new();
    for at in from.keys() {
        by_topic.entry(&at.topic).or_default().push(at);
    }
    let mut firsts = HashMap::new();
    for (topic, mut undecided) in by_topic {
        let read = |reader: &Consumer| {
            let starts = undecided.iter().map(|at| (*at, from[at]));
            let mut reading = Reading::start(reader, topic, starts)?;
            let mut deadline = Instant::now() + READ_TIMEOUT;
            while !undecided.is_empty() {
                let (partition, first) = match reading.next(|| deadline)? {
                    Polled::Message(message) => {
                        (message.partition(), First::Record(message.time()))
                    }
                    Polled::End(partition) => (partition, First::Nothing),
                };
                for at in undecided.extract_if(.., |at| at.partition == partition) {
                    firsts.insert(at.clone(), first);
                    // The partition's later records would only waste bandwidth.
                    reading.stop(partition)?;
                    deadline = Instant::now() + READ_TIMEOUT;
                }
            }
            Ok(())
        };
        clients.with_reader(ReaderKind::of(only_committed), read).ok();
    }
    firsts
}

pub fn fetch_leaders(reader: &Consumer, topic: &str) -> Result<()> {
    // A broker answers in order, so this may wait behind a fetch that the last read left in flight.
    let for_last_fetch = READ_TIMEOUT.saturating_sub(reader.context().since_last_read());
    let metadata = reader.fetch_metadata(Some(topic), for_last_fetch.max(TIMEOUT));
    metadata.map(drop).map_err(|error| failure(reader, &error, AskedAbout::Cluster))
}

fn scan(
    reader: &Consumer,
    at: &TopicPartition,
    range: Range<i64>,
    mut visit: impl FnMut(&Message) -> ControlFlow<()>,
) -> Result<()> {
    if range.is_empty() {
        return Ok(());
    }
    let mut reading = Reading::start(reader, &at.topic, [(at, range.start)])?;
    let after_silence = || Instant::now() + READ_TIMEOUT;
    while let Polled::Message(message) = reading.next(after_silence)? {
        let offset = message.offset();
        if (range.contains(&offset) && visit(&message).is_break()) || offset + 1 >= range.end {
            break;
        }
    }
    Ok(())
}

pub enum Polled<'a> {
    Message(Message<'a>),
    /// The reader has reached the end of this partition.
    End(i32),
}

/// What a reader is given, from the offsets that it was started at.
pub struct Reading<'a> {
    reader: &'a Consumer,
    topic: &'a str,
    batch: vec::IntoIter<KafkaResult<Message<'a>>>,
}

impl<'a> Reading<'a> {
    /// Assigns these partitions of one topic to the reader, from these offsets, in place of any others.
    pub fn start<'p>(
        reader: &'a Consumer,
        topic: &'a str,
        from: impl IntoIterator<Item = (&'p TopicPartition, i64)>,
    ) -> Result<Self> {
        let starts = list(from.into_iter().map(|(at, offset)| (at, Offset::Offset(offset))))?;
        // A reader that is already connected would look a new topic's leaders up only a second later.
        fetch_leaders(reader, topic)?;
        reader.assign(&starts).map_err(|error| failure(reader, &error, AskedAbout::Cluster))?;
        Ok(Self { reader, topic, batch: vec::IntoIter::default() })
    }

    /// Fetches no more of this partition. A few of its records may still be given.
    pub fn stop(&self, partition: i32) -> Result<()> {
        let at = TopicPartition::new(self.topic, partition);
        let stopped = self.reader.incremental_unassign(&list([(&at, Offset::Invalid)])?);
        stopped.map_err(|error| failure(self.reader, &error, AskedAbout::Cluster))
    }

    /// Waits for the next record, or the end of a partition. `deadline` is called only if there is a
    /// wait, because reading the clock for each record slows a search.
    pub fn next(&mut self, deadline: impl FnOnce() -> Instant) -> Result<Polled<'a>> {
        self.next_unless_silent(deadline)?.ok_or_else(|| silence(self.reader))
    }

    /// Like [`Self::next`], but returns `None` if nothing has come by the deadline.
    pub fn next_unless_silent(
        &mut self,
        deadline: impl FnOnce() -> Instant,
    ) -> Result<Option<Polled<'a>>> {
        use RDKafkaErrorCode::{
            AllBrokersDown, BrokerTransportFailure, GroupAuthorizationFailed, Resolve,
        };

        let deadline = LazyCell::new(deadline);
        let later_waits = iter::from_fn(|| (Instant::now() < *deadline).then_some(POLL));
        for wait in iter::once(Duration::ZERO).chain(later_waits) {
            match self.batch.next().or_else(|| self.poll(wait)) {
                Some(Ok(message)) => return Ok(Some(Polled::Message(message))),
                Some(Err(KafkaError::PartitionEOF(partition))) => {
                    return Ok(Some(Polled::End(partition)));
                }
                // librdkafka reconnects by itself, and the reader's own group is never used.
                Some(Err(KafkaError::MessageConsumption(
                    AllBrokersDown | BrokerTransportFailure | Resolve | GroupAuthorizationFailed,
                )))
                | None => {}
                Some(Err(error)) => {
                    let asked_about = AskedAbout::Topic(self.topic, Permission::Read);
                    return Err(failure(self.reader, &error, asked_about));
                }
            }
        }
        Ok(None)
    }

    /// Only a poll reports a refused login, so a batch is taken only behind a record.
    fn poll(&mut self, wait: Duration) -> Option<KafkaResult<Message<'a>>> {
        let polled = self.reader.poll(wait)?;
        if polled.is_ok() {
            self.batch = messages::batch(self.reader).into_iter();
        }
        Some(polled.map(Message::from))
    }
}

pub fn silence(reader: &Consumer) -> Problem {
    explain(reader, RDKafkaErrorCode::OperationTimedOut, AskedAbout::Cluster)
}
