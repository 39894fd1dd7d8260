//! `penstock recover`, and the options of `penstock offsets` that change them.

use penstock_engine::{OffsetEdit, OffsetPreview, RecoveryPreview, RecoveryRequest, files};
use penstock_model::Result;
use penstock_model::action::Action;
use penstock_model::offsets::Shift;
use penstock_model::operation::Kind;
use penstock_model::repair::MOST_RECORDS;
use penstock_model::text::{clip, count};
use serde_json::json;

use crate::arguments::{OffsetChange, Recover};
use crate::following::{Ask, Subject};
use crate::output::{Exit, dash, line, table};
use crate::{Context, bad_records};

pub async fn recover(context: &Context, recover: Recover) -> Result<Exit> {
    let Recover { workload: name, mut records, save, dead_letter, restore, yes, timeout } = recover;
    let (engine, connection) = (&context.engine, context.connection().await?);
    let subject = Subject { context, connection: &connection, name: &name };
    let earlier =
        subject.end_orphan(restore).await?.filter(|earlier| earlier.kind == Kind::Recover);
    if let Some(earlier) = earlier {
        let exit = subject.report(&earlier, &());
        // Rolling back ends the recovery as failed, which is what was asked for.
        let is_rolled_back = earlier.error_info.is_some_and(|error| error.code == "Cancelled");
        return Ok(if restore && is_rolled_back { Exit::Done } else { exit });
    }
    if restore {
        return subject.follow(engine.restore_order(&connection, &name).await?, &()).await;
    }

    engine.effect(&connection, &name, Action::Recover).await?;
    let (mut checked, mut notes) = (None, Vec::new());
    if records.is_empty() {
        let search = bad_records::search(context, &connection, &name, MOST_RECORDS).await?;
        (checked, notes) = (Some(search.records_read), search.notes);
        records = search.records.into_iter().map(|bad| bad.id).collect();
    }
    let request = RecoveryRequest {
        connection: connection.clone(),
        name: name.clone(),
        records,
        checked,
        dead_letter,
    };
    let mut preview = engine.preview_recovery(request).await?;
    preview.notes.extend(notes);
    if let Some(refused) =
        subject.confirm(Ask::unless(yes, Ask::Yes), &preview, || print_recovery(&preview))
    {
        return Ok(refused);
    }
    let plan = json!(preview);
    subject.follow(engine.save_for_recovery(&name, preview, save, timeout).await?, &plan).await
}

pub async fn change_offsets(context: &Context, name: String, change: OffsetChange) -> Result<Exit> {
    let edit = match (&change.set, change.undo, change.to) {
        (Some(file), ..) => OffsetEdit::Set { text: files::read(file)? },
        (_, Some(operation), _) => OffsetEdit::Undo { operation },
        (.., Some(to)) if change.partitions.is_empty() => {
            OffsetEdit::Move { all: Some(to), each: Vec::new() }
        }
        (.., Some(to)) => OffsetEdit::Move {
            all: None,
            each: change.partitions.into_iter().map(|at| (at, to.clone())).collect(),
        },
        (None, None, None) => OffsetEdit::Reset,
    };
    let connection = context.connection().await?;
    let subject = Subject { context, connection: &connection, name: &name };
    subject.clear_the_way().await?;
    let preview = context.engine.preview_offsets(connection.clone(), name.clone(), edit).await?;
    if let Some(refused) =
        subject.confirm(Ask::unless(change.yes, Ask::Yes), &preview, || print_offsets(&preview))
    {
        return Ok(refused);
    }
    let plan = json!(preview);
    subject.follow(preview.order(change.timeout), &plan).await
}

fn print_recovery(RecoveryPreview { records, others_waiting, steps, notes, .. }: &RecoveryPreview) {
    if !records.is_empty() {
        let rows = records.iter().map(|previewed| {
            let value = previewed
                .record
                .value
                .as_ref()
                .map(|value| value.decoded.as_ref().map_or(&value.data, |it| &it.json));
            let (at, offset) = (previewed.id.at.to_string(), previewed.id.offset.0.to_string());
            [
                at,
                offset,
                dash(value.map(|value| clip(value, 40))),
                previewed.reason.clone().unwrap_or("You named it".into()),
            ]
        });
        table(["PARTITION", ">OFFSET", "VALUE", "REASON"], rows);
    }
    line(&format!(
        "{} to set aside, and {others_waiting} to deliver.",
        count(records.len(), "record")
    ));
    print_steps(steps, notes);
}

fn print_offsets(OffsetPreview { changes, totals, steps, notes, .. }: &OffsetPreview) {
    let cells = |Shift { partition, old, new, skipped, replayed }: &Shift| {
        [partition.clone(), dash(old.as_ref()), dash(new.as_ref()), dash(*skipped), dash(*replayed)]
    };
    table(["PARTITION", ">OLD", ">NEW", ">SKIPPED", ">REPLAYED"], changes.iter().map(cells));
    if let Some((skipped, replayed)) = totals.skipped.zip(totals.replayed) {
        line(&format!("{skipped} will be skipped, and {replayed} will be read again."));
    }
    print_steps(steps, notes);
}

fn print_steps(steps: &[String], notes: &[String]) {
    steps.iter().zip(1..).for_each(|(step, number)| line(&format!("  {number}. {step}")));
    notes.iter().for_each(|note| line(note));
}
