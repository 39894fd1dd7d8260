//! Protobuf as JSON, with the fields' own names, and with 64-bit numbers as numbers.

use penstock_model::record::Undecodable;
use prost_reflect::prost::encoding::decode_varint;
use prost_reflect::{DynamicMessage, FileDescriptor, MessageDescriptor, SerializeOptions};
use protox::Compiler;
use protox::file::{File, FileResolver, GoogleFileResolver};

use crate::registry::Source;

const ROOT: &str = "penstock-root.proto";
const AS_WRITTEN: SerializeOptions = SerializeOptions::new()
    .use_proto_field_name(true)
    .stringify_64_bit_integers(false)
    .skip_default_fields(false);

/// What Connect's converter imports for its logical types. Registries know these files, so a schema
/// does not list them among its references.
const BUILT_IN: [(&str, &str); 4] = [
    ("confluent/meta.proto", include_str!("../protos/meta.proto")),
    ("confluent/type/decimal.proto", include_str!("../protos/decimal.proto")),
    ("google/type/date.proto", include_str!("../protos/date.proto")),
    ("google/type/timeofday.proto", include_str!("../protos/timeofday.proto")),
];

pub struct Schema(FileDescriptor);

/// Imports are looked up here and nowhere else: a schema cannot name a file on this machine.
struct Files(Vec<(String, String)>);

impl FileResolver for Files {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let given = self.0.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        match given.chain(BUILT_IN).find(|(known, _)| *known == name) {
            Some((_, text)) => File::from_source(name, text),
            None => GoogleFileResolver::new().open_file(name),
        }
    }
}

impl Schema {
    pub fn compile(source: &Source) -> Result<Self, String> {
        let mut files = source.references.clone();
        files.push((ROOT.to_owned(), source.text.clone()));
        let mut compiler = Compiler::with_file_resolver(Files(files));
        compiler.open_file(ROOT).map_err(|error| error.to_string())?;
        compiler
            .descriptor_pool()
            .get_file_by_name(ROOT)
            .map(Self)
            .ok_or_else(|| "it is empty".to_owned())
    }

    pub fn decode(&self, mut body: &[u8]) -> Result<String, Undecodable> {
        let descriptor = self
            .message(&mut body)
            .ok_or_else(|| Undecodable::certain("it names a message that the schema lacks"))?;
        let message = DynamicMessage::decode(descriptor, body).map_err(|error| {
            // Java keeps a field of an unexpected type as an unknown one, and reads on.
            let said = error.to_string();
            let is_damage = [
                "buffer underflow",
                "invalid varint",
                "invalid wire type value",
                "invalid tag value",
            ];
            let reason = said.trim_start_matches("failed to decode Protobuf message: ").to_owned();
            Undecodable {
                is_certain: is_damage.iter().any(|sign| said.contains(sign)),
                ..Undecodable::doubtful(reason)
            }
        })?;
        let mut json = serde_json::Serializer::new(Vec::new());
        message.serialize_with_options(&mut json, &AS_WRITTEN).map_err(Undecodable::doubtful)?;
        String::from_utf8(json.into_inner()).map_err(Undecodable::doubtful)
    }

    /// The body starts with the path to its message: a count, then an index for each level of
    /// nesting, all zig-zag encoded. A count of 0 stands for the first message.
    fn message(&self, body: &mut &[u8]) -> Option<MessageDescriptor> {
        let mut next = || decode_varint(body).ok().filter(|n| n % 2 == 0).map(|n| (n / 2) as usize);
        let depth = next()?;
        let mut message = self.0.messages().nth(if depth == 0 { 0 } else { next()? })?;
        for _ in 1..depth {
            // Serializers do not count the entry types that a map field generates.
            let child =
                message.child_messages().filter(|child| !child.is_map_entry()).nth(next()?)?;
            message = child;
        }
        Some(message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compile(text: &str) -> Result<Schema, String> {
        Schema::compile(&Source {
            kind: "PROTOBUF".into(),
            text: text.into(),
            references: Vec::new(),
        })
    }

    #[test]
    fn the_path_in_the_frame_picks_a_nested_message() {
        let schema = compile(
            r#"syntax = "proto3"; import "confluent/meta.proto"; import "google/type/date.proto";
            message First { int32 first_id = 1 [(confluent.field_meta) = { params: [{ key: "a", value: "b" }] }]; }
            message Second { map<string, string> tags = 1; message Inner { google.type.Date day = 1; } }"#,
        )
        .unwrap();
        assert_eq!(schema.decode(&[0, 8, 7]).unwrap(), r#"{"first_id":7}"#);
        assert_eq!(
            schema.decode(&[4, 2, 0, 10, 2, 24, 9]).unwrap(),
            r#"{"day":{"year":0,"month":0,"day":9}}"#
        );
        assert!(
            schema.decode(&[2, 8]).unwrap_err().reason.contains("a message that the schema lacks")
        );
        assert!(schema.decode(&[0, 8]).unwrap_err().is_certain);
        assert!(!schema.decode(&[0, 10, 0]).unwrap_err().is_certain);
    }

    #[test]
    fn an_import_never_reaches_the_disk() {
        assert!(compile(r#"syntax = "proto3"; import "protos/date.proto";"#).is_err());
    }
}
