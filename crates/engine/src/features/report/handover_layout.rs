//! Fits a hand-over on one page: like entries share a line, and the least pressing are only counted.

use std::cmp::Reverse;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use penstock_model::alerts::{Acknowledgement, Ending};
use penstock_model::operation::Origin;
use penstock_model::text::{clip, count, counted, join};

use super::document::Document;
use super::document::Style::{Quiet, Strong};
use super::handover::{Breakage, Deed, Handover, NotRunning, Shift, Undelivered};

/// How many entries there is room for, over all sections.
const MOST_LINES: usize = 24;
/// What is still broken may take this many of them, however long the other sections are.
const MOST_STILL_BROKEN: usize = 14;
const STILL_BROKEN: u8 = 3;
/// The one section that is read as a story, and so is in the order of time.
const DONE: &str = "What was done";
const MOST_NAMES: usize = 3;
const LONGEST_NAME: usize = 40;
const LONGEST_DETAIL: usize = 130;
/// A recovery's result has the path of a file before its counts.
const LONGEST_RESULT: usize = 400;

/// What is said of one or more workloads of one connection.
struct Line<'a> {
    /// Lines with a higher rank come first, and are the last to be cut.
    rank: u8,
    at: Option<Timestamp>,
    first_at: Option<Timestamp>,
    connection: &'a str,
    workloads: Vec<&'a str>,
    text: String,
    /// A count would read as the total of the workloads that shared its line.
    has_count: bool,
}

pub fn document<'a>(handover: &Handover, clean: &'a dyn Fn(&str) -> String) -> Document<'a> {
    let Handover { made_at, since, connections: shifts, not_collected } = handover;
    let mut page = Document::new("Hand-over", clean);
    let names: Vec<String> = shifts.iter().map(|shift| shift.connection.clone()).collect();
    let time = |at| local(at, "%Y-%m-%d %H:%M");
    page.paragraph(
        Strong,
        &format!(
            "{}, from {} to {} {}",
            join(&names),
            time(*since),
            time(*made_at),
            local(*made_at, "%Z")
        ),
    );
    let sections = [
        ("What broke", "Nothing was seen to break.", lines(shifts, |it| &it.broke, breakage)),
        (DONE, "Nothing.", lines(shifts, |it| &it.done, deed)),
        ("Still paused or stopped", "None.", lines(shifts, |it| &it.not_running, not_running)),
        (
            "Set aside or unreplayed",
            "No records.",
            lines(shifts, |it| &it.undelivered, undelivered),
        ),
        ("Notes", "None.", lines(shifts, |it| &it.notes, |it| note(it, *made_at))),
    ];
    // The short sections are shown whole, and the long ones share what room is left.
    let room = |lines: &[Line], share: usize| {
        let pressing = lines.iter().filter(|line| line.rank >= STILL_BROKEN).count();
        share.max(pressing.min(MOST_STILL_BROKEN)).min(lines.len())
    };
    let fits = |share: &usize| {
        sections.iter().map(|(.., lines)| room(lines, *share)).sum::<usize>() <= MOST_LINES
    };
    let share = (1..=MOST_LINES).rev().find(fits).unwrap_or(1);
    for (heading, if_empty, mut lines) in sections {
        let most = room(&lines, share);
        if heading == DONE {
            lines[..most].sort_by_key(|line| line.first_at);
        }
        page.heading(heading);
        if lines.is_empty() {
            page.paragraph(
                Quiet,
                if not_collected.is_empty() { if_empty } else { "None, of what could be read." },
            );
        }
        page.list(lines.iter().take(most).map(|line| line.written(shifts.len() > 1)));
        if lines.len() > most {
            page.paragraph(
                Quiet,
                &format!("And {} more, which the JSON format lists.", lines.len() - most),
            );
        }
    }
    if let Some(first) = not_collected.first() {
        let more = match not_collected.len() {
            1 => String::new(),
            all => format!(" Nor could {}.", count(all - 1, "other part")),
        };
        page.paragraph(
            Strong,
            &format!(
                "{} could not be read. {}{more}",
                first.what,
                clip(&first.why, LONGEST_DETAIL)
            ),
        );
    }
    page.paragraph(Quiet, "A trouble that came and went unseen by Penstock is not listed.");
    page
}

