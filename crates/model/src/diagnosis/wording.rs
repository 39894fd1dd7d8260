//! Fills a rule's wording with the facts of one failure.
//!
//! | Written | Becomes |
//! |---|---|
//! | `{table\|TABLE}` | What the rule's phrase found, or else the patterns in `specifics.toml`, or else the text after the bar |
//! | `[ at {host}]` | Nothing at all, if nothing is found |
//! | `{$a,b\|…}` | The value of the first of these settings that the connector has |
//! | `{=a,b\|…}` | The same as `a (now value)`, masked |
//!
//! Advice holds commands that people paste, so every fact but the last kind must be a plain name.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::book::BOOK;
use super::phrases::Captured;
use super::rules::{Evidence, Rule};
use crate::configs::Difference;
use crate::lazy_regex::LazyRegex;
use crate::redact::{MASK, Redactor};
use crate::text::clip;
use crate::trace::{Parsed, quoted_ranges, without_package};
use crate::workload::Config;

const LONGEST_FACT: usize = 120;
const LONGEST_ROOT_CAUSE: usize = 300;

pub static SLOT: LazyLock<Regex> = LazyLock::new(|| {
    let name = "[=$]?[a-zA-Z0-9_.,>-]+";
    let optional = format!(r"\[(?<before>[^\[\]{{]*)\{{(?<optional>{name})\}}(?<after>[^\]]*)\]");
    let with_fallback = format!(r"\{{(?<name>{name})\|(?<otherwise>[^}}]*)\}}");
    let required = format!(r"\{{(?<required>{name})\}}");
    Regex::new(&format!("{optional}|{with_fallback}|{required}")).expect("the pattern is valid")
});

pub struct Facts<'a> {
    evidence: &'a Evidence<'a>,
    captured: Captured<'a>,
    redactor: Redactor,
    /// The trace, masked whole, so that no secret is cut out of its context.
    masked: Parsed,
}

impl<'a> Facts<'a> {
    pub fn new(evidence: &'a Evidence, captured: Captured<'a>) -> Self {
        let redactor = Redactor::for_config(evidence.config);
        Self { evidence, captured, masked: evidence.trace.parse_masked(&redactor), redactor }
    }

    fn messages(&self) -> impl Iterator<Item = &str> {
        self.masked.exceptions.iter().map(|exception| exception.text.as_str())
    }

    pub fn fill(&self, wording: &str) -> String {
        fill(wording, |name| self.find(name)).unwrap_or_else(|| wording.to_owned())
    }

    /// The deepest exception, with the package left off its class.
    pub fn root_cause(&self) -> String {
        let deepest = self.messages().find(|message| !message.is_empty());
        // A pasted trace's escapes may have hidden a secret from the first masking.
        let root_cause = self.redactor.text(deepest.unwrap_or("The trace is empty"));
        clip(without_package(&root_cause).trim_end_matches('.'), LONGEST_ROOT_CAUSE)
    }

    /// The rule's fix as a change of this config. There is none if a value cannot be worked out.
    pub fn config_change(&self, rule: &Rule) -> Vec<Difference> {
        let config = self.evidence.config;
        let value_of = |name: &str| match name.strip_prefix('$') {
            Some(keys) => keys.split(',').find_map(|key| config.get(key)).map(str::to_owned),
            None => self.find(name),
        };
        let mut fixed = config.exposed().clone();
        fixed.retain(|key, _| !rule.unset.contains(key));
        for (key, value) in &rule.set {
            let (Some(key), Some(value)) = (fill(key, value_of), fill(value, value_of)) else {
                return Vec::new();
            };
            fixed.insert(key, value);
        }
        change_to(config, &fixed.into_iter().collect())
    }

    fn find(&self, name: &str) -> Option<String> {
        let config = self.evidence.config;
        let setting = |keys: &'_ str| {
            keys.split(',').find_map(|key| {
                Some((key.to_owned(), self.redactor.config_value(key, config.get(key)?)))
            })
        };
        if let Some(keys) = name.strip_prefix('=') {
            let (key, value) = setting(keys)?;
            return Some(format!(
                "{key} (now {})",
                clip(&value.replace(['`', '\n'], " "), LONGEST_FACT)
            ));
        }
        if let Some(keys) = name.strip_prefix('$') {
            return plain_name(&setting(keys)?.1);
        }
        if name == "top_frame" {
            let frame = self.masked.exceptions[0].top_frame()?;
            return Some(clip(frame, 2 * LONGEST_FACT).replace('`', ""));
        }
        self.captured_fact(name).or_else(|| self.specific(name))
    }

    fn captured_fact(&self, name: &str) -> Option<String> {
        let (_, fact) = self.captured.iter().find(|(known, _)| *known == name)?;
        let is_secret = !self.messages().any(|message| message.contains(fact));
        if is_secret { None } else { plain_name(fact) }
    }

    fn specific(&self, name: &str) -> Option<String> {
        let frames = self.masked.exceptions.iter().flat_map(|it| it.frames.iter().take(20));
        self.messages().chain(frames.map(String::as_str)).find_map(|line| {
            let captures =
                patterns(name).iter().find_map(|pattern| pattern.regex().captures(line))?;
            let start = captures.get_match().start();
            let is_quoted = quoted_ranges(line).iter().any(|range| range.contains(&start));
            if is_quoted { None } else { plain_name(&captures[1]) }
        })
    }
}

/// What differs between two configs. The editor cannot be handed a secret, and the config of a trace
/// from a file is not known, so those give no change.
pub fn change_to(config: &Config, fixed: &Config) -> Vec<Difference> {
    let change = config.differences(fixed);
    let needs_a_secret =
        change.iter().flat_map(|difference| &difference.new).any(|value| value.contains(MASK));
    if needs_a_secret || config.exposed().is_empty() { Vec::new() } else { change }
}

/// Returns `None` if a slot that has no fallback is not found.
fn fill(wording: &str, find: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut is_whole = true;
    let filled = SLOT.replace_all(wording, |slot: &Captures| {
        if let Some(name) = slot.name("optional") {
            let around = |fact| format!("{}{fact}{}", &slot["before"], &slot["after"]);
            return find(name.as_str()).map(around).unwrap_or_default();
        }
        if let Some(name) = slot.name("name") {
            return find(name.as_str()).unwrap_or_else(|| slot["otherwise"].to_owned());
        }
        let fact = find(&slot["required"]);
        is_whole &= fact.is_some();
        fact.unwrap_or_default()
    });
    is_whole.then(|| filled.into_owned())
}

/// A name without its quotes, if it can stand in SQL or a shell command and still be only a name.
fn plain_name(text: &str) -> Option<String> {
    let unquoted = text.trim().replace(['"', '\'', '`', '[', ']'], "");
    let name = unquoted.trim_start_matches('(').trim_end_matches([')', '.', ',', ';', ':']);
    let is_plain = name.chars().all(|sign| sign.is_alphanumeric() || "_.$#@:/%-".contains(sign))
        && name.starts_with(|sign: char| sign.is_alphanumeric() || "_/%".contains(sign))
        && !name.contains("--")
        && name.len() <= LONGEST_FACT;
    is_plain.then(|| name.to_owned())
}

pub fn patterns(name: &str) -> &'static [LazyRegex] {
    BOOK.specifics.get(name).map_or(&[], Vec::as_slice)
}
