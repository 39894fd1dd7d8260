//! Files that a person asks for.

use std::path::PathBuf;

use penstock_decode::Style;
use penstock_model::configs::files::Format;
use penstock_model::offsets::{RecordId, ScanRange};
use penstock_model::{Code, Problem, Result};
use serde::Deserialize;
use ts_rs::TS;

use super::connections::sharing;
use super::report::ReportFormat;
use super::topics::query::{TopicQuery, TopicRequest};
use super::transfers::backup;
use super::{configs, manifests, report, topics};
use crate::context::output_file::{Replacement, file_name};
use crate::context::{Context, clock};

#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "export", rename_all = "lowercase")]
pub enum Export {
    /// A diagnostic report that has been collected.
    Report { id: String, format: ReportFormat },
    /// A backup that has been collected.
    Backup { id: String },
    /// The exact bytes of one field of a record.
    Record { connection: String, id: RecordId, field: RecordField },
    /// As JSON Lines, every record that a query matches in what these spans have read.
    Results { query: TopicQuery, spans: Vec<ScanRange> },
    /// A workload's config, masked.
    Config { connection: String, name: String, format: Format },
    /// A workload's manifest, masked.
    Manifest { connection: String, name: String },
    /// Every saved connection, without secrets.
    Connections,
}

#[derive(Debug, Clone, Copy, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum RecordField {
    Key,
    Value,
    Header(usize),
}

pub fn suggested_file_name(context: &Context, export: &Export) -> Result<String> {
    let now = clock::now().strftime("%Y%m%d-%H%M");
    Ok(match export {
        Export::Report { id, format } => {
            let collected = report::collected(context, id)?;
            file_name(&format!("penstock-{}-{now}", collected.name()), format.extension())
        }
        Export::Backup { id } => file_name(
            &format!("penstock-backup-{}-{now}", backup::collected(context, id)?.connection),
            "json",
        ),
        Export::Record { id: RecordId { at, offset }, field, .. } => {
            let field = match field {
                RecordField::Key => "key".to_owned(),
                RecordField::Value => "value".to_owned(),
                RecordField::Header(index) => format!("header-{}", index + 1),
            };
            file_name(&format!("{}-{}-{}-{field}", at.topic, at.partition, offset.0), "bin")
        }
        Export::Config { name, format, .. } => file_name(name, format.extension()),
        Export::Manifest { name, .. } => file_name(name, "yaml"),
        Export::Connections => file_name("penstock-connections", "json"),
        Export::Results { query, .. } => file_name(&format!("{}-{now}", query.topic), "jsonl"),
    })
}

pub async fn export(context: &Context, export: Export, path: PathBuf) -> Result<()> {
    let file = Replacement::begin(path)?;
    let bytes = match export {
        Export::Report { id, format } => {
            report::render_report(context, id, format).await?.into_bytes()
        }
        Export::Backup { id } => backup::file_of(context, &id)?,
        Export::Record { connection, id, field } => {
            record_field(context, &connection, &id, field).await?
        }
        Export::Config { connection, name, format } => {
            let draft = configs::open_config(context, connection, name).await?;
            format.write(&draft.values)?.into_bytes()
        }
        Export::Manifest { connection, name } => {
            manifests::open_manifest(context, connection, name).await?.yaml.into_bytes()
        }
        Export::Connections => sharing::team_file(context).await?.into_bytes(),
        Export::Results { query, spans } => {
            return write_results(context, file, query, spans).await;
        }
    };
    file.write(bytes).await?.finish().await
}

async fn record_field(
    context: &Context,
    connection: &str,
    id: &RecordId,
    field: RecordField,
) -> Result<Vec<u8>> {
    let session = context.session(connection).await?;
    let record = topics::record(&session, id).await?;
    let bytes = record.and_then(|record| match field {
        RecordField::Key => record.key,
        RecordField::Value => record.value,
        RecordField::Header(index) => record.headers.into_iter().nth(index)?.1,
    });
    bytes.ok_or_else(|| Problem::new(Code::NotFound, "That record is no longer in the log."))
}

/// Runs the query again over what it has `searched`, and writes a batch at a time to bound memory.
async fn write_results(
    context: &Context,
    mut file: Replacement,
    query: TopicQuery,
    searched: Vec<ScanRange>,
) -> Result<()> {
    let mut ranges: Vec<ScanRange> = searched
        .iter()
        .map(|range| ScanRange::new(range.partition, range.began.0, range.from.0))
        .collect();
    while ranges.iter().any(|range| range.left() > 0) {
        let request = TopicRequest {
            query: query.clone(),
            spans: Some(ranges),
            follow: false,
            limit: usize::MAX,
        };
        let batch = topics::find_lines(context, request, Style::ForPeople).await?;
        if let Some(deleted) = batch.deleted.first() {
            return Err(Problem::new(Code::NotFound, topics::deletion(deleted))
                .remedy("Nothing was saved. Search again, and export that."));
        }
        let mut bytes = Vec::new();
        for line in batch.records {
            let line = line.shown_for_people();
            serde_json::to_writer(&mut bytes, &line).map_err(Problem::internal)?;
            bytes.push(b'\n');
        }
        file = file.write(bytes).await?;
        ranges = batch.spans;
    }
    file.finish().await
}
