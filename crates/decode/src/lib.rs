//! Turns a record's bytes into JSON with the help of a schema registry, and searches records.
//!
//! The crate only reads the registry. It must never know where a record came from.

mod avro;
mod comparisons;
mod fields;
mod filter;
mod json;
mod protobuf;
mod registry;
mod search;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use penstock_model::connection::{Endpoint, Unlocked};
use penstock_model::record::{Decode, Decoded, SchemaFormat, Undecodable, frame};
use penstock_model::{Code, Result, locked};
use tokio::runtime::Handle;

use crate::registry::{Registry, Source};
pub use crate::search::{Search, Tally};

/// A schema never changes, but one that is missing may be registered, and a registry may come back.
const FAILURE_LASTS: Duration = Duration::from_secs(15);
/// Bytes that only look framed can name any number of ids.
const MOST_SCHEMAS: usize = 4096;

/// Cheap to clone; all clones share one cache. It blocks while it fetches a schema, so it is for
/// threads that may block.
#[derive(Clone)]
pub struct Decoder(Option<Arc<Schemas>>);

struct Schemas {
    address: String,
    registry: Result<Registry>,
    runtime: Handle,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    by_id: HashMap<u32, (Result<Arc<Schema>, Undecodable>, Instant)>,
    /// While the registry is down, no record waits for it again.
    outage: Option<(Undecodable, Instant)>,
}

enum Schema {
    Avro(avro::Schema),
    Protobuf(protobuf::Schema),
    Json,
}

impl Decoder {
    pub const NONE: Self = Self(None);

    /// Must be called inside the runtime. A registry that cannot be used becomes the reason why
    /// framed records are not decoded, and leaves all others readable.
    pub fn new(registry: Result<(Endpoint, Unlocked)>) -> Self {
        let address =
            registry.as_ref().map(|(endpoint, _)| endpoint.urls.join(", ")).unwrap_or_default();
        let registry = registry.and_then(|(endpoint, secrets)| Registry::new(&endpoint, &secrets));
        Self(Some(Arc::new(Schemas {
            address,
            registry,
            runtime: Handle::current(),
            cache: Mutex::default(),
        })))
    }

    pub fn has_registry(&self) -> bool {
        self.0.is_some()
    }

    /// Whether its settings could be used.
    pub fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(|schemas| schemas.registry().map(drop))
    }

    pub fn address(&self) -> String {
        self.0.as_ref().map(|schemas| schemas.address.clone()).unwrap_or_default()
    }

    /// How many subjects the registry has, which shows that it is one.
    pub async fn subjects(&self) -> Result<usize> {
        match &self.0 {
            Some(schemas) => schemas.registry()?.subjects().await,
            None => Ok(0),
        }
    }
}

impl Decode for Decoder {
    fn decode(&self, bytes: &[u8]) -> Option<Result<Decoded, Undecodable>> {
        // No registry gives out id 0, and every small 64-bit number starts with five zero bytes.
        let (schema_id, body) = frame(bytes).filter(|(id, _)| *id != 0)?;
        let Some(schemas) = &self.0 else {
            return Some(Err(Undecodable::doubtful(format!(
                "it may be framed with schema {schema_id}, and this connection names no schema registry"
            ))));
        };
        let decode = || {
            let (format, json) = match &*schemas.get(schema_id)? {
                Schema::Avro(schema) => (SchemaFormat::Avro, schema.decode(body)),
                Schema::Protobuf(schema) => (SchemaFormat::Protobuf, schema.decode(body)),
                Schema::Json => (SchemaFormat::JsonSchema, json::decode(body)),
            };
            let misfit = |why: Undecodable| Undecodable {
                reason: format!("it does not fit {format} schema {schema_id}: {}", why.reason),
                ..why
            };
            Ok(Decoded { format, schema_id, json: json.map_err(misfit)? })
        };
        Some(decode())
    }
}

impl Schemas {
    fn registry(&self) -> Result<&Registry> {
        self.registry.as_ref().map_err(Clone::clone)
    }

    fn get(&self, id: u32) -> Result<Arc<Schema>, Undecodable> {
        let cache = || locked(&self.cache);
        let is_recent = |at: &Instant| at.elapsed() < FAILURE_LASTS;
        {
            let cache = cache();
            match (cache.by_id.get(&id), &cache.outage) {
                (Some((known, at)), _) if known.is_ok() || is_recent(at) => return known.clone(),
                (_, Some((why, at))) if is_recent(at) => return Err(why.clone()),
                _ => {}
            }
        }
        let schema = match self.runtime.block_on(async { self.registry()?.schema(id).await }) {
            Ok(Some(source)) => Schema::compile(&source).map(Arc::new).map_err(|why| {
                Undecodable::doubtful(format!("schema {id} could not be compiled: {why}"))
            }),
            Ok(None) => Err(Undecodable::schema_missing(id)),
            Err(problem) => {
                let message = problem.message.trim_end_matches('.');
                let why =
                    Undecodable::doubtful(format!("its schema could not be fetched: {message}"));
                if problem.code != Code::NotFound {
                    cache().outage = Some((why.clone(), Instant::now()));
                }
                Err(why)
            }
        };
        let mut cache = cache();
        if cache.by_id.len() >= MOST_SCHEMAS {
            cache.by_id.clear();
        }
        cache.by_id.insert(id, (schema.clone(), Instant::now()));
        schema
    }
}

impl Schema {
    fn compile(source: &Source) -> Result<Self, String> {
        match source.kind.as_str() {
            "AVRO" => avro::Schema::compile(source).map(Self::Avro),
            "PROTOBUF" => protobuf::Schema::compile(source).map(Self::Protobuf),
            // The payload is JSON already, so neither the schema nor its references are needed.
            "JSON" => Ok(Self::Json),
            other => Err(format!("its type, {other}, is not one that Penstock reads")),
        }
    }
}
