//! What a sink's traces and dead letters say of the record that it failed on.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::profile::{BatchIndex, DefaultSetting, PROFILES, Profile};
use super::{Sink, has};
use crate::dead_letters::Context;
use crate::diagnosis::{Cause, Diagnosis, Scope, diagnose};
use crate::lazy_regex::LazyRegex;
use crate::offsets::{Offset, OffsetRange, RecordId, TopicPartition};
use crate::trace::{TaskStage, Trace, is_same_error};
use crate::workload::{Config, State, Workload};

const MOST_OTHER_ERRORS: usize = 3;

static DUPLICATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)E11000|duplicate (key|entry)|unique constraint|ORA-00001")
        .expect("the pattern is valid")
});

/// Connect's own transforms that give one record for each, and keep a topic's records together.
const ONE_FOR_ONE: [&str; 13] = [
    "Cast",
    "DropHeaders",
    "ExtractField",
    "Flatten",
    "HeaderFrom",
    "HoistField",
    "InsertField",
    "InsertHeader",
    "MaskField",
    "RegexRouter",
    "ReplaceField",
    "TimestampConverter",
    "ValueToKey",
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureStage {
    /// In a converter or a transform, before the sink was given any of the batch.
    #[default]
    Convert,
    /// In the sink itself.
    Put,
    /// Before it read anything.
    Start,
}

/// In order of how little a record is to blame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Blame {
    Record,
    Unknown,
    /// The target, the config, or another record of the batch.
    NotTheRecord,
}

impl Blame {
    /// A guess never blames a record. A guess at an outage still keeps Recover from setting one aside.
    fn of(diagnosis: &Diagnosis) -> Self {
        if diagnosis.about_a_record {
            // Only the sink can show that other records get through.
            let suits_none = diagnosis.scope == Scope::EveryRecord;
            return if suits_none { Self::Unknown } else { Self::Record };
        }
        // A value that does not fit its column can be put right on either side.
        let is_open = matches!(diagnosis.cause, Cause::TargetSchemaMismatch | Cause::Unknown);
        if is_open || diagnosis.suspects_records() { Self::Unknown } else { Self::NotTheRecord }
    }
}

/// Where a trace says that the record is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Record(RecordId),
    /// So many records into the poll, all of which were written.
    Index(i64),
    /// Somewhere in this batch.
    Batch(OffsetRange),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskFailure {
    /// The root cause, masked.
    pub error: String,
    /// The errors of the sink's other failed tasks, where they differ from `error`.
    #[serde(default)]
    other_errors: Vec<String>,
    pub stage: FailureStage,
    pub blame: Blame,
    pub place: Option<Place>,
    /// Whether the target already has the record's key.
    pub is_duplicate_key: bool,
    /// Whether the sink failed for want of a value.
    pub is_tombstone: bool,
    /// Whether the sink throws on it even under tolerance.
    pub throws_anyway: bool,
    /// Whether part of the failed batch may be in the target, where a retry adds it again.
    pub may_have_written: bool,
    /// Whether several tasks have failed, each of which may have tried the same batch.
    pub is_shared: bool,
}

impl TaskFailure {
    /// The failure of a sink's tasks, if any has failed. Of several, the one that least blames a
    /// record counts.
    pub fn of(sink: &Workload) -> Option<Self> {
        let failures: Vec<Self> = sink
            .failed_parts()
            .map(|part| Self::of_trace(part.trace.as_ref(), &sink.config))
            .collect();
        let mut failure = failures.iter().rev().max_by_key(|failure| failure.blame)?.clone();
        failure.may_have_written = failures.iter().any(|it| it.may_have_written);
        failure.is_shared = failures.len() > 1;
        for Self { error, .. } in &failures {
            let mut known = std::iter::once(&failure.error).chain(&failure.other_errors);
            if !known.any(|known| is_same_error(known, error))
                && failure.other_errors.len() < MOST_OTHER_ERRORS
            {
                failure.other_errors.push(error.clone());
            }
        }
        // A task takes over a failed one's partitions, so an index is about today's positions only if
        // the last task to fail gave it too.
        let all_agree = sink.parts_in(&State::Failed) == sink.parts.len()
            && failures.iter().all(|it| it.place == failure.place);
        if matches!(failure.place, Some(Place::Index(_))) && !all_agree {
            failure.place = None;
        }
        Some(failure)
    }

    /// The failure that one dead letter tells of.
    pub fn of_dead_letter(letter: &Context, config: &Config) -> Self {
        let is_put = letter.stage.as_deref() == Some("task put");
        let stage = if is_put { FailureStage::Put } else { FailureStage::Convert };
        Self::at(stage, letter.trace.as_ref(), config)
    }

    /// The index of a record that is itself at fault. Had an earlier try written the batch, its first
    /// record would be the duplicate, so a duplicate there proves nothing.
    pub fn proving_index(&self) -> Option<i64> {
        match self.place {
            Some(Place::Index(index)) if index > 0 || !self.is_duplicate_key => Some(index),
            _ => None,
        }
    }

    /// Lists every distinct error. A trace does not say which partitions its task had, so none of
    /// several errors can be tied to a record.
    pub fn all_errors(&self) -> String {
        if self.other_errors.is_empty() {
            return self.error.clone();
        }
        let numbered = std::iter::once(&self.error).chain(&self.other_errors).zip(1..);
        let errors: Vec<String> =
            numbered.map(|(error, number)| format!("({number}) {error}")).collect();
        format!(
            "Its tasks fail in {} ways, on different records: {}",
            errors.len(),
            errors.join(" ")
        )
    }

