//! Gathers what an operation wants to see beyond its workload's states.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};

use penstock_kafka::Limit;
use penstock_model::Result;
use penstock_model::dead_letters::Context;
use penstock_model::offsets::{Offset, RecordId, Span, StoredOffset, TopicPartition};
use penstock_model::operation::{Letters, Look, ReadTo, Wants};
use penstock_model::record::Record;
use penstock_model::workload::Workload;

use crate::offsets::{group_positions, request_offsets, stored_offsets};
use crate::session::Session;
use crate::topics::bounds_of;
use crate::{Engine, blocking};

impl Engine {
    /// What cannot be read is left out, with the reason. An operation can still close without it.
    pub(crate) async fn look(
        &self,
        session: &Session,
        workload: Workload,
        wants: Wants,
        may_write: bool,
    ) -> Look {
        let mut look = Look::from(workload);
        let (name, mut problem) = (look.workload.id.clone(), None);
        let mut note = |why| problem = Some(why);
        if wants.offsets {
            let offsets = match may_write {
                true => request_offsets(session, &look.workload).await,
                false => stored_offsets(session, &name).await,
            };
            look.offsets = offsets.map_err(&mut note).ok();
            look.positions = look
                .offsets
                .as_ref()
                .map(|all| all.iter().filter_map(StoredOffset::as_position).collect());
        } else if wants.positions {
            let positions = group_positions(session, &look.workload).await;
            look.positions = positions.map(BTreeMap::from_iter).map_err(&mut note).ok();
        }
        if let (true, Some(positions)) = (wants.next_records, &look.positions) {
            look.next_records =
                self.next_records(session, &name, positions).await.map_err(&mut note).ok();
        }
        if wants.part_configs {
            let configs = async { session.adapter().await?.part_configs(&name).await };
            look.part_configs = configs.await.map_err(&mut note).ok();
        }
        if let Some((topic, read_to)) = wants.letters {
            look.letters = letters(session, look.workload.own_name().to_owned(), topic, read_to)
                .await
                .map_err(&mut note)
                .ok();
        }
        look.problem = problem.map(|problem| look.workload.redactor().problem(problem));
        look
    }

    async fn next_records(
        &self,
        session: &Session,
        name: &str,
        positions: &BTreeMap<TopicPartition, i64>,
    ) -> Result<Vec<(RecordId, bool)>> {
        let (kafka, mut next) = (self.kafka_for(session, name).await?, Vec::new());
        for row in self.sink_offsets(session, name).await?.partitions {
            let Some((start, end)) = row.start.zip(row.end) else { continue };
            let from = positions.get(&row.at).map_or(start.0, |position| start.0.max(*position));
            let page = kafka.read_forward(row.at.clone(), from, end.0, Limit::ONE).await?;
            next.extend(page.records.into_iter().map(|record| (row.at.clone(), record)));
        }
        let (checks, decoder) =
            (self.record_checks(session, name).await?, session.decoder().await?);
        let judge = move |(at, record): (TopicPartition, Record)| {
            let is_bad =
                checks.as_ref().is_some_and(|checks| checks.fault(&record, &decoder).is_some());
            (RecordId { at, offset: Offset(record.offset) }, is_bad)
        };
        blocking(move || Ok(next.into_iter().map(judge).collect())).await
    }
}

/// The origins of the letters that this sink has written since `read_to`.
async fn letters(
    session: &Session,
    sink: String,
    topic: String,
    read_to: ReadTo,
) -> Result<Letters> {
    /// So many can only be records that nobody previewed, which the first few have shown.
    const MOST_READ: usize = 20_000;
    let kafka = session.kafka()?.clone();
    let mut spans = Vec::new();
    for (at, bounds) in bounds_of(&kafka, &topic).await?.unwrap_or_default() {
        let from = read_to.get(&at.partition).map_or(bounds.start, |offset| offset.0);
        spans.push(Span::new(at.partition, from, bounds.end));
    }
    blocking(move || {
        let mut origins = Vec::new();
        let spans = kafka.visit(&topic, spans, |letter, _| {
            let ours = Context::of(letter).filter(|context| context.connector == sink);
            origins.extend(ours.and_then(|context| context.origin));
            if origins.len() < MOST_READ { Continue(()) } else { Break(()) }
        })?;
        Ok(Letters {
            origins,
            read_to: spans.iter().map(|span| (span.partition, span.from)).collect(),
        })
    })
    .await
}