fn lines<'a, T: 'a>(
    shifts: &'a [Shift],
    entries: impl Fn(&'a Shift) -> &'a Vec<T>,
    line: impl Fn(&'a T) -> Line<'a>,
) -> Vec<Line<'a>> {
    let mut lines: Vec<Line> = Vec::new();
    for shift in shifts {
        for new in entries(shift).iter().map(&line) {
            let is_alike = |it: &&mut Line| {
                !new.has_count && it.connection == shift.connection && it.text == new.text
            };
            match lines.iter_mut().find(is_alike) {
                Some(known) => {
                    known.first_at = known.first_at.into_iter().chain(new.at).min();
                    known.at = known.at.max(new.at);
                    known.workloads.extend(new.workloads);
                }
                None => lines.push(Line { connection: &shift.connection, ..new }),
            }
        }
    }
    lines.sort_by_key(|line| Reverse((line.rank, line.at)));
    lines
}

impl<'a> Line<'a> {
    fn new(rank: u8, at: Option<Timestamp>, workload: Option<&'a str>, text: String) -> Self {
        Self {
            rank,
            at,
            first_at: at,
            connection: "",
            workloads: Vec::from_iter(workload),
            text,
            has_count: false,
        }
    }

    fn written(&self, names_connection: bool) -> String {
        let mut names = self.workloads.clone();
        names.sort_unstable();
        names.dedup();
        let mut subject =
            Vec::from_iter(names.iter().take(MOST_NAMES).map(|name| clip(name, LONGEST_NAME)))
                .join(", ");
        if names.len() > MOST_NAMES {
            subject += &format!(" and {} more", names.len() - MOST_NAMES);
        }
        if names.is_empty() {
            subject = self.connection.to_owned();
        } else if names_connection {
            subject += &format!(" on {}", self.connection);
        }
        if !names.is_empty() && self.workloads.len() > names.len() {
            subject += &format!(" ({} times)", self.workloads.len());
        }
        let mut times = Vec::from_iter(
            [self.first_at, self.at].iter().flatten().map(|at| local(*at, "%a %H:%M")),
        );
        times.dedup();
        let at = if times.is_empty() { String::new() } else { format!("{}, ", times.join(" to ")) };
        format!("{at}{subject}: {}", self.text)
    }
}

fn breakage(entry: &Breakage) -> Line<'_> {
    let summary = clip(entry.summary.trim_end_matches('.'), LONGEST_DETAIL);
    let (rank, now) = match entry.ending {
        None if entry.is_current => (STILL_BROKEN + entry.severity as u8, "Still so"),
        None => (2, "Not seen to have ended"),
        Some(Ending::Recovered) => (1, "Ended"),
        Some(Ending::Moved) => (1, "Moved since"),
        Some(Ending::Deleted | Ending::ConnectionRemoved) => (1, "Deleted since"),
    };
    Line::new(rank, entry.began_at, entry.workload.as_deref(), format!("{summary}. {now}."))
}

fn deed(entry: &Deed) -> Line<'_> {
    let title = match entry.origin {
        Some(Origin::AutoRestart) => "Auto-restart".to_owned(),
        Some(Origin::Outside) => format!("{}, outside Penstock", entry.title),
        Some(Origin::User | Origin::Cli) | None => entry.title.clone(),
    };
    let (rank, result) = match &entry.error {
        _ if !entry.has_ended => (2, ", still under way.".to_owned()),
        _ if entry.was_cancelled => (0, ", cancelled and put back.".to_owned()),
        Some(error) => (2, format!(", which did not work. {}", clip(error, LONGEST_DETAIL))),
        None => match &entry.result {
            Some(result) => (1, format!(". {}", clip(result, LONGEST_RESULT))),
            None => (1, ".".to_owned()),
        },
    };
    let line = Line::new(rank, Some(entry.at), Some(&entry.workload), title + &result);
    Line { has_count: entry.result.is_some(), ..line }
}

fn not_running(NotRunning { workload, state, why }: &NotRunning) -> Line<'_> {
    match why {
        Some(why) => Line::new(0, None, Some(workload), format!("{state}. {why}.")),
        None => Line::new(1, None, Some(workload), format!("{state}.")),
    }
}

fn undelivered(Undelivered { workload, set_aside, dead_letters }: &Undelivered) -> Line<'_> {
    let counts = [(*set_aside, "set-aside record"), (*dead_letters, "dead letter")].into_iter();
    let counts = Vec::from_iter(counts.filter(|(n, _)| *n > 0).map(|(n, noun)| counted(n, noun)));
    let text = format!("{}.", join(&counts));
    Line { has_count: true, ..Line::new(u8::from(*set_aside > 0), None, Some(workload), text) }
}

fn note(entry: &Acknowledgement, now: Timestamp) -> Line<'_> {
    let is_open = entry.until > now;
    let standing = if is_open {
        local(entry.until, "Acknowledged until %a %H:%M.")
    } else {
        "No longer acknowledged.".to_owned()
    };
    let note = entry.note.as_ref().map(|note| format!("“{note}” ")).unwrap_or_default();
    Line::new(u8::from(is_open), Some(entry.at), entry.workload.as_deref(), note + &standing)
}

fn local(at: Timestamp, format: &str) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deeds_share_a_line_unless_they_have_results_and_a_result_keeps_its_end() {
        let result = format!("Saved in /{}.jsonl. Delivered on the way: 2.", "folder/".repeat(20));
        let done = |workload: &str, result: Option<&String>| Deed {
            workload: workload.to_owned(),
            title: "Recover".to_owned(),
            origin: Some(Origin::User),
            at: Timestamp::UNIX_EPOCH,
            has_ended: true,
            was_cancelled: false,
            error: None,
            result: result.cloned(),
        };
        let mut shift = Shift::default();
        shift.done = vec![
            done("a", None),
            done("b", None),
            done("c", Some(&result)),
            done("d", Some(&result)),
        ];
        let shifts = [shift];
        let lines = lines(&shifts, |it| &it.done, deed);
        let workloads: Vec<_> = lines.iter().map(|line| line.workloads.concat()).collect();
        assert_eq!(workloads, ["ab", "c", "d"]);
        assert!(lines[1].text.ends_with("Delivered on the way: 2."));
    }
}
