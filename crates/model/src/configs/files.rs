//! A connector's config as a file: REST JSON, `.properties`, or a Strimzi `KafkaConnector`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use ts_rs::TS;

use super::Values;
use crate::connect::{CLASS, NAME, TASKS};
use crate::{Problem, Result, properties};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(rename = "ConfigFormat")]
pub enum Format {
    Json,
    Properties,
    Yaml,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, TS)]
pub struct ConfigFile {
    /// With the connector's name, if the file has one.
    pub values: Values,
    /// Settings outside the config, which Penstock does not apply.
    pub ignored: Vec<String>,
    /// Where a Kubernetes resource says that it belongs.
    pub namespace: Option<String>,
}

impl Format {
    /// JSON, unless the name says otherwise.
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "properties" => Self::Properties,
            "yaml" | "yml" => Self::Yaml,
            _ => Self::Json,
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Properties => "properties",
            Self::Yaml => "yaml",
        }
    }

    pub fn parse(self, text: &str) -> Result<ConfigFile> {
        let file = match self {
            Self::Json => from_json(text)?,
            Self::Yaml => from_yaml(text)?,
            Self::Properties => ConfigFile {
                values: properties::parse(text)?.into_iter().collect(),
                ..ConfigFile::default()
            },
        };
        match file.values.contains_key(CLASS) {
            true => Ok(file),
            false => Err(Problem::invalid("it does not name the connector's class")),
        }
    }

    pub fn write(self, values: &Values) -> Result<String> {
        match self {
            Self::Json => Ok(format!("{:#}\n", json!(values))),
            Self::Properties => Ok(properties::write(
                values.iter().map(|(key, value)| (key.as_str(), value.as_str())),
            )),
            Self::Yaml => to_yaml(values.clone()),
        }
    }
}

impl ConfigFile {
    /// Adds a value that the format keeps beside the config.
    fn add(&mut self, key: &str, value: Option<String>) -> Result<()> {
        let Some(value) = value else { return Ok(()) };
        match self.values.insert(key.to_owned(), value.clone()) {
            Some(other) if other != value => {
                Err(Problem::invalid(format!("it gives {key} as both “{value}” and “{other}”")))
            }
            _ => Ok(()),
        }
    }
}

/// Numbers stay as they are written, so `1.10` is not `1.1`.
fn from_json(text: &str) -> Result<ConfigFile> {
    type Object<'a> = BTreeMap<String, &'a RawValue>;
    // The parser's message for a wrong type can quote a value.
    let invalid = |error: serde_json::Error| match error.is_data() {
        true => Problem::invalid("it is not a JSON object"),
        false => Problem::invalid(error.to_string()),
    };
    let scalar = |key: &str, raw: &RawValue| match raw.get() {
        "null" => Ok(None),
        text if text.starts_with('"') => serde_json::from_str(text).map_err(invalid),
        text if text.starts_with(['{', '[']) => Err(Problem::invalid(format!(
            "the value of {key} is a list or an object, and Connect takes only text"
        ))),
        text => Ok(Some(text.to_owned())),
    };
    let (mut config, mut file) =
        (serde_json::from_str::<Object>(text).map_err(invalid)?, ConfigFile::default());
    if let Some(&inner) = config.get("config").filter(|inner| inner.get().starts_with('{')) {
        let outer =
            std::mem::replace(&mut config, serde_json::from_str(inner.get()).map_err(invalid)?);
        file.add(NAME, outer.get(NAME).map(|raw| scalar(NAME, raw)).transpose()?.flatten())?;
        // A worker's own answer also has the tasks and the type.
        file.ignored = outer
            .into_keys()
            .filter(|key| ![NAME, "config", "tasks", "type"].contains(&key.as_str()))
            .collect();
    }
    for (key, raw) in config {
        file.add(&key, scalar(&key, raw)?)?;
    }
    Ok(file)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource<S> {
    kind: String,
    metadata: Metadata,
    spec: S,
}

#[derive(Default, Deserialize)]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    class: Option<String>,
    tasks_max: Option<String>,
    config: Option<BTreeMap<String, Option<String>>>,
}

