//! Finds secrets by the text around them.

use std::ops::Range;
use std::sync::LazyLock;

use super::keys::{is_boolean, is_reference};
use crate::lazy_regex::LazyRegex;
use crate::text::occurrences;

/// A text can match only if it has one of the first words and one of the second, in any case.
type Clues = (&'static [&'static str], &'static [&'static str]);

/// Every pattern needs one of these, and most config values are one word, a number or a class.
const SEPARATORS: [char; 3] = [':', '=', ' '];

/// A pattern is tried, and so compiled, only on a text that has its clues.
struct Pattern {
    clues: Clues,
    /// Whichever group matched is the secret.
    secret: LazyRegex,
}

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    const NAME: &str = "(?i-u:password|passwd|passphrase|pwd|secret|token|(?:api|access|account|client|private|secret)[._-]?key)";
    const QUOTED: &str = r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"#;
    const QUOTES: &[&str] = &["\"", "'"];
    const NAMES: &[&str] = &["pass", "pwd", "secret", "token", "key"];
    const LOGIN: Clues = (&["://"], &["@"]);
    let patterns: [(Clues, &str); _] = [
        (LOGIN, r"://[^\s/:@]*:([^\s/]+)@"),
        // A password with a slash in it, as opposed to a port and a path.
        (LOGIN, r"://[^\s/:@\[]*:(\d*[^\d\s/@,][^\s@]*)@"),
        (LOGIN, r"://([A-Za-z0-9._~-]{16,})@"),
        ((&["sig", "code"], &["="]), r"[?&](?i-u:sig|signature|code)=([^\s&]{8,})"),
        // Brokers' addresses can have a login and no scheme.
        ((&[":"], &["@"]), r"(?:^|[ ,=])[A-Za-z0-9._-]+:([^\s/:@,]+)@[A-Za-z0-9.-]+:[0-9]"),
        ((&["/services/"], &["://"]), r"://[^\s/]+/services/T[A-Z0-9]+/B[A-Z0-9]+/([A-Za-z0-9]+)"),
        // Camel's way to write a value that has `&` in it.
        ((&["raw("], &["="]), r"=(RAW\(.*?\))(?:[&\s]|$)"),
        ((NAMES, &[";", ":"]), &format!(r#"[;:]{NAME}=([^\s;{{"']+)"#)),
        ((&["jdbc:oracle:"], &["@"]), r"jdbc:oracle:[a-z]+:[^\s/@]+/(\S+)@"),
        ((NAMES, QUOTES), &format!(r#"{NAME}["']?\s*[=:]\s*(?:{QUOTED})"#)),
        ((NAMES, &["="]), &format!(r#"{NAME} ?= ?(?:\{{([^}}\n]*)\}}|([^\s;&"']+))"#)),
        (
            (NAMES, &[":"]),
            r#"(?i-u:password|passwd|secret|api[._-]?key|[._-]token):[ ]?([^\s;,&"']+)"#,
        ),
        (
            (&["identified ", "with password"], QUOTES),
            &format!(r"(?i-u:identified (?:with \w+ )?by|with password) (?:{QUOTED})"),
        ),
        (
            (&["authorization"], &["=", ":"]),
            r#"(?i-u:authorization)["']?\s*[=:]\s*["']?(?:[A-Za-z]+ )?([^\s,;"']+)"#,
        ),
        ((&["bearer"], &[" "]), r"Bearer ([A-Za-z0-9._~+/=-]{16,})"),
        (
            (&["-----begin "], &["private key"]),
            r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.*?)(?:-----END|$)",
        ),
    ];
    let pattern =
        |(clues, source): (Clues, &str)| Pattern { clues, secret: source.to_owned().into() };
    patterns.map(pattern).into()
});

impl Pattern {
    fn may_match(&self, lower_case: &str) -> bool {
        let has_one = |words: &[&str]| {
            words.iter().any(|word| occurrences(lower_case, word).next().is_some())
        };
        has_one(self.clues.1) && has_one(self.clues.0)
    }
}

pub fn found_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_one_word = !text.contains(SEPARATORS);
    let lower_case = (!is_one_word).then(|| text.to_ascii_lowercase());
    PATTERNS
        .iter()
        .filter(move |pattern| lower_case.as_ref().is_some_and(|text| pattern.may_match(text)))
        .flat_map(|pattern| pattern.secret.regex().captures_iter(text))
        .filter_map(|groups| groups.iter().skip(1).flatten().next())
        .filter(|secret| !secret.is_empty() && !is_reference(secret.as_str()))
        // A pattern that ends at `{` finds the first character of a reference.
        .filter(|secret| !is_boolean(secret.as_str()) && secret.as_str() != "$")
        // MySQL reports `(using password: YES)`, which is a fact worth reading.
        .filter(|secret| !["YES)", "NO)"].iter().any(|word| secret.as_str().starts_with(word)))
        .map(|secret| secret.range())
        .filter(|secret| !is_within_reference(text, secret))
}

/// `${secrets:kafka/db-secret:password}` only looks as if it had a secret after `secret:`.
fn is_within_reference(text: &str, place: &Range<usize>) -> bool {
    let Some(start) = text[..place.start].rfind("${") else { return false };
    let reference = &text[start..place.end];
    is_reference(reference) && !reference.contains([' ', '=', '@', '"', '\''])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::strategy::Union;

    use super::*;
    use crate::testing::seeded;

    /// A pattern, and a text that is made to match it.
    fn matches() -> impl Strategy<Value = (&'static Pattern, String)> {
        Union::new(PATTERNS.iter().map(|pattern| {
            // The generator knows no anchors.
            let texts = proptest::string::string_regex(
                &pattern.secret.source.replace("|$)", ")").replace("^|", ""),
            );
            texts.unwrap().prop_map(move |text| (pattern, text))
        }))
    }

    impl std::fmt::Debug for Pattern {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str(&self.secret.source)
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_shortcut_skips_a_text_that_a_pattern_matches((pattern, text) in matches()) {
            prop_assert!(pattern.secret.regex().is_match(&text));
            prop_assert!(text.contains(SEPARATORS) && pattern.may_match(&text.to_ascii_lowercase()));
        }
    }
}
