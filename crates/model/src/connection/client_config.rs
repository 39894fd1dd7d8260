//! Reads the file with which somebody already reaches their cluster: a Java `client.properties`, or
//! a config for kcat or another librdkafka client.

use std::collections::BTreeMap;
use std::path::Path;

use secrecy::ExposeSecret as _;
use serde::Serialize;
use ts_rs::TS;

use super::jaas::Jaas;
use super::kafka::refusal;
use super::{
    Endpoint, KAFKA, KafkaSettings, Login, Mechanism, OAuth, Pair, REGISTRY, Sasl, Tls, Unlocked,
    Verify,
};
use crate::{Problem, Result, properties};

/// Any of these shows that the file is librdkafka's, in which a backslash is only a backslash.
const LIBRDKAFKA_ONLY: [&str; 9] = [
    "metadata.broker.list",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.client.id",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    "enable.ssl.certificate.verification",
];
const PASSED_ON: [&str; 5] = [
    "client.id",
    "client.rack",
    "client.dns.lookup",
    "broker.address.family",
    "socket.keepalive.enable",
];
/// What these say is told from the files and the other settings.
const IMPLIED: [&str; 7] = [
    "ssl.truststore.type",
    "ssl.keystore.type",
    "sasl.oauthbearer.method",
    "sasl.login.callback.handler.class",
    "sasl.client.callback.handler.class",
    "basic.auth.credentials.source",
    "schema.registry.basic.auth.credentials.source",
];

pub struct ClientConfig {
    pub kafka: KafkaSettings,
    pub schema_registry: Option<Endpoint>,
    pub secrets: Unlocked,
    pub ignored: Vec<Ignored>,
    /// Why its SASL login cannot be used. That matters only to a connection with none of its own.
    pub login_problem: Option<Problem>,
}

/// Its value is left out, since it may be a secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Ignored {
    pub key: String,
    pub why: String,
}

impl ClientConfig {
    /// Relative paths in the file are taken from `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let mut file =
            File { pairs: pairs(text)?, folder, secrets: Unlocked::new(), reference: None };
        let size = file.pairs.len();
        file.check_plain_values()?;
        let bootstrap =
            file.take(&["bootstrap.servers", "metadata.broker.list"]).into_iter().collect();
        let protocol =
            file.take(&["security.protocol"]).unwrap_or("PLAINTEXT".into()).to_uppercase();
        if !["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"].contains(&protocol.as_str()) {
            return Err(Problem::invalid(
                "security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL",
            ));
        }
        let tls = protocol.ends_with("SSL").then(|| file.tls("", KAFKA));
        let (sasl, login_problem) =
            match protocol.starts_with("SASL").then(|| file.sasl()).transpose() {
                Ok(sasl) => (sasl, None),
                Err(problem) => (None, Some(problem)),
            };
        let schema_registry = file.registry(sasl.as_ref());
        let passed_on = PASSED_ON.iter().filter_map(|name| {
            Some(Pair { name: (*name).into(), value: Some(file.take(&[name])?) })
        });
        let mut kafka = KafkaSettings {
            bootstrap,
            tls,
            sasl,
            properties: passed_on.collect(),
            client_config: None,
        };
        if let Some(key) = file.reference {
            return Err(Problem::invalid(format!(
                "{key} refers to a config provider, which only a Java client can resolve"
            )));
        }
        if file.pairs.len() == size {
            return Err(Problem::invalid(
                "it has no Kafka client settings, such as bootstrap.servers or security.protocol",
            ));
        }
        kafka.take_secrets(&mut file.secrets);
        let ignored =
            file.pairs.into_keys().filter(|key| !IMPLIED.contains(&key.as_str())).map(|key| {
                let why = match refusal(&key) {
                    _ if key.starts_with("ssl.") && kafka.tls.is_none() => {
                        format!("security.protocol is {protocol}")
                    }
                    _ if key.starts_with("sasl.") && !protocol.starts_with("SASL") => {
                        format!("security.protocol is {protocol}")
                    }
                    Some(why) if why.starts_with("looking") => why.to_owned(),
                    _ => "Penstock has no use for it".to_owned(),
                };
                Ignored { key, why }
            });
        let login = login_problem.iter().map(|problem| Ignored {
            key: "the SASL login".to_owned(),
            why: problem.message.trim_end_matches('.').to_owned(),
        });
        let ignored = login.chain(ignored).collect();
        Ok(Self { ignored, kafka, schema_registry, secrets: file.secrets, login_problem })
    }
}

