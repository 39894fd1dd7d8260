//! A place in a partition, as a person names it.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::{Problem, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Start {
    Earliest,
    /// This many offsets before the end.
    Latest(i64),
    Offset(i64),
    /// The first record at or after this time.
    Time(Timestamp),
    /// Where a reader of this name has got to: a Kafka group, or a stream's cursor.
    Group(String),
}

impl Start {
    /// A time with no zone is in `zone`, and one with no date is today's.
    pub fn parse(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Self> {
        let text = text.trim();
        let number = |digits: &str| digits.trim().replace(',', "").parse().ok().filter(|n| *n >= 0);
        let local = |at: DateTime| zone.to_timestamp(at).ok();
        let ago = || {
            now.checked_sub(text.strip_suffix("ago")?.trim().parse::<SignedDuration>().ok()?).ok()
        };
        let time = || {
            let today =
                || local(zone.to_datetime(now).date().to_datetime(text.parse::<Time>().ok()?));
            text.parse().ok().or_else(|| local(text.parse().ok()?)).or_else(today).or_else(ago)
        };
        let reader = text.strip_prefix("group:").or_else(|| text.strip_prefix("cursor:"));
        let start = match (text.to_lowercase().as_str(), reader) {
            ("earliest", _) => Some(Self::Earliest),
            ("latest", _) => Some(Self::Latest(0)),
            (_, Some(group)) => (!group.is_empty()).then(|| Self::Group(group.to_owned())),
            (other, _) => match other.strip_prefix("latest-") {
                Some(back) => number(back).map(Self::Latest),
                None => number(text).map(Self::Offset).or_else(|| time().map(Self::Time)),
            },
        };
        start.ok_or_else(|| {
            Problem::invalid(format!("“{text}” is not an offset, a time, a group or a cursor."))
                .remedy("Write earliest, latest, latest-100, an offset, 2026-03-01T14:00:00Z, 14:00, 2h ago, group:NAME or cursor:NAME.")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_read_as_people_write_them() {
        let now: Timestamp = "2026-03-01T23:30:00Z".parse().unwrap();
        let parse = |text| Start::parse(text, now, &TimeZone::fixed(jiff::tz::offset(2))).ok();
        let time = |text: &str| Some(Start::Time(text.parse().unwrap()));
        for (text, expected) in [
            (" Earliest", Some(Start::Earliest)),
            ("latest-20", Some(Start::Latest(20))),
            ("81,207", Some(Start::Offset(81_207))),
            ("20260301", Some(Start::Offset(20_260_301))),
            ("group:Connect-A", Some(Start::Group("Connect-A".into()))),
            ("2026-03-01T14:00:00-01:00", time("2026-03-01T15:00:00Z")),
            ("2026-03-01 14:00", time("2026-03-01T12:00:00Z")),
            ("01:00", time("2026-03-01T23:00:00Z")),
            ("1h 30m ago", time("2026-03-01T22:00:00Z")),
            ("-5", None),
            ("group:", None),
            ("", None),
        ] {
            assert_eq!(parse(text), expected, "{text}");
        }
    }
}