fn from_yaml(text: &str) -> Result<ConfigFile> {
    fn connector<S: Default + serde::de::DeserializeOwned>(text: &str) -> Result<Resource<S>> {
        // Without its snippet, an error quotes no line, which may hold a secret.
        let mut all: Vec<Resource<S>> = serde_saphyr::from_multiple(text)
            .map_err(|error| Problem::invalid(error.without_snippet().to_string()))?;
        all.retain(|resource| resource.kind == "KafkaConnector");
        match (all.pop(), all.is_empty()) {
            (Some(only), true) => Ok(only),
            _ => Err(Problem::invalid(
                "it must have exactly one resource of the kind KafkaConnector",
            )),
        }
    }
    let Resource { metadata, spec: Spec { class, tasks_max, config }, .. } = connector(text)?;
    let others = connector::<BTreeMap<String, serde::de::IgnoredAny>>(text)?.spec.into_keys();
    let ignored = others.filter(|key| !["class", "tasksMax", "config"].contains(&key.as_str()));
    let mut file = ConfigFile {
        ignored: ignored.map(|key| format!("spec.{key}")).collect(),
        namespace: metadata.namespace,
        ..ConfigFile::default()
    };
    let beside = [(NAME, metadata.name), (CLASS, class), (TASKS, tasks_max)]
        .map(|(key, value)| (key.to_owned(), value));
    for (key, value) in beside.into_iter().chain(config.unwrap_or_default()) {
        file.add(&key, value)?;
    }
    Ok(file)
}

fn to_yaml(mut config: Values) -> Result<String> {
    let (name, mut spec) = (config.remove(NAME), json!({ "class": config.remove(CLASS) }));
    if let Some(tasks) = config.get(TASKS).and_then(|tasks| tasks.parse::<u32>().ok()) {
        config.remove(TASKS);
        spec["tasksMax"] = json!(tasks);
    }
    spec["config"] = json!(config);
    let resource = json!({ "apiVersion": "kafka.strimzi.io/v1beta2", "kind": "KafkaConnector", "metadata": { "name": name }, "spec": spec });
    let yaml = serde_saphyr::to_string(&resource).map_err(Problem::internal)?;
    Ok(format!(
        "# Strimzi also needs the label strimzi.io/cluster, which names the KafkaConnect.\n{yaml}"
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{config, seeded};

    #[test]
    fn every_form_gives_the_same_config() {
        let expected =
            config(&[(NAME, "a"), (CLASS, "B"), (TASKS, "2"), ("ratio", "1.10"), ("on", "true")])
                .values();
        let bare =
            r#""connector.class": "B", "tasks.max": 2, "ratio": 1.10, "on": true, "unset": null"#;
        for (format, text, ignored) in [
            (Format::Json, format!(r#"{{"name": "a", {bare}}}"#), ""),
            (Format::Json, format!(r#"{{"name": "a", "initial_state": "PAUSED", "config": {{{bare}}}}}"#), "initial_state"),
            (Format::Properties, "# c\r\nname : a\r\nconnector.class=B \r\ntasks.max 2\r\nratio=1.\\\r\n  10\r\non=true".into(), ""),
            (
                Format::Yaml,
                "---\r\nkind: KafkaConnector # c\r\nmetadata: {name: a}\r\nspec:\r\n  class: B\r\n  state: paused\r\n  tasksMax: 2\r\n  config:\r\n    ratio: 1.10\r\n    on: true\r\n".into(),
                "spec.state",
            ),
        ] {
            let file = format.parse(&text).unwrap();
            assert_eq!((&file.values, file.ignored.concat().as_str()), (&expected, ignored), "{text}");
        }
    }

    #[test]
    fn a_broken_file_gets_its_cause_and_no_secret_is_quoted() {
        for (format, text, why) in [
            (Format::Json, "{\n\"password\": \"hunter2\" \"b\": 1}", "line 2"),
            (Format::Json, r#"{"topics": ["hunter2"]}"#, "topics is a list"),
            (Format::Json, r#"{"name": "a", "config": {"name": "b"}}"#, "both"),
            (Format::Properties, "password=hunter2", "class"),
            (
                Format::Yaml,
                "kind: KafkaConnector\nspec:\n  config:\n    password: [hunter2]\n",
                "line 4",
            ),
            (Format::Yaml, "kind: KafkaTopic", "exactly one"),
        ] {
            let message = format.parse(text).unwrap_err().message;
            assert!(message.contains(why) && !message.contains("hunter2"), "{message}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn what_is_written_reads_back(mut values in prop::collection::btree_map("[a-z.:= ]{1,5}x", r#"(null|no|010| |a\t|[a-z#*é"'\\:]([\n =]?[a-z1注]){0,5})?"#, 0..5)) {
            values.extend([(NAME, "a"), (CLASS, "B")].map(|(key, value)| (key.to_owned(), value.to_owned())));
            for format in [Format::Json, Format::Properties, Format::Yaml] {
                prop_assert_eq!(&format.parse(&format.write(&values).unwrap()).unwrap().values, &values);
            }
        }
    }
}