fn pairs(text: &str) -> Result<BTreeMap<String, String>> {
    let is_heading = |line: &str| line.starts_with('[') && line.ends_with(']');
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', ';']) && !is_heading(line));
    let plain = |line: &'_ str| {
        let (key, value) = line.split_once('=')?;
        Some((key.trim().trim_start_matches("kafka.").to_owned(), value.trim().to_owned()))
    };
    let mut keys = lines.clone().filter_map(|(_, line)| plain(line));
    let written = if keys.any(|(key, _)| LIBRDKAFKA_ONLY.contains(&key.as_str())) {
        let pair = |(number, line)| {
            plain(line).ok_or_else(|| {
                Problem::invalid(format!("line {number} is not of the form key=value"))
            })
        };
        lines.map(pair).collect::<Result<_>>()?
    } else {
        properties::parse(text)?
    };
    // Without headings the last value counts, as it does for a client. Under them, each can be a cluster's.
    let has_headings = text.lines().map(str::trim).any(is_heading);
    let mut pairs = BTreeMap::new();
    for (key, value) in written.into_iter().filter(|(key, _)| !key.starts_with('[')) {
        let is_used =
            ["bootstrap.", "metadata.broker", "security.", "sasl.", "ssl.", "schema.", "basic."]
                .iter()
                .any(|start| key.starts_with(start));
        if pairs.insert(key.clone(), value.clone()).is_some_and(|other| other != value)
            && has_headings
            && is_used
        {
            return Err(Problem::invalid(format!("its sections give {key} different values"))
                .remedy("Put the settings of one cluster in a file of their own."));
        }
    }
    Ok(pairs)
}

/// Each setting is taken out as it is understood, so that what remains is what was not.
struct File<'a> {
    pairs: BTreeMap<String, String>,
    folder: &'a Path,
    secrets: Unlocked,
    /// A setting that was needed, and whose value is `${provider:…}`.
    reference: Option<String>,
}

