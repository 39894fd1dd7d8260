//! What a schema makes of a payload. Fetching schemas is somebody else's job.

use std::fmt;

use serde::Serialize;
use ts_rs::TS;

pub trait Decode {
    /// `None` for bytes that have no schema's frame.
    fn decode(&self, bytes: &[u8]) -> Option<Result<Decoded, Undecodable>>;
}

/// Leaves all bytes as they are.
pub struct Raw;

impl Decode for Raw {
    fn decode(&self, _: &[u8]) -> Option<Result<Decoded, Undecodable>> {
        None
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum SchemaFormat {
    Avro,
    Protobuf,
    JsonSchema,
}

impl fmt::Display for SchemaFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Avro => "Avro",
            Self::Protobuf => "Protobuf",
            Self::JsonSchema => "JSON",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Decoded {
    pub format: SchemaFormat,
    pub schema_id: u32,
    pub json: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undecodable {
    /// A clause about the payload, such as "it ends too soon".
    pub reason: String,
    /// Whether a Java deserializer with the same registry is sure to refuse it too.
    pub is_certain: bool,
    /// Whether the registry has no schema with its id. Another context of it may have.
    pub is_schema_missing: bool,
}

impl Undecodable {
    pub fn certain(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), is_certain: true, is_schema_missing: false }
    }

    pub fn doubtful(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), is_certain: false, is_schema_missing: false }
    }

    pub fn schema_missing(id: u32) -> Self {
        Self {
            is_schema_missing: true,
            ..Self::doubtful(format!("the registry has no schema {id}"))
        }
    }
}

/// A registry's serializers write a zero byte and the schema's id before the body.
pub fn frame(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (id, body) = bytes.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*id), body))
}
