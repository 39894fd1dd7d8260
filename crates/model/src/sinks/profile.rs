//! The entries of `sinks.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::lazy_regex::LazyRegex;

pub type Settings = BTreeMap<String, String>;

pub(crate) static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        sink: Vec<Profile>,
    }
    let file: File = toml::from_str(include_str!("../../sinks.toml")).expect("sinks.toml is valid");
    file.sink
});

/// When a sink's position passes a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Commits {
    /// As soon as `put` has returned, so a task that fails commits up to its failed batch.
    AfterPut,
    /// Only once it has flushed. A task that fails drops what it has not.
    OnFlush,
    /// Its tasks commit their positions, and a coordinator commits the rows to the table later.
    TwoPhase,
    /// It keeps positions in its target, and seeks there whatever its group's position is.
    OwnStore,
}

/// What a sink does, under `errors.tolerance=all`, with a record that its target refuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnderTolerance {
    Throws,
    DivertsRecord,
    /// Good records of the same batch are diverted with it.
    DivertsBatch,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The sink's name, fit to be the subject of a sentence.
    pub name: String,
    /// Where these facts were read.
    pub source: String,
    pub classes: Vec<String>,
    /// Settings that must have these values, in any case, for the entry to apply.
    #[serde(default)]
    pub when: Settings,
    pub commits: Commits,
    /// The timers for which the sink buffers records. They add up.
    #[serde(default)]
    pub flush_time: Vec<Number>,
    /// The settings that the sink needs in order to commit while no records arrive.
    #[serde(default)]
    pub when_quiet: Settings,
    /// How many records of a partition it gathers. With more than one, it commits on a flush.
    pub flush_records: Option<Number>,
    /// How long it tries a batch again before its task fails.
    pub retries: Option<Retries>,
    /// Whether a failed batch can be partly written, so that trying again writes that part twice.
    #[serde(default)]
    pub writes_part: bool,
    /// Narrows `writes_part` to the failures whose trace has this.
    pub writes_part_if: Option<LazyRegex>,
    /// With any of these, a record that is written twice is stored once.
    #[serde(default)]
    pub rewrites_safely_with: Settings,
    /// Whether it remembers a failed batch, and takes no part of it alone.
    #[serde(default)]
    pub keeps_ranges: bool,
    /// How its trace names a record: the groups `topic`, `partition` and `offset`.
    pub coordinates: Option<LazyRegex>,
    /// How its trace names a failed batch: the groups `topic`, `partition`, `first` and `last`.
    pub failed_range: Option<LazyRegex>,
    pub batch_index: Option<BatchIndex>,
    pub under_tolerance: UnderTolerance,
    /// Failures that it throws on, although it diverts others.
    pub throws_anyway: Option<LazyRegex>,
    /// Errors that it reports for a record which is not at fault.
    pub not_the_record: Option<LazyRegex>,
    /// Keeps the sink itself from diverting, while Connect tolerates its converters' errors.
    #[serde(default)]
    pub keep_throwing: Settings,
    /// The settings that the sink needs, beyond tolerance, to go on past a record that it has
    /// diverted.
    #[serde(default)]
    pub divert_with: Settings,
    /// The setting with which it takes tombstones.
    pub for_tombstones: Option<String>,
    /// What to change when it throws on a record, as a sentence.
    pub remedy: Option<String>,
}

/// A whole number in a connector's config.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Number {
    pub setting: String,
    #[serde(default)]
    pub default: u32,
    /// For a time that is not in milliseconds.
    pub unit_ms: Option<u32>,
    /// A recovery that waits for the sink lowers the setting to this value, until the recovery
    /// ends.
    pub at_most: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retries {
    pub count: Number,
    pub backoff: Number,
}

/// How a trace gives a record's place in a batch, of which every earlier record was written.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BatchIndex {
    pub pattern: LazyRegex,
    /// The index counts from the start of the poll only while these have their defaults.
    pub only_with_defaults: Vec<DefaultSetting>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DefaultSetting {
    pub setting: String,
    /// A default that ends with a dot is a package, and stands for any class in it.
    pub default: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_has_the_groups_that_are_read() {
        for profile in PROFILES.iter() {
            let index = profile.batch_index.as_ref().map(|index| &index.pattern);
            assert!(index.is_none_or(|index| index.regex().captures_len() > 1), "{}", profile.name);
            for (pattern, groups) in [
                (&profile.coordinates, &["topic", "partition", "offset"][..]),
                (&profile.failed_range, &["topic", "partition", "first", "last"]),
                (&profile.writes_part_if, &[]),
                (&profile.throws_anyway, &[]),
                (&profile.not_the_record, &[]),
            ] {
                let Some(pattern) = pattern else { continue };
                let named: Vec<&str> = pattern.regex().capture_names().flatten().collect();
                assert!(groups.iter().all(|group| named.contains(group)), "{}", pattern.source);
            }
        }
    }
}