    /// Whether the error reads like a refusal to create or write to the dead-letter topic. Connect
    /// reports that only in the words of its trace.
    pub(crate) fn may_be_about_dead_letter_topic(&self) -> bool {
        self.error.to_lowercase().contains("authoriz") || self.error.contains("dead letter")
    }

    /// Whether the two failures may have been caused by the same record.
    pub fn is_like(&self, other: &Self) -> bool {
        let class = |failure: &'_ Self| failure.error.split(':').next().map(str::to_owned);
        self.stage == other.stage && class(self) == class(other)
    }

    fn of_trace(trace: Option<&Trace>, config: &Config) -> Self {
        // A sink can call a converter itself. Only Connect's error handler shows that no record was put.
        let outermost = trace.and_then(|trace| trace.unmasked().lines().next()).unwrap_or_default();
        let stage = match trace.and_then(|trace| trace.parse().stage) {
            Some(TaskStage::Put) => FailureStage::Put,
            _ if outermost.contains("in error handler") => FailureStage::Convert,
            _ => FailureStage::Start,
        };
        Self::at(stage, trace, config)
    }

    fn at(stage: FailureStage, trace: Option<&Trace>, config: &Config) -> Self {
        let text = trace.map_or("", Trace::unmasked);
        let profile = Sink::of(config).profile;
        let is_put = stage == FailureStage::Put;
        let diagnosis = trace.map(|trace| diagnose(trace, config));
        let place = match profile {
            Some(profile) if is_put => place_in(text, profile, config),
            _ => None,
        };
        let is_excused = is_put && PROFILES.iter().any(|any| says(text, &any.not_the_record));
        let blame = match &diagnosis {
            Some(diagnosis) if !is_excused && stage != FailureStage::Start => Blame::of(diagnosis),
            _ => Blame::NotTheRecord,
        };
        let redactor = crate::redact::Redactor::for_config(config);
        Self {
            error: trace
                .map_or("There is no stack trace.".to_owned(), |it| it.root_cause(&redactor)),
            other_errors: Vec::new(),
            stage,
            blame,
            place,
            is_duplicate_key: is_put && DUPLICATE_KEY.is_match(text),
            is_tombstone: diagnosis.is_some_and(|it| it.needs == Some(crate::record::Field::Value)),
            throws_anyway: profile.is_some_and(|profile| says(text, &profile.throws_anyway)),
            is_shared: false,
            may_have_written: is_put && profile.is_none_or(|it| writes_part(text, it, config)),
        }
    }
}

fn says(text: &str, pattern: &Option<LazyRegex>) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.regex().is_match(text))
}

fn writes_part(text: &str, profile: &Profile, config: &Config) -> bool {
    profile.writes_part
        && (profile.writes_part_if.is_none() || says(text, &profile.writes_part_if))
        && !profile.rewrites_safely_with.iter().any(|(key, value)| has(config, key, value))
}

/// A message can quote a record, and a record can hold any text. The sink's own words come first, so
/// only the first match counts.
fn place_in(text: &str, profile: &Profile, config: &Config) -> Option<Place> {
    let groups = |pattern: &Option<LazyRegex>| pattern.as_ref()?.regex().captures(text);
    let number = |groups: &Captures, name: &str| groups[name].parse::<i64>().ok();
    let partition = |groups: &Captures| {
        Some(TopicPartition::new(&groups["topic"], groups["partition"].parse().ok()?))
    };
    if let Some(groups) = groups(&profile.coordinates) {
        let offset = Offset(number(&groups, "offset")?);
        return Some(Place::Record(RecordId { at: partition(&groups)?, offset }));
    }
    if let Some(groups) = groups(&profile.failed_range) {
        let offsets = number(&groups, "first")?..number(&groups, "last")?.checked_add(1)?;
        return Some(Place::Batch(OffsetRange::new(partition(&groups)?, offsets)));
    }
    let index = profile.batch_index.as_ref().filter(|index| counts_the_poll(index, config))?;
    Some(Place::Index(index.pattern.regex().captures(text)?[1].parse::<u32>().ok()?.into()))
}

/// Whether the sink's batch is the poll, record for record, as long as no error is tolerated.
fn counts_the_poll(index: &BatchIndex, config: &Config) -> bool {
    let is_default = |DefaultSetting { setting, default }: &DefaultSetting| {
        // The sink takes each setting for one topic too, behind a prefix.
        let values = config.unmasked().filter(|(key, _)| key.ends_with(setting));
        values.map(|(_, value)| value.trim()).all(|value| {
            value.eq_ignore_ascii_case(default)
                || (default.ends_with('.') && value.starts_with(default))
        })
    };
    let is_one_for_one = |alias: &str| {
        let class = config.get(&format!("transforms.{}.type", alias.trim())).unwrap_or_default();
        let name = class.trim().strip_prefix("org.apache.kafka.connect.transforms.");
        let is_routed_apart =
            config.get(&format!("transforms.{}.predicate", alias.trim())).is_some();
        name.and_then(|name| name.split('$').next()).is_some_and(|name| {
            ONE_FOR_ONE.contains(&name) && !(name == "RegexRouter" && is_routed_apart)
        })
    };
    let mut transforms = config.get("transforms").unwrap_or_default().split(',');
    index.only_with_defaults.iter().all(is_default)
        && transforms.all(|alias| alias.trim().is_empty() || is_one_for_one(alias))
}
