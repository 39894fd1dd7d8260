//! The file in which a team shares its connections. It has no secrets, only where each is kept.
//!
//! It is a stored format: add fields with defaults, rename nothing.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Settings;
use crate::{Problem, Result, syntax};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Document<T> {
    #[serde(default = "first")]
    format: u32,
    connections: T,
}

fn first() -> u32 {
    1
}

pub fn write(connections: &[Settings]) -> Result<String> {
    let text = serde_json::to_string_pretty(&Document { format: FORMAT, connections });
    Ok(text.map_err(Problem::internal)? + "\n")
}

pub fn parse(text: &str) -> Result<Vec<Settings>> {
    let whole: Value =
        serde_json::from_str(text).map_err(|error| Problem::invalid(syntax::json_error(&error)))?;
    if !whole["connections"].is_array() {
        return Err(Problem::invalid("it is not a Penstock connections file"));
    }
    let invalid = |error: serde_json::Error| {
        Problem::invalid(format!("a connection in it is not complete, or is mistyped ({error})"))
    };
    if whole["format"].as_u64() > Some(FORMAT.into()) {
        return Err(
            Problem::invalid("it was written by a newer Penstock").remedy("Upgrade Penstock.")
        );
    }
    let read = serde_json::from_str::<Document<Vec<Settings>>>(text).map_err(invalid)?;
    let written = serde_json::from_str::<Document<Vec<Value>>>(text).map_err(invalid)?;
    let mut all: Vec<Settings> = Vec::new();
    for (mut settings, written) in read.connections.into_iter().zip(written.connections) {
        let name = settings.name.clone();
        let about = |why: &str| format!("in “{name}”: {}", why.trim_end_matches('.'));
        // A misspelt `tls` would otherwise send the password in the clear.
        if let Some(field) = unread_field(&written, &json!(settings)) {
            return Err(Problem::invalid(about(&format!("there is no field “{field}”"))));
        }
        if let Some(slot) = settings.take_secrets().into_keys().next() {
            return Err(Problem::invalid(about(&format!(
                "{slot} is a secret, and must not be in a shared file"
            ))));
        }
        let settings = settings
            .tidied()
            .map_err(|problem| Problem { message: about(&problem.message), ..problem })?;
        if all.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&settings.name)) {
            return Err(Problem::invalid(format!("it has “{name}” twice")));
        }
        all.push(settings);
    }
    Ok(all)
}

fn unread_field<'a>(written: &'a Value, read: &Value) -> Option<&'a str> {
    written.as_object()?.iter().find_map(|(name, value)| match read.get(name) {
        Some(read) => unread_field(value, read),
        None => Some(name.as_str()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_field_is_refused() {
        let file = |tls: &str| {
            let system = json!({ "kind": "connect", "urls": ["http://c:8083"] });
            let kafka = json!({ "bootstrap": ["k:9093"], tls: {} });
            let one = json!({ "name": "prod", "environment": "production", "colour": "red", "read_only": false, "system": system, "kafka": kafka });
            parse(&json!({ "connections": [one] }).to_string())
        };
        assert!(file("tls").unwrap()[0].kafka.as_ref().unwrap().tls.is_some());
        assert_eq!(file("TLS").unwrap_err().message, "in “prod”: there is no field “TLS”");
    }
}
