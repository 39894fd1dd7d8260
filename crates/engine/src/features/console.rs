//! Watch Group: pages of one partition's records, around a sink's committed position.
//!
//! Each page is read by one request, so a console that closes leaves nothing running.

use std::sync::Arc;

use futures_util::FutureExt as _;
use penstock_decode::Style;
use penstock_kafka::{ClusterMetadata, Kafka, Limit, Marks, Page};
use penstock_model::offsets::{Offset, Subscription, TopicPartition, Watermarks};
use penstock_model::record::{APP_PAYLOAD_BYTES, Record, RecordLine, RecordView, Transaction};
use penstock_model::workload::Workload;
use penstock_model::{Code, Problem, Result};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::bad_records;
use crate::context::Context;
use crate::context::session::Session;
use crate::context::tasks::blocking;
use crate::reads::broker::{broker, check_sink};
use crate::reads::offsets::group_positions;
use crate::reads::partitions::leader_is_silent;
use crate::reads::{record_checks, workloads};

const MOST_RECORDS: usize = 5000;
const MOST_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, Deserialize, TS)]
pub struct ConsoleRequest {
    pub connection: String,
    pub workload: String,
    pub at: TopicPartition,
    pub anchor: Anchor,
    /// How many records to read from the anchor. With 0, only the position and bounds are read.
    pub limit: usize,
}

#[derive(Debug, Clone, Copy, Deserialize, TS)]
#[serde(tag = "from", rename_all = "lowercase")]
pub enum Anchor {
    /// Forward from the committed position, with this many records from before it as well.
    Position { before: usize },
    /// The same, from any offset.
    Around { offset: Offset, before: usize },
    /// Forward, starting with this offset.
    Forward { offset: Offset },
    /// Backward, ending just before this offset.
    Backward { offset: Offset },
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct GroupPage<R> {
    pub group: String,
    pub position: Option<Offset>,
    pub start: Offset,
    pub end: Offset,
    /// The page holds every record in `from..until`.
    pub from: Offset,
    pub until: Offset,
    pub records: Vec<R>,
    pub note: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Topics {
    Subscribed,
    /// A dead letter can lead to a topic that the sink used to read.
    Any,
}

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

type Marked = (Record, Option<Transaction>);

/// Reads pages of one partition, never outside its watermarks.
struct PartitionReader<'a> {
    kafka: &'a Kafka,
    at: &'a TopicPartition,
    watermarks: Watermarks,
}

impl PartitionReader<'_> {
    async fn read(
        &self,
        offset: i64,
        records: usize,
        direction: Direction,
    ) -> Result<(Page, Marks)> {
        let Watermarks { start, end } = self.watermarks;
        let offset = offset.min(end).max(start);
        let limit = Limit { records: records.min(MOST_RECORDS), bytes: MOST_BYTES };
        if records == 0 {
            return Ok((Page { records: Vec::new(), covers: offset..offset }, Marks::new()));
        }
        let at = self.at.clone();
        match direction {
            Direction::Forward => self.kafka.read_forward_marked(at, offset, end, limit).await,
            Direction::Backward => self.kafka.read_backward_marked(at, start, offset, limit).await,
        }
    }

    /// Reads up to `before` records that precede `centre`, and up to `limit` from there on.
    async fn around(&self, centre: i64, before: usize, limit: usize) -> Result<(Page, Marks)> {
        let Watermarks { start, end } = self.watermarks;
        // One read is enough, unless the offsets before the centre have gaps or huge records.
        let from = centre.saturating_sub_unsigned(before as u64).max(start);
        let (at_once, marks) =
            self.read(from, before.saturating_add(limit), Direction::Forward).await?;
        let behind = at_once.records.partition_point(|record| record.offset < centre);
        let ahead = at_once.records.len() - behind;
        let has_no_gap = centre <= end && behind as i64 == centre - from;
        if has_no_gap && (ahead == limit || (ahead < limit && at_once.covers.end == end)) {
            return Ok((at_once, marks));
        }
        let (mut page, mut marks) = self.read(centre, before, Direction::Backward).await?;
        let (after, marks_after) = self.read(centre, limit, Direction::Forward).await?;
        page.records.extend(after.records);
        marks.extend(marks_after);
        Ok((Page { records: page.records, covers: page.covers.start..after.covers.end }, marks))
    }
}

impl GroupPage<Marked> {
    fn map<R>(self, show: impl Fn(&Marked) -> R) -> GroupPage<R> {
        let Self { group, position, start, end, from, until, records, note } = self;
        GroupPage {
            group,
            position,
            start,
            end,
            from,
            until,
            records: records.iter().map(show).collect(),
            note,
        }
    }
}

