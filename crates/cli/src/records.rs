//! Prints records as they are read, so that memory stays flat.

use penstock_model::Problem;
use penstock_model::printable::printable;
use penstock_model::record::{Encoding, Form, RecordLine, Transaction};
use penstock_model::text::{clip, counted};
use serde_json::{Value, json};

use crate::output::{Exit, Output, complain, dash, local_time, raw, remark, to_json};

/// How much of a key or value is shown to people. `--json` has the whole.
const SHOWN_CHARS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    People,
    Document,
    Lines,
}

pub struct Printer {
    format: Format,
    /// Whether people are shown each record's partition.
    with_partitions: bool,
    printed: usize,
    notes: Vec<String>,
}

impl Printer {
    /// The fields of `head` start the JSON document.
    pub fn open(output: Output, follow: bool, with_partitions: bool, head: &Value) -> Self {
        let format = match (output.json, follow) {
            (false, _) => Format::People,
            (true, false) => Format::Document,
            (true, true) => Format::Lines,
        };
        if format == Format::Document {
            let head = to_json(head);
            raw(&format!(r#"{},"records":["#, head.strip_suffix('}').unwrap_or(&head)));
        }
        Self { format, with_partitions, printed: 0, notes: Vec::new() }
    }

    pub fn is_for_people(&self) -> bool {
        self.format == Format::People
    }

    pub fn note(&mut self, note: String) {
        match self.format {
            Format::Document => self.notes.push(note),
            Format::People | Format::Lines => remark(&note),
        }
    }

    pub fn records(&mut self, records: &[RecordLine]) {
        let mut text = String::new();
        for record in records {
            text += &match self.format {
                Format::People => printable(&self.for_people(record)) + "\n",
                Format::Document if self.printed > 0 => format!(",{}", to_json(record)),
                Format::Document => to_json(record),
                Format::Lines => to_json(record) + "\n",
            };
            self.printed += 1;
        }
        raw(&text);
    }

    /// A failure after the first record cannot undo what was printed, so it joins the document.
    pub fn close(self, problem: Option<Problem>) -> Exit {
        match (self.format, &problem) {
            (Format::Document, _) => {
                let error =
                    problem.as_ref().map(|problem| format!(r#","error":{}"#, to_json(problem)));
                raw(&format!(
                    "],\"notes\":{}{}}}\n",
                    to_json(&self.notes),
                    error.unwrap_or_default()
                ));
            }
            (Format::Lines, Some(problem)) => raw(&format!("{}\n", json!({ "error": problem }))),
            (Format::People, Some(problem)) => {
                complain(None, problem);
                remark(&format!("The read broke off after {}.", counted(self.printed, "record")));
            }
            (_, None) => {}
        }
        if problem.is_some() { Exit::Failed } else { Exit::Done }
    }

    fn for_people(&self, record: &RecordLine) -> String {
        let partition = if self.with_partitions {
            format!("{:>3}", record.at.partition)
        } else {
            String::new()
        };
        let why = record
            .undecodable
            .as_ref()
            .map_or_else(String::new, |why| format!("  (not decoded: {why})"));
        let mark = match record.transaction {
            None => "",
            Some(Transaction::Aborted) => "[aborted]  ",
            Some(Transaction::Undecided) => "[undecided: a transaction is open]  ",
            Some(Transaction::Unknown) => "[not known if aborted]  ",
        };
        format!(
            "{partition}{:>8}  {}  {mark}{}  {}{why}",
            record.offset.0,
            dash(record.timestamp.map(local_time)),
            shown(record.key.as_deref(), record.key_encoding),
            shown(record.value.as_deref(), record.value_encoding),
        )
    }
}

fn shown(data: Option<&str>, form: Option<Form>) -> String {
    let prefix = if form == Some(Form::Bytes(Encoding::Base64)) { "base64:" } else { "" };
    dash(data.map(|data| format!("{prefix}{}", clip(data, SHOWN_CHARS))))
}
