//! What Connect's REST API takes: a bare config, or one with its name. A list of those is read too.

use serde_json::value::RawValue;

use super::entries::Entries;
use super::{ConfigFile, InitialState, resource};
use crate::connect::{CLASS, NAME};
use crate::{Problem, Result, syntax};

const STATE: &str = "initial_state";

pub fn parse(text: &str) -> Result<Vec<ConfigFile>> {
    if text.trim_start().starts_with('[') {
        let all: Vec<Entries<&RawValue>> = from_str(text)?;
        return all.into_iter().map(connector).collect();
    }
    let object: Entries<&RawValue> = from_str(text)?;
    // This is what `kubectl get -o json` prints, and JSON is YAML.
    if object.get("apiVersion").is_some() && object.get(CLASS).is_none() {
        return resource::parse(text);
    }
    Ok(vec![connector(object)?])
}

fn connector(outer: Entries<&RawValue>) -> Result<ConfigFile> {
    let is_config = |key: &str, raw: &RawValue| key == "config" && raw.get().starts_with('{');
    let is_bare = !outer.0.iter().any(|(key, raw)| is_config(key, raw));
    let mut file = ConfigFile::default();
    for (key, raw) in outer.0 {
        if is_bare || key == NAME {
            file.add(&key, scalar(&key, raw)?)?;
        } else if is_config(&key, raw) {
            for (key, raw) in from_str::<Entries<&RawValue>>(raw.get())?.0 {
                file.add(&key, scalar(&key, raw)?)?;
            }
        } else if key == STATE {
            file.initial_state =
                scalar(&key, raw)?.map(|state| InitialState::parse(STATE, &state)).transpose()?;
        // A worker's own answer also has the tasks and the type.
        } else if !["tasks", "type"].contains(&key.as_str()) {
            file.ignored.push(key);
        }
    }
    Ok(file)
}

/// Numbers stay as they are written, so `1.10` is not `1.1`.
fn scalar(key: &str, raw: &RawValue) -> Result<Option<String>> {
    match raw.get() {
        "null" => Ok(None),
        text if text.starts_with('"') => from_str(text),
        text if text.starts_with(['{', '[']) => Err(super::not_text(key)),
        text => Ok(Some(text.to_owned())),
    }
}

fn from_str<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Problem::invalid(syntax::json_error(&error, text)))
}
