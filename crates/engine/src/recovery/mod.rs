//! Previews a recovery, and prepares its order: the records are saved before anything else happens.

mod records;

use std::path::PathBuf;

use jiff::Timestamp;
use penstock_model::action::{Action, Order};
use penstock_model::offsets::{Offset, RecordId, SinkOffsets, StoredOffset};
use penstock_model::record::RecordView;
use penstock_model::repair::{
    DeadLettering, Method, Recovery, Suspect, Work, check_share, may_be_a_record,
};
use penstock_model::text::{count, thousands};
use penstock_model::workload::Workload;
use penstock_model::{Code, Problem, Result};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use self::records::Found;
use crate::export::file_name;
use crate::session::Session;
use crate::topics::bounds_of;
use crate::{Engine, blocking};

/// How much of each payload a preview shows.
const PREVIEW_BYTES: usize = 400;
/// Beyond these, step and skip takes minutes.
const MANY_OFFSETS: i64 = 100_000;
const MANY_RECORDS: usize = 30;

#[derive(Debug, Clone, Deserialize, TS)]
pub struct RecoveryRequest {
    pub connection: String,
    pub name: String,
    /// With none, the run only pins down the record that the sink fails on.
    pub records: Vec<RecordId>,
    /// How many waiting records a search read to find them, if one did.
    pub checked: Option<usize>,
    pub dead_letter: bool,
}

/// The command line prints this as JSON, so its fields are public: add, never rename.
#[derive(Debug, Clone, Serialize, TS)]
pub struct RecoveryPreview {
    pub records: Vec<Previewed>,
    /// The other offsets that wait, all of which will be delivered.
    pub others_waiting: Offset,
    pub steps: Vec<String>,
    pub notes: Vec<String>,
    #[serde(skip)]
    found: Vec<Found>,
    #[serde(skip)]
    method: Method,
    #[serde(skip)]
    unset: Vec<StoredOffset>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Previewed {
    #[serde(flatten)]
    pub id: RecordId,
    /// Absent when no check finds fault with it.
    pub reason: Option<String>,
    pub record: RecordView,
}

impl Engine {
    /// Starts a recovery, and follows it in the background. Returns the operation's id.
    pub async fn recover(&self, request: RecoveryRequest) -> Result<String> {
        let preview = self.preview_recovery(request.clone()).await?;
        let order = self.save_for_recovery(&request.name, preview, None, None).await?;
        self.act(request.connection, request.name, order).await
    }

    pub async fn preview_recovery(&self, request: RecoveryRequest) -> Result<RecoveryPreview> {
        let RecoveryRequest { connection, name, records: mut ids, checked, dead_letter } = request;
        let session = self.session(&connection)?;
        let (sink, cluster) = self.check_allowed(&session, &name, Action::Recover).await?;
        let offsets = self.sink_offsets(&session, &name).await?;
        ids.sort();
        ids.dedup();
        let ahead = offsets_before(&ids, &offsets)?;
        let waiting = offsets
            .partitions
            .iter()
            .filter_map(|row| row.waiting())
            .map(|range| range.end - range.start)
            .sum::<i64>();
        check_share(ids.len(), checked.map_or(waiting, |checked| waiting.min(checked as i64)))?;

        if ids.is_empty() && !may_be_a_record(&sink) {
            return Err(Problem::new(
                Code::InvalidState,
                "No waiting record is bad, and the sink did not fail on one.",
            )
            .remedy("Follow its diagnosis."));
        }
        let adapter = session.adapter().await?;
        let from_latest =
            adapter.subscription(&sink).is_some_and(|subscription| subscription.from_latest);
        let can_set = adapter.check(Action::AlterOffsets, &sink, &cluster).is_ok();
        let unset =
            unset_positions(&offsets, from_latest)?.into_iter().filter(|_| can_set).collect();

        let kafka = self.kafka_for(&session, &name).await?;
        let found = blocking(move || records::find(&kafka, &ids)).await?;
        let mut notes = Vec::new();
        let method = match dead_letter {
            true => dead_lettering(&session, &sink, &found, &mut notes).await?,
            false => Method::skip(),
        };
        // A worker that lacks the method says so now, before anything is saved.
        let trial = Work::Recovery(Recovery::new(Vec::new(), None, method.clone(), None));
        adapter.plan(&Order { work: Some(trial), ..Action::Recover.into() }, &sink, &cluster)?;
        if !dead_letter && (ahead > MANY_OFFSETS || found.len() > MANY_RECORDS) {
            notes.push(format!(
                "Up to {} records are delivered one at a time, with a stop for each bad one. Dead-letter is quicker.",
                thousands(ahead)
            ));
        }

        let (checks, decoder) =
            (self.record_checks(&session, &name).await?, session.decoder().await?);
        blocking(move || {
            let previewed = |Found { id, record, .. }: &Found| Previewed {
                id: id.clone(),
                reason: checks.as_ref().and_then(|checks| checks.fault(record, &decoder)),
                record: record.view(id.at.partition, PREVIEW_BYTES, &decoder),
            };
            Ok(RecoveryPreview {
                records: found.iter().map(previewed).collect(),
                others_waiting: Offset(waiting - found.len() as i64),
                steps: steps(&method, found.len(), &sink),
                notes,
                found,
                method,
                unset,
            })
        })
        .await
    }

