//! Recover on real workers. Each is judged by what reached the destination.

mod dead_letter;
mod forecasts;
pub mod iceberg;
mod interruptions;
pub mod mongodb;
mod other_sinks;
mod positions;
mod stepping;

use std::fs;

use anyhow::{Context, Result};
use penstock_lab::{Lab, Message, until};
use penstock_support::cli::Cli;
use serde_json::{Value, json};

/// Runs the command that another has printed, and returns what that prints.
async fn say_yes(cli: &Cli, exit: i32, printed: &Value) -> Result<Value> {
    let words = printed["command"].as_array().with_context(|| format!("no command: {printed}"))?;
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    cli.exits(exit, &words[1..]).await
}

/// The offsets of the records in a recovery's file.
fn saved_offsets(operation: &Value) -> Result<Vec<i64>> {
    let file = operation["recovery"]["saved_to"]
        .as_str()
        .with_context(|| format!("no file: {operation}"))?;
    let offset = |line: &str| {
        let record: Value = serde_json::from_str(line)?;
        Ok(record["offset"].as_str().context("no offset")?.parse()?)
    };
    fs::read_to_string(file)?.lines().map(offset).collect()
}

/// Runs of offsets, as an account gives them.
fn runs(runs: &[(i64, i64)]) -> Value {
    let run = |(from, until): &(i64, i64)| json!({ "from": from.to_string(), "until": until.to_string() });
    runs.iter().map(run).collect()
}

/// An order whose id and amount are its number.
pub fn order(number: i64) -> Message {
    Message::new(format!("k{number}"), json!({ "id": number, "amount": number }).to_string())
}

/// Orders with these numbers, but for those that are given another value.
pub fn orders(numbers: std::ops::Range<i64>, odd: &[(i64, &str)]) -> Vec<Message> {
    let message = |number| match odd.iter().find(|(at, _)| *at == number) {
        Some((_, value)) => Message::new(format!("k{number}"), *value),
        None => order(number),
    };
    numbers.map(message).collect()
}

/// The ids of a table's rows in order, each as often as it is there.
pub fn ids(rows: &[Value]) -> Vec<i64> {
    let mut ids: Vec<i64> = rows.iter().filter_map(|row| row["id"].as_i64()).collect();
    ids.sort_unstable();
    ids
}

pub fn all_but(numbers: std::ops::Range<i64>, left_out: &[i64]) -> Vec<i64> {
    numbers.filter(|number| !left_out.contains(number)).collect()
}

/// What one of the lab's own sinks has written, once that is at least so many lines.
async fn lines(lab: &Lab, sink: &str, at_least: usize) -> Result<Vec<String>> {
    until("the good records", async || {
        let output = fs::read_to_string(lab.folder.join(format!("{sink}.out"))).unwrap_or_default();
        let lines: Vec<String> = output.lines().map(str::to_owned).collect();
        Ok((lines.len() >= at_least).then_some(lines))
    })
    .await
}
