//! Finds secrets in configs and free text, and masks them.
//!
//! A secret is recognised in three ways: by its config key, by the text around it (a URL's
//! password, `password=…`), and by being a value already known from the first two.

mod patterns;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use self::patterns::found_in;
use crate::Problem;
use crate::workload::Config;

pub const MASK: &str = "********";

/// Shorter known secrets are masked only as whole words, so that the password `postgres` leaves
/// `org.postgresql` alone instead of giving itself away.
const MATCH_ANYWHERE_FROM: usize = 12;
/// Known values shorter than this occur everywhere by chance.
const SHORTEST_KNOWN: usize = 3;

/// Fragments of a secret's key, once separators are removed and letters lowered.
const SECRET_WORDS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "token",
    "credential",
    "apikey",
    "accesskey",
    "accountkey",
    "privatekey",
    "sharedkey",
    "masterkey",
    "appkey",
    "saskey",
    "functionkey",
    "sslkey",
    "keystorekey",
    "keyfile",
    "jaas",
    "userinfo",
    "authorization",
    "connectionstring",
    "license",
];

/// Endings of keys that say something about a secret without holding it.
const DESCRIBES_A_SECRET: &[&str] = &[
    ".class",
    ".provider",
    ".source",
    ".type",
    ".location",
    ".path",
    ".url",
    ".endpoint",
    ".enable",
    ".enabled",
    ".ms",
    ".seconds",
];

/// Masks the secrets of one workload wherever they turn up.
#[derive(Default)]
pub struct Redactor {
    known: Vec<String>,
}

impl Redactor {
    pub fn for_config(config: &Config) -> Self {
        let mut known = Vec::new();
        for (key, value) in config.unmasked() {
            if is_secret(key, value) {
                known.push(value.trim().to_owned());
                // `user:password` pairs are also echoed as the password alone.
                if key.ends_with("user.info") {
                    known.extend(value.split_once(':').map(|(_, password)| password.to_owned()));
                }
            }
            known.extend(found_in(value).map(|range| value[range].to_owned()));
        }
        Self::for_values(known)
    }

    pub fn for_values(mut known: Vec<String>) -> Self {
        known.retain(|secret| secret.len() >= SHORTEST_KNOWN);
        Self { known }
    }

    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.known.extend(other.known);
        self
    }

    /// A config value as it may be shown.
    pub fn config_value(&self, key: &str, value: &str) -> String {
        if is_secret(key, value) { MASK.to_owned() } else { self.text(value) }
    }

    /// A server's error can quote the config that it was given.
    pub fn problem(&self, problem: Problem) -> Problem {
        let detail = problem.detail.map(|detail| self.text(&detail));
        Problem { message: self.text(&problem.message), detail, ..problem }
    }

    pub fn text(&self, text: &str) -> String {
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for secret in self.places(text) {
            masked.extend([&text[done..secret.start], MASK]);
            done = secret.end;
        }
        masked + &text[done..]
    }

    /// What each mask in [`Self::text`] stands for.
    pub(crate) fn secrets_in<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.places(text).into_iter().map(|place| &text[place]).collect()
    }

    /// In order, with those that overlap joined.
    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let echoes = self.known.iter().flat_map(|secret| echoes_of(secret, text));
        let mut places: Vec<_> = found_in(text).chain(echoes).collect();
        places.sort_by_key(|place| place.start);
        places.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        places
    }
}

/// Masks the secrets of many owners in one pass, for text that leaves the machine.
pub struct Echoes(AhoCorasick);

impl Echoes {
    /// A short secret of one workload would mask ordinary words in the text of all the others.
    const SHORTEST: usize = 8;

    pub fn of(redactors: impl IntoIterator<Item = Redactor>) -> crate::Result<Self> {
        let known = redactors.into_iter().flat_map(|redactor| redactor.known);
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(known.filter(|secret| secret.len() >= Self::SHORTEST));
        finder.map(Self).map_err(Problem::internal)
    }

    pub fn text(&self, text: &str) -> String {
        let mut masked = String::with_capacity(text.len());
        self.0.replace_all_with(text, &mut masked, |found, secret, masked| {
            masked.push_str(if is_an_echo(text, &found.range()) { MASK } else { secret });
            true
        });
        masked
    }
}

fn is_secret(key: &str, value: &str) -> bool {
    static WORDS: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::new(SECRET_WORDS).expect("the words are few"));
    // In a manifest's path only the end describes the value. What leads there names its owner.
    let field = key.strip_prefix('/').and_then(|path| path.rsplit('/').next());
    let is_plain = |field: &str| {
        field.to_lowercase().ends_with("name") || ["true", "false", "{}"].contains(&value)
    };
    if field.is_some_and(is_plain) {
        return false;
    }
    let key = field.unwrap_or(key).to_lowercase();
    let letters: String = key.chars().filter(char::is_ascii_alphanumeric).collect();
    !value.is_empty()
        && !is_reference(value)
        && (WORDS.is_match(&letters)
            || key.ends_with(".pass")
            || (key.ends_with("key") && looks_generated(value)))
        && !DESCRIBES_A_SECRET.iter().any(|ending| key.ends_with(ending))
}

/// Many keys that end in "key" name a column. Those that hold a credential look like this.
fn looks_generated(value: &str) -> bool {
    value.len() >= 20
        && value.contains(|c: char| c.is_ascii_digit())
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "+/=_-".contains(c))
}

/// `${provider:path:key}` names a secret that only the worker can read.
fn is_reference(value: &str) -> bool {
    let inner = value.trim().strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    inner.is_some_and(|inner| inner.contains(':') && !inner.contains('}'))
}

fn echoes_of(secret: &str, text: &str) -> impl Iterator<Item = Range<usize>> {
    let ranges = crate::text::occurrences(text, secret).map(|start| start..start + secret.len());
    ranges.filter(|range| is_an_echo(text, range))
}

fn is_an_echo(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let inside_a_word = before.ends_with(char::is_alphanumeric)
        || after.starts_with(char::is_alphanumeric)
        || (before.ends_with('.') && after.starts_with('.'));
    range.len() >= MATCH_ANYWHERE_FROM || !inside_a_word
}
