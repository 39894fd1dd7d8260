//! Finds secrets in configs and free text, and masks them.
//!
//! A secret is recognised in three ways: by its config key, by the text around it (a URL's
//! password, `password=…`), and by being a value already known from the first two.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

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

/// In each pattern, whichever group matched is the secret.
static IN_TEXT: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    const NAME: &str = "(?i-u:password|passwd|passphrase|pwd|secret|token|(?:api|access|account|private|secret)[._-]?key)";
    const QUOTED: &str = r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"#;
    [
        r"://[^\s/:@]*:([^\s/]+)@".to_owned(),
        // A password with a slash in it, as opposed to a port and a path.
        r"://[^\s/:@\[]*:(\d*[^\d\s/@,][^\s@]*)@".to_owned(),
        r"://([A-Za-z0-9._~-]{16,})@".to_owned(),
        r"[?&](?i-u:sig|signature|code)=([^\s&]{8,})".to_owned(),
        format!(r#";{NAME}=([^\s;{{"']+)"#),
        r"jdbc:oracle:[a-z]+:[^\s/@]+/(\S+)@".to_owned(),
        format!(r#"{NAME}["']?\s*[=:]\s*(?:{QUOTED})"#),
        format!(r#"{NAME} ?= ?(?:\{{([^}}\n]*)\}}|([^\s;&"']+))"#),
        r#"(?i-u:password|passwd|secret|api[._-]?key|[._-]token):[ ]?([^\s;,&"']+)"#.to_owned(),
        format!(r"(?i-u:identified (?:with \w+ )?by|with password) (?:{QUOTED})"),
        r#"(?i-u:authorization)["']?\s*[=:]\s*["']?(?:[A-Za-z]+ )?([^\s,;"']+)"#.to_owned(),
        r"Bearer ([A-Za-z0-9._~+/=-]{16,})".to_owned(),
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.*?)(?:-----END|$)".to_owned(),
    ]
    .iter()
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    .collect()
});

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
        let echoes = self.known.iter().flat_map(|secret| occurrences(secret, text));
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
        && (SECRET_WORDS.iter().any(|word| letters.contains(word))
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

fn found_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    IN_TEXT
        .iter()
        .flat_map(|pattern| pattern.captures_iter(text))
        .filter_map(|groups| groups.iter().skip(1).flatten().next())
        .filter(|secret| !secret.is_empty() && !is_reference(secret.as_str()))
        // MySQL reports `(using password: YES)`, which is a fact worth reading.
        .filter(|secret| !["YES)", "NO)"].iter().any(|word| secret.as_str().starts_with(word)))
        .map(|secret| secret.range())
}

fn occurrences(secret: &str, text: &str) -> impl Iterator<Item = Range<usize>> {
    let ranges = text.match_indices(secret).map(|(start, found)| start..start + found.len());
    ranges.filter(|range| is_an_echo(text, range))
}

