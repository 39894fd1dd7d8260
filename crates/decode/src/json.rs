//! The body of a record that has a JSON Schema.

use penstock_model::record::Undecodable;
use serde::de::IgnoredAny;

/// JSON has no such numbers, but the converter's parser takes them.
const NOT_FINITE: [&str; 6] = ["NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"];

/// Java's parser is laxer than this one, so a failure here is no proof against the record.
pub fn decode(body: &[u8]) -> Result<String, Undecodable> {
    let text = str::from_utf8(body).map_err(Undecodable::doubtful)?;
    let Err(error) = serde_json::from_str::<IgnoredAny>(text) else {
        return Ok(text.to_owned());
    };
    let quoted = quote_not_finite(text);
    match serde_json::from_str::<IgnoredAny>(&quoted) {
        Ok(_) => Ok(quoted),
        // Only the first error has its place in the record's own text.
        Err(_) => Err(Undecodable::doubtful(error)),
    }
}

/// Turns those numbers into strings, so that what is shown and searched is standard JSON.
fn quote_not_finite(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len());
    let mut rest = text;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        if NOT_FINITE.contains(&token) {
            quoted.extend(["\"", token, "\""]);
        } else {
            quoted.push_str(token);
        }
        rest = after;
    }
    quoted
}

/// The length of the string, bare word or single mark that the text starts with.
fn token_length(text: &str) -> usize {
    if text.starts_with('"') {
        return string_length(text);
    }
    let is_mark = |c: char| c.is_ascii_whitespace() || "{}[],:\"".contains(c);
    text.find(is_mark).unwrap_or(text.len()).max(1)
}

fn string_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' => return index + 1,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_are_not_finite_are_shown_as_strings() {
        let body = r#"{"a":NaN,"b":[Infinity, -Infinity],"é":"\" NaN ","d":-1}"#;
        let shown = r#"{"a":"NaN","b":["Infinity", "-Infinity"],"é":"\" NaN ","d":-1}"#;
        assert_eq!(decode(body.as_bytes()).unwrap(), shown);
        assert_eq!(decode(b"NaN").unwrap(), r#""NaN""#);
    }

    #[test]
    fn other_bodies_that_are_not_json_are_refused_without_blame() {
        for body in [&b"[NaNs]"[..], b"[nan]", b"[NaN", b"\"NaN\\", b"\xff", b""] {
            assert!(!decode(body).unwrap_err().is_certain, "{}", body.escape_ascii());
        }
    }
}
