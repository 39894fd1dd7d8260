//! The phrases that rules look for, and the text that they are looked for in.
//!
//! A phrase ignores case, and starts at a word. ` … ` in it stands for a few words, and so does
//! `{table}`, which also keeps them as a fact. No piece of a phrase can start inside quoted data.

use std::ops::Range;

use serde::Deserialize;

use super::book::group;
use super::trigrams::Trigrams;
use crate::text::occurrences;
use crate::trace::quoted_ranges;

/// The most bytes that a gap or a fact stands for.
const LONGEST_GAP: usize = 200;

/// The facts that a phrase has found, by name.
pub type Captured<'a> = Vec<(&'a str, &'a str)>;

/// An exception's class and message, or some frames.
pub struct Text<'a> {
    original: &'a str,
    lower_case: String,
    trigrams: Trigrams,
    quoted: Vec<Range<usize>>,
    /// In frames a phrase may start anywhere, since package names run words together.
    is_frames: bool,
}

impl<'a> Text<'a> {
    pub fn message(original: &'a str) -> Self {
        Self { quoted: quoted_ranges(original), is_frames: false, ..Self::frames(original) }
    }

    pub fn frames(original: &'a str) -> Self {
        let lower_case = original.to_ascii_lowercase();
        let trigrams = Trigrams::of(&lower_case);
        Self { original, lower_case, trigrams, quoted: Vec::new(), is_frames: true }
    }

    fn contains(&self, lower_case: &str) -> bool {
        self.trigrams.may_contain(lower_case) && self.lower_case.contains(lower_case)
    }

    /// The text with its quoted data left out.
    pub fn own_words(&self) -> String {
        let mut words = self.original.to_owned();
        for range in self.quoted.iter().rev() {
            words.replace_range(range.clone(), "");
        }
        words
    }

    /// Where the piece can start, in a range of starting places.
    fn places<'p>(&'p self, piece: &'p str, within: Range<usize>) -> impl Iterator<Item = usize> {
        let end = self.lower_case.floor_char_boundary(within.end.saturating_add(piece.len()));
        let found = occurrences(&self.lower_case[within.start..end], piece);
        found.map(move |at| within.start + at).filter(|at| self.can_start_at(*at))
    }

    /// "struct" is not in "construct". A capital starts a word, so it is in "ConnectStruct".
    fn can_start_at(&self, at: usize) -> bool {
        let bytes = self.original.as_bytes();
        let is_mid_word =
            at > 0 && bytes[at].is_ascii_lowercase() && bytes[at - 1].is_ascii_alphabetic();
        self.is_frames || (!is_mid_word && !self.quoted.iter().any(|range| range.contains(&at)))
    }
}

/// Literal text, and the name of the fact that comes before it.
struct Piece<'a> {
    fact: Option<&'a str>,
    literal: &'a str,
}

/// There are thousands, and few are in any trace. So one is taken apart only once its start is found.
pub struct Phrase {
    /// In lower case.
    written: String,
    /// Where its first literal text is.
    start: Range<usize>,
}

impl Phrase {
    pub fn new(mut written: String) -> Self {
        written.make_ascii_lowercase();
        let from = match split_at_fact(&written) {
            ("", Some(_), after) => written.len() - after.len(),
            _ => 0,
        };
        let length = written[from..].find(['{', '…']).unwrap_or(written.len() - from);
        let start = from..from + written[from..from + length].trim_end().len();
        Self { written, start }
    }