fn is_an_echo(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let inside_a_word = before.ends_with(char::is_alphanumeric)
        || after.starts_with(char::is_alphanumeric)
        || (before.ends_with('.') && after.starts_with('.'));
    range.len() >= MATCH_ANYWHERE_FROM || !inside_a_word
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{config, seeded};

    fn config_value(key: &str, value: &str) -> String {
        Redactor::default().config_value(key, value)
    }

    #[test]
    fn a_key_is_a_secret_by_its_name_or_by_how_its_value_looks() {
        assert_eq!(config_value("connect.cosmos.master.key", "short"), MASK);
        assert_eq!(config_value("vendor.write.key", "Zm9vYmFyMTIzNDU2Nzg5MA=="), MASK);
        assert_eq!(
            config_value("partition.key", "customer_billing_region"),
            "customer_billing_region"
        );
    }

    #[test]
    fn a_secret_repeated_under_another_key_is_masked_there_too() {
        let pairs =
            [("class", "org.kafka.connect.Json"), ("note", "use connect"), ("password", "connect")];
        let shown: Vec<_> = config(&pairs).masked().into_iter().map(|entry| entry.value).collect();
        assert_eq!(shown, ["org.kafka.connect.Json", "use ********", MASK]);
    }

    #[test]
    fn separators_inside_a_password_do_not_end_it() {
        for (template, secret) in [
            ("jdbc:sqlserver://db;password=§;encrypt=true", "ab&cd"),
            ("amqp://app:§@broker/vhost", "ab/cd"),
            ("https://§@git.example/repo", "0123456789abcdef0123"),
        ] {
            assert_eq!(
                Redactor::default().text(&template.replace('§', secret)),
                template.replace('§', MASK)
            );
        }
    }

    #[test]
    fn secret_keys_are_masked_whole() {
        for key in [
            "connection.password",
            "aws.secret.access.key",
            "consumer.override.sasl.jaas.config",
            "value.converter.basic.auth.user.info",
            "snowflake.private.key",
            "splunk.hec.token",
            "clientSecret",
            "DD_API_KEY",
            "keyfile",
            "db.pass",
        ] {
            assert_eq!(config_value(key, "hunter2"), MASK, "{key}");
        }
    }

    #[test]
    fn ordinary_values_and_references_stay() {
        for (key, value) in [
            ("key.converter", "org.apache.kafka.connect.json.JsonConverter"),
            ("pk.mode", "record_key"),
            ("url", "http://a:9200,http://b:9200/users/me@example"),
            ("basic.auth.credentials.source", "USER_INFO"),
            ("sasl.oauthbearer.token.endpoint.url", "https://login.example:8443/token"),
            ("connection.password", "${file:/run/db.properties:password}"),
            ("connection.url", "jdbc:mysql://db/x?password=${env:DB_PASSWORD}"),
            ("connection.password", ""),
        ] {
            assert_eq!(config_value(key, value), value);
        }
    }

    #[test]
    fn secrets_inside_text_are_masked_in_place() {
        for template in [
            "jdbc:postgresql://db:5432/shop?user=app&password=§&ssl=true",
            "jdbc:sqlserver://db;user=app;Password={§};encrypt=true",
            "jdbc:oracle:thin:app/§@db:1521/shop",
            "mongodb+srv://app:§@cluster0.example/shop",
            "PlainLoginModule required username=\"app\" password=\"§\";",
            "PlainLoginModule required username='app' password = '§';",
            "{\"user\": \"app\", \"private_key\": \"§\"}",
            "Accept:text/plain,Authorization: Bearer §,X-Id:1",
            "X-Api-Key:§,Accept:text/plain",
            "X-Auth-Token: §",
            "Authorization: ApiKey §",
            "https://blob.example/c?sv=1&sig=§&sp=r",
            "Endpoint=sb://x/;SharedAccessKeyName=root;SharedAccessKey=§",
            "ALTER USER 'app'@'%' IDENTIFIED BY '§' RETAIN CURRENT PASSWORD",
            "-----BEGIN RSA PRIVATE KEY-----§-----END RSA PRIVATE KEY-----",
        ] {
            let masked = Redactor::default().text(&template.replace('§', "h@nter2!"));
            assert_eq!(masked, template.replace('§', MASK));
        }
    }

    #[test]
    fn error_messages_about_passwords_stay_readable() {
        for text in [
            "FATAL: password authentication failed for user \"app\"",
            "Access denied for user 'app'@'10.0.0.1' (using password: YES)",
            "Unrecognized token 'id': was expecting (JSON String, Number or token 'null')",
        ] {
            assert_eq!(Redactor::default().text(text), text);
        }
    }

    #[test]
    fn a_short_password_is_masked_only_as_a_word() {
        let redactor = Redactor::for_config(&config(&[("database.password", "postgres")]));
        assert_eq!(
            redactor.text("org.postgresql.Driver refused 'postgres'"),
            "org.postgresql.Driver refused '********'"
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_configured_secret_never_survives_in_a_trace(
            secret in "[A-Za-z0-9!#%+=_é-]{12,24}",
            before in "\\PC{0,40}",
            after in "\\PC{0,40}",
            in_url: bool,
        ) {
            let url = format!("postgres://app:{secret}@db/shop");
            let entry = if in_url { ("url", url.as_str()) } else { ("password", secret.as_str()) };
            let masked = Redactor::for_config(&config(&[entry])).text(&format!("{before}{secret}{after}"));
            prop_assert!(!masked.contains(&secret));
        }
    }
}