    /// Saves the previewed records, in the data folder unless a file is named, and returns the order.
    pub async fn save_for_recovery(
        &self,
        name: &str,
        RecoveryPreview { found, method, unset, .. }: RecoveryPreview,
        file: Option<PathBuf>,
        patience_seconds: Option<u32>,
    ) -> Result<Order> {
        let suspects =
            found.iter().map(|found| Suspect::new(found.id.clone(), found.next_from)).collect();
        let (store, stem) =
            (self.store.clone(), format!("{name}-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S")));
        let saved_to = blocking(move || {
            if found.is_empty() {
                return Ok(None);
            }
            let file = file.map_or_else(
                || Ok(store.own_folder("recovered")?.join(file_name(&stem, "jsonl"))),
                Ok::<_, Problem>,
            )?;
            records::save(&found, &file).map(Some)
        });
        let recovery =
            Recovery::new(suspects, saved_to.await?, method, patience_seconds).starting_at(unset);
        Ok(Order { work: Some(Work::Recovery(recovery)), ..Action::Recover.into() })
    }

    /// The order that puts back what a recovery of this workload could not.
    pub async fn restore_order(&self, connection: &str, name: &str) -> Result<Order> {
        let (workload, _) = self.fetch(&*self.session(connection)?, name).await?;
        let left = self.settings_left_on(connection)?.remove(name);
        let work =
            left.map(|(borrowed, return_to)| (borrowed.still_set(&workload.config), return_to));
        match work.filter(|(borrowed, _)| !borrowed.is_empty()) {
            Some((borrowed, return_to)) => Ok(Order {
                work: Some(Work::Restore { borrowed, return_to }),
                ..Action::RestoreSettings.into()
            }),
            None => Err(Problem::new(
                Code::InvalidState,
                format!("No recovery has left a setting on “{name}”."),
            )),
        }
    }

    pub async fn restore_settings(&self, connection: String, name: String) -> Result<String> {
        let order = self.restore_order(&connection, &name).await?;
        self.act(connection, name, order).await
    }
}

/// How many offsets lie before the last of the records on each partition. Each must be waiting.
fn offsets_before(ids: &[RecordId], offsets: &SinkOffsets) -> Result<i64> {
    let mut ahead = 0;
    for of_partition in ids.chunk_by(|a, b| a.at == b.at) {
        let row = offsets.partitions.iter().find(|row| row.at == of_partition[0].at);
        let waiting = row.and_then(|row| row.waiting()).unwrap_or_default();
        if let Some(id) = of_partition.iter().find(|id| !waiting.contains(&id.offset.0)) {
            let why = match waiting.is_empty() {
                true => format!("Nothing waits for it on {}.", id.at),
                false => format!("Offsets {} to {} do.", waiting.start, waiting.end - 1),
            };
            return Err(Problem::new(
                Code::NotFound,
                format!("{id} is not waiting for this sink. {why}"),
            ));
        }
        ahead += of_partition.last().map_or(0, |last| last.offset.0 - waiting.start);
    }
    Ok(ahead)
}

/// The log start of each partition that has records and no commit.
fn unset_positions(offsets: &SinkOffsets, from_latest: bool) -> Result<Vec<StoredOffset>> {
    let unset =
        offsets.partitions.iter().filter(|row| row.position.is_none() && row.start < row.end);
    if let Some(row) = unset.clone().next().filter(|_| from_latest) {
        let message = format!(
            "The sink has committed nothing on {}, and starts at the latest record, so what waits for it is unknown.",
            row.at
        );
        return Err(Problem::new(Code::InvalidState, message).remedy("Give it a position first, with Change offsets. A restart would skip all that is there now."));
    }
    Ok(unset.map(|row| StoredOffset::position(&row.at, row.start.map(|start| start.0))).collect())
}

async fn dead_lettering(
    session: &Session,
    sink: &Workload,
    found: &[Found],
    notes: &mut Vec<String>,
) -> Result<Method> {
    if found.is_empty() {
        return Err(Problem::new(
            Code::InvalidState,
            "No bad record is known, so there is none to dead-letter.",
        )
        .remedy("Name the record, or use step and skip to pin it down."));
    }
    let (kafka, topic) = (session.kafka()?, DeadLettering::topic_for(sink)?);
    match kafka.topic_limits(topic.clone()).await {
        Ok(limits) => {
            found.iter().try_for_each(|Found { id, record, .. }| {
                limits.check(&topic, &sink.config, id, record)
            })?;
            let (largest, keyless) = (
                limits.largest_record(&sink.config),
                if limits.compacted { " or has no key" } else { "" },
            );
            notes.push(format!(
                "If another record fails meanwhile, it is diverted too, and the recovery stops and names it. One that is over {} bytes{keyless} would be dropped unseen.",
                thousands(largest as i64)
            ));
        }
        Err(problem) => notes.push(format!(
            "{} If another record fails meanwhile, the topic may drop it unseen.",
            problem.message
        )),
    }
    let ends = bounds_of(kafka, &topic).await?.unwrap_or_default();
    let read_to = ends.iter().map(|(at, log)| (at.partition, Offset(log.end))).collect();
    Ok(Method::DeadLetter(DeadLettering::new(topic, read_to)))
}

fn steps(method: &Method, records: usize, sink: &Workload) -> Vec<String> {
    let borrowed = method.borrows(&sink.config);
    let work = match method {
        Method::Skip(_) if records == 0 => "Deliver one record at a time until the sink fails, and name the records that it can be on".to_owned(),
        Method::Skip(_) => "Deliver one record at a time. At each failure, stop, skip exactly the bad record, and resume".to_owned(),
        Method::DeadLetter(dead) => format!("Run until the sink commits past them, and read each back from “{}”", dead.topic),
    };
    let steps = [
        (records > 0).then(|| format!("Save {} to a file", count(records, "record"))),
        (!borrowed.is_empty()).then(|| format!("Set {borrowed}, for now")),
        Some(work),
        Some("Put the config back, and check that the sink runs".to_owned()),
    ];
    steps.into_iter().flatten().collect()
}
