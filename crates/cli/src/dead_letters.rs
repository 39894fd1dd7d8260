//! `penstock dead-letters`.

use clap::Args;
use penstock_engine::{DeadLetterGroup, DeadLetters, RecordSelection, UndeliveredRecord};
use penstock_model::consent::Question;
use penstock_model::record::Payload;
use penstock_model::text::{clip, counted};
use penstock_model::{Code, Problem, Result};
use serde_json::json;

use crate::Context;
use crate::output::{Exit, dash, line, remark, table, word};

#[derive(Args)]
pub struct DeadLetterArguments {
    pub workload: String,
    /// Only this group; it also lists the group's first 200 records
    #[arg(long, value_name = "N")]
    group: Option<u32>,
    /// Mark the waiting dead letters as not to be replayed; nothing changes in Kafka
    #[arg(long, group = "change")]
    dismiss: bool,
    /// Have dismissed dead letters wait again
    #[arg(long, group = "change")]
    reopen: bool,
    /// Dismiss or reopen the records that recoveries have set aside, in place of the dead letters
    #[arg(long, requires = "change", conflicts_with = "group")]
    set_aside: bool,
    /// Print what would be dismissed or reopened, and do nothing
    #[arg(long, requires = "change")]
    dry_run: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub async fn run(context: &Context, arguments: DeadLetterArguments) -> Result<Exit> {
    let DeadLetterArguments { workload: name, group, dismiss, reopen, set_aside, dry_run, yes } =
        arguments;
    let connection = context.connection().await?;
    let engine = &context.engine;
    let list =
        async || narrowed(engine.dead_letters(connection.clone(), name.clone()).await?, group);
    let mut listing = list().await?;
    let mut changed = None;
    if dismiss || reopen {
        let is_set_aside = group.is_none().then_some(set_aside);
        let chosen = listing.groups.iter().filter(|_| !set_aside);
        let chosen = chosen.chain(listing.set_aside.iter().filter(|_| is_set_aside != Some(false)));
        let records =
            chosen.map(|group| if reopen { group.dismissed } else { group.waiting }).sum();
        let effect = if reopen {
            "will wait again"
        } else {
            "will be dismissed, and will not reach the destination"
        };
        let note = format!("{} {effect}.", counted(records, "record"));
        let plan = json!({ "records": records, "notes": [note] });
        if dismiss && group.is_none() {
            remark_on_the_others(&listing, set_aside, "no --set-aside");
        }
        if dry_run {
            context.output.result(&json!({ "plan": plan }), || line(&note));
            return Ok(Exit::Done);
        }
        let needs_no_yes = yes || reopen || records == 0;
        if let Err(refused) =
            context.confirm(&Question::yes_or_no(&name), needs_no_yes, &plan, || line(&note))
        {
            return Ok(refused);
        }
        let selection =
            RecordSelection { is_set_aside, group, records: None, up_to: Some(listing.up_to) };
        changed = Some(engine.dismiss(connection.clone(), name.clone(), selection, reopen).await?);
        listing = list().await?;
    }
    let mut document = json!(listing);
    let mut records = Vec::new();
    if let Some(changed) = changed {
        document[if reopen { "reopened" } else { "dismissed" }] = json!(changed);
    } else if let Some(group) = group {
        records = engine.undelivered_records(connection, name, group, 0).await?;
        document["records"] = json!(records);
    }
    context.output.result(&document, || {
        print_groups(&listing);
        print_records(&records);
        listing.notes.iter().for_each(|note| line(note));
    });
    Ok(Exit::Done)
}

/// Dead letters and set-aside records are chosen apart, so a person is told if the others wait.
pub fn remark_on_the_others(listing: &DeadLetters, chose_set_aside: bool, for_letters: &str) {
    let (others, noun, choice) = if chose_set_aside {
        (&listing.groups, "dead letter", for_letters)
    } else {
        (&listing.set_aside, "set-aside record", "--set-aside")
    };
    let waiting = others.iter().map(|group| group.waiting).sum();
    if waiting > 0 {
        remark(&format!("Still waiting: {}. For that, give {choice}.", counted(waiting, noun)));
    }
}

/// The listing with only this group, which must exist.
pub fn narrowed(mut listing: DeadLetters, group: Option<u32>) -> Result<DeadLetters> {
    let Some(number) = group else { return Ok(listing) };
    listing.groups.retain(|group| group.number == number);
    listing.set_aside.retain(|group| group.number == number);
    if listing.groups.is_empty() && listing.set_aside.is_empty() {
        return Err(Problem::new(Code::NotFound, format!("There is no group {number}."))
            .remedy("penstock dead-letters lists the groups."));
    }
    Ok(listing)
}

fn print_groups(listing: &DeadLetters) {
    let print = |groups: &[DeadLetterGroup]| {
        let cells = |group: &DeadLetterGroup| {
            let DeadLetterGroup { number, count, waiting, replayed, dismissed, .. } = group;
            [
                number.to_string(),
                count.to_string(),
                waiting.to_string(),
                replayed.to_string(),
                dismissed.to_string(),
                (group.delivered + group.ahead).to_string(),
                dash(group.stage.as_ref()),
                clip(&group.error, 240),
            ]
        };
        let headings = [
            ">GROUP",
            ">RECORDS",
            ">WAITING",
            ">REPLAYED",
            ">DISMISSED",
            ">READ AGAIN",
            "STAGE",
            "ERROR",
        ];
        table(headings, groups.iter().map(cells));
    };
    match &listing.topic {
        _ if !listing.groups.is_empty() => {
            line(&format!(
                "Dead letters{}:",
                listing.topic.as_ref().map(|it| format!(" in {it}")).unwrap_or_default()
            ));
            print(&listing.groups);
        }
        _ if !listing.set_aside.is_empty() => {}
        Some(topic) => line(&format!(
            "The sink has no dead letters in {topic}, and no records were set aside."
        )),
        None => line("The sink has no dead-letter topic, and no records were set aside."),
    }
    if !listing.set_aside.is_empty() {
        line("Set aside by a recovery:");
        print(&listing.set_aside);
    }
}

fn print_records(records: &[UndeliveredRecord]) {
    let cells = |record: &UndeliveredRecord| {
        [
            dash(record.origin.as_ref()),
            word(record.state),
            shown(record.key.as_ref(), 24),
            if record.is_gone { "(gone)".to_owned() } else { shown(record.value.as_ref(), 60) },
            dash(record.error.as_ref().map(|error| clip(error, 160)).or(record.file.clone())),
        ]
    };
    if !records.is_empty() {
        table(["RECORD", "STATE", "KEY", "VALUE", "ERROR OR FILE"], records.iter().map(cells));
    }
}

pub fn shown(payload: Option<&Payload>, most: usize) -> String {
    dash(payload.map(|it| clip(it.decoded.as_ref().map_or(&it.data, |it| &it.json), most)))
}