    /// Its pieces. One with no literal text is last, and its fact is the word after the others.
    fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        let mut fact = None;
        for mut rest in self.written.split(" … ") {
            while !rest.is_empty() {
                let (literal, name, after) = split_at_fact(rest);
                if !literal.is_empty() {
                    pieces.push(Piece { fact, literal });
                }
                fact = name;
                rest = after;
            }
        }
        pieces.extend(fact.map(|_| Piece { fact, literal: "" }));
        pieces
    }

    #[cfg(test)]
    pub fn fact_names(&self) -> impl Iterator<Item = &str> {
        self.pieces().into_iter().filter_map(|piece| piece.fact)
    }

    /// The facts of each place where the phrase is found.
    pub fn find_all<'a>(&'a self, text: &'a Text) -> Vec<Captured<'a>> {
        if !text.contains(&self.written[self.start.clone()]) {
            return Vec::new();
        }
        let pieces = self.pieces();
        let Some((first, rest)) = pieces.split_first() else { return Vec::new() };
        let found = text.places(first.literal, 0..usize::MAX).filter_map(|at| {
            let mut facts = find_rest(rest, text, at + first.literal.len())?;
            let word_before = text.original[..at].rsplit(' ').next().unwrap_or_default();
            facts.extend(first.fact.map(|name| (name, word_before)));
            Some(facts)
        });
        found.collect()
    }
}

/// Looks for each piece close after the last, starting at byte `from`.
fn find_rest<'a>(pieces: &[Piece<'a>], text: &'a Text, from: usize) -> Option<Captured<'a>> {
    let Some((piece, rest)) = pieces.split_first() else { return Some(Vec::new()) };
    if piece.literal.is_empty() {
        let word_after = text.original[from..].split(' ').next().unwrap_or_default();
        return Some(piece.fact.map(|name| (name, word_after)).into_iter().collect());
    }
    text.places(piece.literal, from..from + LONGEST_GAP).find_map(|at| {
        let mut facts = find_rest(rest, text, at + piece.literal.len())?;
        facts.extend(piece.fact.map(|name| (name, &text.original[from..at])));
        Some(facts)
    })
}

/// The text before the first `{name}`, the name, and the text after it.
fn split_at_fact(text: &str) -> (&str, Option<&str>, &str) {
    for (at, _) in text.match_indices('{') {
        if let Some((name, after)) = text[at + 1..].split_once('}')
            && !name.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        {
            return (&text[..at], Some(name), after);
        }
    }
    (text, None, "")
}

/// Alternatives. `@name` stands for all the phrases of a group in `groups.toml`.
#[derive(Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Phrases(pub Vec<Phrase>);

impl From<Vec<String>> for Phrases {
    fn from(entries: Vec<String>) -> Self {
        let mut phrases = Vec::with_capacity(entries.len());
        for entry in entries {
            match group(&entry) {
                Some(group) => phrases.extend(group.iter().cloned().map(Phrase::new)),
                None => phrases.push(Phrase::new(entry)),
            }
        }
        Self(phrases)
    }
}

impl Phrases {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The facts of the first phrase that is in the text.
    pub fn find<'a>(&'a self, text: &'a Text) -> Option<Captured<'a>> {
        self.0.iter().find_map(|phrase| phrase.find_all(text).into_iter().next())
    }

    pub fn are_in(&self, text: &Text) -> bool {
        self.find(text).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(phrase: &str, message: &str) -> Option<String> {
        let phrase = Phrase::new(phrase.to_owned());
        let text = Text::message(message);
        let mut facts = phrase.find_all(&text).pop()?;
        facts.sort_unstable();
        Some(facts.iter().map(|(name, fact)| format!("{name}={fact};")).collect())
    }

    #[test]
    fn a_phrase_finds_its_facts() {
        let message = "ERROR: column \"gift\" of relation \"orders\" does not exist, at line 7";
        for (phrase, expected) in [
            ("column \"{column}\" of relation {table} does not", "column=gift;table=\"orders\";"),
            ("{level} column … exist, at line {line}", "level=ERROR:;line=7;"),
            ("column \"gift", ""),
        ] {
            assert_eq!(facts(phrase, message).as_deref(), Some(expected), "{phrase}");
        }
    }

    #[test]
    fn a_phrase_starts_neither_inside_a_word_nor_inside_data() {
        assert_eq!(facts("struct", "cannot construct it"), None);
        assert!(facts("struct", "not a ConnectStruct").is_some());
        assert_eq!(facts("heap space", "bad value 'Java heap space'"), None);
        assert_eq!(facts("bad … heap space", "bad value 'Java heap space'"), None);
    }
}
