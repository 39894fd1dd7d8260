//! Java's `.properties` files.

use java_properties::PropertiesIter;

use crate::{Problem, Result};

/// In order. Space at the end of a line is dropped, as Kafka drops it, unless it is escaped.
pub fn parse(text: &str) -> Result<Vec<(String, String)>> {
    let tidy = |line: &str| {
        let kept = line.trim_end();
        let is_escaped = (kept.len() - kept.trim_end_matches('\\').len()) % 2 == 1;
        let escaped = line[kept.len()..].chars().next().filter(|_| is_escaped);
        kept.chars().chain(escaped).chain(['\n']).collect::<String>()
    };
    let text: String = text.lines().map(tidy).collect();
    let mut pairs = Vec::new();
    PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8)
        .read_into(|key, value| pairs.push((key, value)))
        .map_err(|error| Problem::invalid(error.to_string()))?;
    Ok(pairs)
}

/// The library's writer leaves out the zeros of `\u0001`, which then reads back as something else.
pub fn write<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let escaped = |text: &str| -> String {
        let escape = |c: char| match c {
            '\\' | ' ' | ':' | '=' | '!' | '#' => format!("\\{c}"),
            '\t' | '\r' | '\n' => c.escape_default().to_string(),
            _ if c.is_control() || c.is_whitespace() || c == '\u{feff}' => {
                format!("\\u{:04x}", u32::from(c))
            }
            _ => c.to_string(),
        };
        text.chars().map(escape).collect()
    };
    pairs.into_iter().map(|(key, value)| format!("{}={}\n", escaped(key), escaped(value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delimiter_that_is_a_control_character_reads_back() {
        let pairs = [("delimiter", "\u{1}abc"), ("pad", "x\u{a0}")];
        assert_eq!(write(pairs), "delimiter=\\u0001abc\npad=x\\u00a0\n");
        assert_eq!(
            parse(&write(pairs)).unwrap(),
            pairs.map(|(key, value)| (key.into(), value.into()))
        );
    }
}