/// A page for the app, with long payloads cut and bad records marked.
pub async fn console(context: &Context, request: ConsoleRequest) -> Result<GroupPage<RecordView>> {
    let session = context.session(&request.connection).await?;
    let page = group_page(context, &request, Topics::Any).await?;
    // Working out the checks diagnoses the sink's trace, which is wasted on the many empty pages.
    let (checks, named) = if page.records.is_empty() {
        (None, None)
    } else {
        let checks = record_checks::record_checks(&session, &request.workload).await?;
        (checks, bad_records::named_now(&session, &request.workload).await?)
    };
    let named = named.filter(|(id, _)| id.at == request.at);
    let decoder = session.decoder().await?.of_topic(&request.at.topic).styled(Style::ForPeople);
    let view = move |(record, transaction): &Marked| RecordView {
        transaction: *transaction,
        fault: checks
            .as_ref()
            .and_then(|checks| checks.fault(record, &decoder))
            .map(|fault| fault.reason)
            .or_else(|| {
                let (_, reason) = named.as_ref().filter(|(id, _)| id.offset.0 == record.offset)?;
                Some(reason.clone())
            }),
        ..record.view(request.at.partition, APP_PAYLOAD_BYTES, &decoder)
    };
    blocking(move || Ok(page.map(view))).await
}

pub async fn watch_group(
    context: &Context,
    request: &ConsoleRequest,
) -> Result<GroupPage<RecordLine>> {
    let session = context.session(&request.connection).await?;
    let decoder = session.decoder().await?.of_topic(&request.at.topic);
    let page = group_page(context, request, Topics::Subscribed).await?;
    let at = request.at.clone();
    let line = move |(record, transaction): &Marked| {
        RecordLine::new(at.clone(), record, &decoder).marked(*transaction)
    };
    blocking(move || Ok(page.map(line))).await
}

async fn group_page(
    context: &Context,
    request: &ConsoleRequest,
    topics: Topics,
) -> Result<GroupPage<Marked>> {
    let ConsoleRequest { connection, workload: name, at, anchor, limit } = request;
    let session = context.session(connection).await?;
    let topic = &at.topic;
    // A mistake in the request is reported before a problem with the broker.
    let connected = async { Ok(connect_broker(&session, topic).await) };
    let sink = async {
        let (workload, subscription) = sink_of(&session, name).await?;
        if topics == Topics::Subscribed {
            check_reads(&subscription, name, topic)?;
        }
        Ok::<_, Problem>((workload, subscription))
    };
    let ((workload, subscription), connected) = tokio::try_join!(sink, connected)?;
    let (kafka, metadata) = connected?;
    check_sink(&session, &workload, &subscription, &metadata).await?;
    if !metadata.topics.get(topic).is_some_and(|all| all.iter().any(|(n, _)| *n == at.partition)) {
        return Err(Problem::new(Code::NotFound, format!("Kafka has no partition {at}.")));
    }

    let position = group_positions(&session, &workload).await?.get(at).copied();
    let watermarks = kafka.watermarks(vec![at.clone()]).await?.remove(at);
    let watermarks = watermarks.ok_or_else(|| leader_is_silent(at))?;
    let Watermarks { start, end } = watermarks;

    let reader = PartitionReader { kafka, at, watermarks };
    let (page, marks) = match *anchor {
        Anchor::Forward { offset } => reader.read(offset.0, *limit, Direction::Forward).await?,
        Anchor::Backward { offset } => reader.read(offset.0, *limit, Direction::Backward).await?,
        Anchor::Position { before } => {
            reader.around(position.unwrap_or(start), before, *limit).await?
        }
        Anchor::Around { offset, before } => reader.around(offset.0, before, *limit).await?,
    };
    let marked = |record: Record| {
        let transaction = marks.get(&(at.partition, record.offset)).copied();
        (record, transaction)
    };
    Ok(GroupPage {
        group: subscription.group,
        position: position.map(Offset),
        start: Offset(start),
        end: Offset(end),
        from: Offset(page.covers.start),
        until: Offset(page.covers.end),
        records: page.records.into_iter().map(marked).collect(),
        note: position_note(position, start, end),
    })
}

async fn sink_of(session: &Session, name: &str) -> Result<(Arc<Workload>, Subscription)> {
    let workload = workloads::cached(session, name).await?.workload;
    let subscription = session.rules().subscription(&workload).ok_or_else(|| {
        Problem::new(
            Code::Unsupported,
            format!("“{name}” is not a sink, so it has no consumer group to watch."),
        )
    })?;
    Ok((workload, subscription))
}

fn check_reads(subscription: &Subscription, name: &str, topic: &String) -> Result<()> {
    let read = subscription.topics.among([topic.as_str()].into_iter());
    if read.is_none_or(|read| read.contains(topic)) {
        return Ok(());
    }
    Err(Problem::new(Code::NotFound, format!("“{name}” does not read the topic “{topic}”.")))
}

async fn connect_broker<'a>(
    session: &'a Session,
    topic: &str,
) -> Result<(&'a Kafka, ClusterMetadata)> {
    let prepared = session.kafka()?.prepare_to_read(topic.to_owned()).map(Ok);
    Ok(tokio::try_join!(broker(session, Some(vec![topic.to_owned()])), prepared)?.0)
}

fn position_note(position: Option<i64>, start: i64, end: i64) -> Option<String> {
    match position {
        None => {
            Some("The group has committed nothing here, so reading starts at the log start.".into())
        }
        Some(position) if position < start => Some(format!(
            "The committed position {position} is below the log start: {} offsets expired unread.",
            Offset(start - position)
        )),
        Some(position) if position > end => {
            Some(format!("The committed position {position} is past the end of the log."))
        }
        Some(_) => None,
    }
}
