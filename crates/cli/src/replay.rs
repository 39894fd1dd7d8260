//! `penstock replay`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args};
use penstock_engine::{RecordSelection, ReplayEdit, ReplayPreview, ReplayRequest, ReplaySource};
use penstock_model::Result;
use penstock_model::replay::{Choice, LeftOut};
use penstock_model::text::{counted, join};
use serde_json::json;

use crate::Context;
use crate::dead_letters::{narrowed, remark_on_the_others, shown};
use crate::following::{Target, print_result};
use crate::output::{Exit, complain, line};

/// How much of a value is shown before and after its edit.
const SHOWN_CHARS: usize = 300;

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true)))]
pub struct ReplayArguments {
    pub workload: String,
    /// The records in a file that recover saved, or that read --json printed; - is standard input
    #[arg(long, value_name = "FILE", group = "source")]
    file: Option<PathBuf>,
    /// The sink's waiting dead letters
    #[arg(long, group = "source")]
    dead_letters: bool,
    /// The waiting records that recoveries have set aside
    #[arg(long, group = "source")]
    set_aside: bool,
    /// Only this group, as dead-letters numbers them
    #[arg(long, value_name = "N", conflicts_with = "file")]
    group: Option<u32>,
    /// A jq expression that is given each value, and gives the new one; select leaves records out
    #[arg(long, value_name = "JQ", allow_hyphen_values = true)]
    edit: Option<String>,
    /// Also send records whose key has a later record, which puts old data over new
    #[arg(long)]
    include_superseded: bool,
    /// Also send records that were replayed or delivered before
    #[arg(long)]
    again: bool,
    /// Print the plan, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    /// How long the sink may make no progress [default: 300, and the time for which it holds records back]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=86_400))]
    timeout: Option<u32>,
}

pub async fn run(context: &Context, arguments: ReplayArguments) -> Result<Exit> {
    let name = &arguments.workload;
    let engine = &context.engine;
    let connection = context.connection().await?;
    let target = Target { context, connection: &connection, name };
    let request = request(&connection, &arguments);
    // Newest first.
    let mut operations = Vec::new();
    if !arguments.dry_run {
        let orphan = engine.orphan_on(&connection, name).await?;
        if arguments.yes && orphan.is_some_and(|orphan| request.is_carried_on_by(&orphan)) {
            operations.extend(target.end_orphan(false).await?);
        } else if let Some(refused) = target.ask_to_clear_the_way(arguments.yes).await? {
            return Ok(refused);
        }
    }
    if let Some(earlier) = operations.first() {
        // One that was only too old to carry on is begun afresh. Any other failure ends the command.
        if earlier.error_info.as_ref().is_some_and(|error| !error.is_interrupted()) {
            return Ok(target.report(earlier, &()));
        }
        if !context.output.json {
            print_result(earlier);
        }
    }

    let preview = preview(context, request, arguments.group).await?;
    if let Some(refusal) = &preview.refusal {
        context.output.result(&json!({ "error": refusal, "plan": preview }), || {
            print_preview(&preview);
            complain(None, refusal);
        });
        return Ok(Exit::Refused);
    }
    if arguments.dry_run || preview.records == 0 {
        // What the finished replay has just sent must not be offered again.
        let has_finished = operations.first().is_some_and(|it| it.error_info.is_none());
        context.output.result(&json!({ "operations": operations, "plan": preview }), || {
            if !has_finished {
                print_preview(&preview);
            }
        });
        // The result is out, so a failure to list must not add a second one.
        if preview.records == 0
            && arguments.file.is_none()
            && arguments.group.is_none()
            && let Ok(listing) = engine.dead_letters(connection.clone(), name.clone()).await
        {
            remark_on_the_others(&listing, arguments.set_aside, "--dead-letters");
        }
        return Ok(Exit::Done);
    }
    let consent = match context
        .confirm(&preview.question, arguments.yes, &preview, || print_preview(&preview))
    {
        Ok(consent) => consent,
        Err(refused) => return Ok(refused),
    };
    let request = engine.replay_request(&connection, &preview.id, arguments.timeout).await?;
    operations.insert(0, target.carry_out(request.with(consent)).await?);
    context.output.result(&json!({ "operations": operations, "plan": preview }), || {
        print_result(&operations[0])
    });
    Ok(Exit::after(&operations[0]))
}

fn request(connection: &str, arguments: &ReplayArguments) -> ReplayRequest {
    let ReplayArguments { workload: name, group, include_superseded, again, .. } = arguments;
    let source = match &arguments.file {
        Some(file) => ReplaySource::File(file.clone()),
        None => ReplaySource::Undelivered(RecordSelection {
            is_set_aside: group.is_none().then_some(arguments.set_aside),
            group: *group,
            ..RecordSelection::default()
        }),
    };
    ReplayRequest {
        connection: connection.to_owned(),
        name: name.clone(),
        source,
        edit: arguments.edit.clone().map(|expression| ReplayEdit::Jq { expression }),
        choice: Choice { include_superseded: *include_superseded, again: *again },
    }
}

async fn preview(
    context: &Context,
    request: ReplayRequest,
    group: Option<u32>,
) -> Result<ReplayPreview> {
    let spinner =
        context.output.spinner().with_message("Reading the records, and what came after them");
    spinner.enable_steady_tick(Duration::from_millis(100));
    if group.is_some() {
        narrowed(
            context.engine.dead_letters(request.connection.clone(), request.name.clone()).await?,
            group,
        )?;
    }
    context.engine.preview_replay(request).await
}

fn print_preview(preview: &ReplayPreview) {
    for sample in &preview.samples {
        let Some(after) = &sample.after else { continue };
        line(&format!("{}:", sample.id));
        line(&format!("  before: {}", shown(sample.before.value.as_ref(), SHOWN_CHARS)));
        line(&format!("  after:  {}", shown(after.value.as_ref(), SHOWN_CHARS)));
    }
    line(&match (preview.records, preview.edited) {
        (0, _) => "There is nothing to replay.".to_owned(),
        (records, 0) => {
            format!("{} to send to {}.", counted(records, "record"), join(&preview.topics))
        }
        (records, edited) => format!(
            "{} to send to {}, {edited} edited.",
            counted(records, "record"),
            join(&preview.topics)
        ),
    });
    for left_out in &preview.left_out {
        let flag = match left_out.reason {
            LeftOut::Superseded | LeftOut::Unchecked => " --include-superseded sends it.",
            LeftOut::AlreadyReplayed | LeftOut::Delivered => " --again sends it.",
            _ => "",
        };
        let example = left_out.examples.first().map(|id| {
            format!(", {} {id}", if left_out.records == 1 { "which is" } else { "such as" })
        });
        line(&format!(
            "Left out: {}{}. {}{flag}",
            counted(left_out.records, "record"),
            example.unwrap_or_default(),
            left_out.text
        ));
    }
    for fault in preview.faults.iter().skip(1) {
        line(&format!("Would fail again: {}. {}.", fault.id, fault.reason));
    }
    if !preview.other_groups.is_empty() {
        line(&format!("Other groups that read the topic: {}.", preview.other_groups.join(", ")));
    }
    preview.notes.iter().for_each(|note| line(note));
}