impl File<'_> {
    /// To a client, quotes and a `#` after a value are part of the value. They can be right in a
    /// password, and are never right in these settings.
    fn check_plain_values(&self) -> Result<()> {
        let is_plain = |key: &str| {
            [
                "bootstrap.servers",
                "metadata.broker.list",
                "security.protocol",
                "sasl.mechanism",
                "sasl.mechanisms",
                "schema.registry.url",
            ]
            .contains(&key)
        };
        for (key, value) in self.pairs.iter().filter(|(key, _)| is_plain(key)) {
            if value.starts_with(['"', '\'']) {
                return Err(Problem::invalid(format!(
                    "the value of {key} is in quotes, which a Kafka client takes as part of it"
                ))
                .remedy("Take the quotes off the file's values."));
            }
            if value.split_whitespace().skip(1).any(|word| word.starts_with('#')) {
                return Err(Problem::invalid(format!("a comment follows the value of {key}, and a Kafka client takes it as part of the value"))
                    .remedy("Put each comment on a line of its own."));
            }
        }
        Ok(())
    }

    /// The value under the first of these names that has one.
    fn take(&mut self, names: &[&str]) -> Option<String> {
        let taken: Vec<_> =
            names.iter().filter_map(|name| self.pairs.remove_entry(*name)).collect();
        let (key, value) = taken.into_iter().find(|(_, value)| !value.is_empty())?;
        if value.split_once("${").is_some_and(|(_, rest)| {
            rest.split_once('}').is_some_and(|(inner, _)| inner.contains(':'))
        }) {
            self.reference = Some(key);
        }
        Some(value)
    }

    fn keep(&mut self, slot: String, secret: Option<String>) {
        self.secrets.extend(secret.map(|secret| (slot, secret.into())));
    }

    fn tls(&mut self, prefix: &str, server: &str) -> Tls {
        let checks_no_host = self
            .pairs
            .get(&format!("{prefix}ssl.endpoint.identification.algorithm"))
            .is_some_and(|it| it.is_empty() || it == "none");
        let folder = self.folder;
        let mut take = |names: &[&str]| {
            let names: Vec<String> = names.iter().map(|name| format!("{prefix}{name}")).collect();
            self.take(&names.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let place = |given: String| match Tls::is_pem_text(&given) || given.starts_with('~') {
            true => given,
            false => folder.join(given).display().to_string(),
        };
        take(&["ssl.endpoint.identification.algorithm"]);
        let checks_nothing = take(&["enable.ssl.certificate.verification"])
            .is_some_and(|it| it.eq_ignore_ascii_case("false"));
        let ca = take(&[
            "ssl.truststore.location",
            "ssl.truststore.certificates",
            "ssl.ca.location",
            "ssl.ca.pem",
        ]);
        let certificate = take(&[
            "ssl.keystore.location",
            "ssl.keystore.certificate.chain",
            "ssl.certificate.location",
            "ssl.certificate.pem",
        ]);
        let key = take(&["ssl.keystore.key", "ssl.key.location", "ssl.key.pem"]);
        let passwords = ["truststore", "keystore", "key"]
            .map(|part| (part, take(&[&format!("ssl.{part}.password")])));
        for (part, password) in passwords {
            self.keep(format!("{server}.{part}"), password);
        }
        let verify = match (checks_nothing, checks_no_host) {
            (true, _) => Verify::Off,
            (_, true) => Verify::NoHostname,
            _ => Verify::Full,
        };
        Tls {
            ca: ca.filter(|ca| ca != "probe").map(place),
            certificate: certificate.map(place),
            key: key.map(place),
            verify,
        }
    }

    fn sasl(&mut self) -> Result<Sasl> {
        let mut jaas = self
            .take(&["sasl.jaas.config"])
            .map(|text| Jaas::parse(&text))
            .transpose()?
            .unwrap_or_default();
        let mechanism = match self.take(&["sasl.mechanism", "sasl.mechanisms"]) {
            Some(name) => Mechanism::parse(&name)?,
            None if jaas.module.ends_with("PlainLoginModule") => Mechanism::Plain,
            None => return Err(Problem::invalid("it uses SASL, but has no sasl.mechanism")),
        };
        // Java clients also reach MSK's IAM as OAUTHBEARER, through AWS's callback handler.
        let handler = self.pairs.get("sasl.login.callback.handler.class");
        let is_iam = mechanism == Mechanism::AwsMskIam
            || handler.is_some_and(|class| class.starts_with("software.amazon.msk.auth.iam."));
        if is_iam {
            let user = jaas.options.remove("awsProfileName").unwrap_or_default();
            if jaas.options.contains_key("awsRoleArn") {
                return Err(Problem::invalid("it assumes a role with awsRoleArn")
                    .remedy("Put the role in an AWS profile, and name that with awsProfileName."));
            }
            self.leave(jaas);
            return Ok(Sasl { mechanism: Mechanism::AwsMskIam, user, oauth: None });
        }
        let mut take = |settings: &[&str], options: &[&str]| {
            self.take(settings).or(options.iter().find_map(|name| jaas.options.remove(*name)))
        };
        let (user, secret, oauth) = if mechanism == Mechanism::OAuthBearer {
            let oauth = OAuth {
                token_url: take(
                    &["sasl.oauthbearer.token.endpoint.url"],
                    &["oauth.token.endpoint.uri"],
                )
                .unwrap_or_default(),
                scope: take(&["sasl.oauthbearer.scope"], &["scope", "oauth.scope"])
                    .unwrap_or_default(),
                extensions: take(&["sasl.oauthbearer.extensions"], &[]).unwrap_or_default(),
            };
            let id = take(
                &["sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"],
                &["clientId", "oauth.client.id"],
            );
            let secret = take(
                &[
                    "sasl.oauthbearer.client.credentials.client.secret",
                    "sasl.oauthbearer.client.secret",
                ],
                &["clientSecret", "oauth.client.secret"],
            );
            let of_jaas = jaas.options.extract_if(.., |name, _| name.starts_with("extension_"));
            let of_jaas: Vec<_> = of_jaas
                .map(|(name, value)| format!("{}={value}", &name["extension_".len()..]))
                .collect();
            let extensions =
                if of_jaas.is_empty() { oauth.extensions.clone() } else { of_jaas.join(",") };
            (id, secret, Some(OAuth { extensions, ..oauth }))
        } else {
            (take(&["sasl.username"], &["username"]), take(&["sasl.password"], &["password"]), None)
        };
        let (Some(user), Some(secret)) = (user, secret) else {
            return Err(Problem::invalid(format!(
                "it uses SASL {}, but does not give both a name and a secret to log in with",
                mechanism.as_str()
            )));
        };
        self.keep(KAFKA.to_owned(), Some(secret));
        self.leave(jaas);
        Ok(Sasl { mechanism, user, oauth })
    }

    /// Has the options that were not understood listed with the settings that were not.
    fn leave(&mut self, jaas: Jaas) {
        let names = jaas.options.into_keys();
        self.pairs.extend(names.map(|name| (format!("sasl.jaas.config: {name}"), String::new())));
    }

    fn registry(&mut self, sasl: Option<&Sasl>) -> Option<Endpoint> {
        let urls = vec![self.take(&["schema.registry.url"])?];
        let info = self.take(&["basic.auth.user.info", "schema.registry.basic.auth.user.info"]);
        let source = self.take(&[
            "basic.auth.credentials.source",
            "schema.registry.basic.auth.credentials.source",
        ]);
        let inherits = source.is_some_and(|source| source.eq_ignore_ascii_case("SASL_INHERIT"));
        let password = self.secrets.get(KAFKA).map(|secret| secret.expose_secret().to_owned());
        let basic = if inherits {
            sasl.map(|sasl| sasl.user.as_str()).zip(password.as_deref())
        } else {
            info.as_deref().and_then(|info| info.split_once(':'))
        };
        if inherits && basic.is_none() {
            self.pairs
                .insert("basic.auth.credentials.source=SASL_INHERIT".to_owned(), String::new());
        }
        let (login, secret) = match (basic, self.take(&["bearer.auth.token"])) {
            (Some((user, password)), _) => {
                (Login::Basic { user: user.to_owned() }, Some(password.to_owned()))
            }
            (None, Some(token)) => (Login::Bearer, Some(token)),
            (None, None) => (Login::None, None),
        };
        self.keep(REGISTRY.to_owned(), secret);
        let mut registry = Endpoint {
            urls,
            login,
            tls: self.tls("schema.registry.", REGISTRY),
            ..Endpoint::default()
        };
        registry.take_secrets(REGISTRY, &mut self.secrets);
        Some(registry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<ClientConfig> {
        ClientConfig::parse(text, Path::new("/etc/kafka"))
    }

    fn secrets(config: &ClientConfig) -> Vec<String> {
        config
            .secrets
            .iter()
            .map(|(slot, secret)| format!("{slot}={}", secret.expose_secret()))
            .collect()
    }

    #[test]
    fn java_and_kcat_files_for_one_cluster_give_the_same_settings() {
        let java = parse(concat!(
            "! a comment\r\nbootstrap.servers : k1:9093\r\nsecurity.protocol = sasl_ssl \r\n",
            "sasl.mechanism=SCRAM-SHA-512\r\nssl.truststore.location=ca.pem\r\nssl.endpoint.identification.algorithm=\r\n",
            "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\r\n",
            "   username='zoë' \\\r\n   password=\"a\\\\\\\\b; \\\\\"c\";\r\ngroup.id=mine\r\nacks=all\r\n",
        ))
        .unwrap();
        let kcat = parse(concat!(
            "# a comment\nmetadata.broker.list=k1:9093\nsecurity.protocol=SASL_SSL\nsasl.mechanisms=SCRAM-SHA-512\n",
            "ssl.ca.location=/etc/kafka/ca.pem\nssl.endpoint.identification.algorithm=none\nsasl.username=zoë\nsasl.password=a\\b; \"c\n",
        ))
        .unwrap();
        assert_eq!(java.kafka, kcat.kafka);
        assert_eq!(java.kafka.tls.as_ref().map(|tls| tls.verify), Some(Verify::NoHostname));
        assert_eq!([secrets(&java), secrets(&kcat)], [[r#"kafka=a\b; "c"#]; 2]);
        assert_eq!(
            java.ignored.iter().map(|it| it.key.as_str()).collect::<Vec<_>>(),
            ["acks", "group.id"]
        );
    }

    #[test]
    fn oauth_a_pasted_key_and_a_registry_are_understood() {
        let config = parse(concat!(
            "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=https://idp/token\n",
            "sasl.jaas.config=a.OAuthBearerLoginModule required clientId=app clientSecret=\"s\" extension_pool=\"p\" odd=\"x\";\n",
            "ssl.keystore.certificate.chain=-----BEGIN CERTIFICATE----- c\nssl.keystore.key=-----BEGIN PRIVATE KEY----- k\n",
            "schema.registry.url=https://sr\nbasic.auth.user.info=key:se:cret\n",
        ))
        .unwrap();
        assert_eq!(
            secrets(&config),
            ["kafka=s", "kafka.private-key=-----BEGIN PRIVATE KEY----- k", "registry=se:cret"]
        );
        assert!(!format!("{:?}", config.kafka).contains("PRIVATE"));
        assert_eq!(config.kafka.sasl.unwrap().oauth.unwrap().extensions, "pool=p");
        assert_eq!(config.ignored[0].key, "sasl.jaas.config: odd");
    }

    #[test]
    fn headings_are_skipped_and_the_registry_can_inherit_the_login() {
        let config = parse(concat!(
            "[cluster]\nbootstrap.servers=k:1\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanisms=PLAIN\n",
            "sasl.username=ops\nsasl.password=p\n; a comment\n[reader]\ngroup.id=mine\n[registry]\n",
            "schema.registry.url=https://sr\nbasic.auth.credentials.source=SASL_INHERIT\n",
        ))
        .unwrap();
        assert_eq!(secrets(&config), ["kafka=p", "registry=p"]);
        assert_eq!(config.schema_registry.unwrap().login, Login::Basic { user: "ops".into() });
        assert_eq!(
            config.ignored.iter().map(|it| it.key.as_str()).collect::<Vec<_>>(),
            ["group.id"]
        );
    }

    #[test]
    fn what_cannot_work_is_refused_without_repeating_a_secret() {
        for (text, why) in [
            ("sasl.username=a\n\nhunter2\n", "line 3"),
            ("a=b\nbootstrap.servers=\\uhunter2\n", "at line 2"),
            ("security.protocol=SASL_SSL\nsasl.mechanism=GSSAPI", "mechanism GSSAPI"),
            (
                "security.protocol=SASL_SSL\nsasl.jaas.config=a.PlainLoginModule required password=\"hunter2;",
                "sasl.jaas.config",
            ),
            ("security.protocol=SSL\nssl.key.password=${file:/hunter2:k}", "config provider"),
            ("[a]\nsasl.password=hunter2\n[b]\nsasl.password=b", "sasl.password different values"),
            (
                "security.protocol=\"SSL\"\nssl.key.password=\"hunter2\"",
                "security.protocol is in quotes",
            ),
            (
                "bootstrap.servers=k:1  # hunter2",
                "a comment follows the value of bootstrap.servers",
            ),
            ("{\"hunter2\": 1}", "no Kafka client settings"),
        ] {
            let message = parse(text).map_or_else(Some, |file| file.login_problem).unwrap().message;
            assert!(message.contains(why) && !message.contains("hunter2"), "{message}");
        }
    }
}
