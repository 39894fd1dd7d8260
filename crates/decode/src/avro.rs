//! Avro as the JSON that a person expects: unions bare, fields in their order, decimals as numbers,
//! times as text, and bytes as base64.

use std::collections::BTreeMap;

use apache_avro::error::Details;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::{
    DecimalSchema, InnerDecimalSchema, NamesRef, ResolvedSchema, UuidSchema,
};
use apache_avro::types::Value;
use apache_avro::{BigDecimal, Schema as Avro, util};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use jiff::{SignedDuration, Timestamp};
use penstock_model::record::Undecodable;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::registry::Source;

/// A few bytes can claim a string or an array of any length.
const MOST_MEMORY: usize = 128 << 20;
/// The reader recurses, with large frames.
const DEEPEST: usize = 48;

pub struct Schema {
    root: Avro,
    references: Vec<Avro>,
}

impl Schema {
    pub fn compile(source: &Source) -> Result<Self, String> {
        util::max_allocation_bytes(MOST_MEMORY);
        util::max_decode_recursion_depth(DEEPEST);
        let references = source.references.iter().map(|(_, text)| text);
        let (root, references) = Avro::parse_str_with_list(&source.text, references)
            .map_err(|error| error.to_string())?;
        Ok(Self { root, references })
    }

    pub fn decode(&self, body: &[u8]) -> Result<String, Undecodable> {
        // Serializers write a root of type `bytes` with no length in front, whatever its logical type.
        if is_bytes(&self.root) {
            return self.read(&with_length(body));
        }
        self.read(body)
    }

    fn read(&self, mut body: &[u8]) -> Result<String, Undecodable> {
        let schemata = self.references.iter().chain([&self.root]).collect();
        let resolved =
            ResolvedSchema::new_with_schemata(schemata).map_err(Undecodable::doubtful)?;
        let names = resolved.get_names().clone();
        let reader =
            GenericDatumReader::builder(&self.root).resolved_writer_schemata(resolved).build();
        let value = reader
            .and_then(|reader| reader.read_value(&mut body))
            .map_err(|error| explain(error.details()))?;
        serde_json::to_string(&Shown { value: &value, schema: &self.root, names: &names })
            .map_err(Undecodable::doubtful)
    }
}

fn is_bytes(schema: &Avro) -> bool {
    matches!(
        schema,
        Avro::Bytes
            | Avro::BigDecimal
            | Avro::Uuid(UuidSchema::Bytes)
            | Avro::Decimal(DecimalSchema { inner: InnerDecimalSchema::Bytes, .. })
    )
}

/// Avro writes a length doubled, in groups of seven bits, the lowest first.
fn with_length(body: &[u8]) -> Vec<u8> {
    const MORE: u8 = 0x80;
    let mut bytes = Vec::new();
    let mut rest = body.len() * 2;
    while rest >= usize::from(MORE) {
        bytes.push(rest as u8 | MORE);
        rest >>= 7;
    }
    bytes.push(rest as u8);
    bytes.extend(body);
    bytes
}

/// Java's reader lets much pass that this one does not, such as text that is not UTF-8.
fn explain(error: &Details) -> Undecodable {
    match error {
        Details::ReadBoolean(_)
        | Details::ReadBytes(_)
        | Details::ReadDouble(_)
        | Details::ReadFixed(..)
        | Details::ReadFloat(_)
        | Details::ReadString(_)
        | Details::ReadVariableIntegerBytes(_) => Undecodable::certain("it ends too soon"),
        Details::GetUnionVariant { index, .. } => {
            Undecodable::certain(format!("a union has no branch {index}"))
        }
        Details::GetEnumValue { index, .. } => {
            Undecodable::certain(format!("an enum has no symbol {index}"))
        }
        Details::ConvertI64ToUsize(..) | Details::ConvertI32ToUsize(..) => {
            Undecodable::certain("a length or an index is negative")
        }
        other => Undecodable::doubtful(other),
    }
}

/// A value with its schema, which alone knows a decimal's scale.
#[derive(Clone, Copy)]
struct Shown<'a> {
    value: &'a Value,
    schema: &'a Avro,
    names: &'a NamesRef<'a>,
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let schema = match self.schema {
            Avro::Ref { name } => self.names.get(name).copied().unwrap_or(self.schema),
            schema => schema,
        };
        let inner = |value, schema| Shown { value, schema, names: self.names };
        match (self.value, schema) {
            (Value::Record(values), Avro::Record(record)) => {
                let fields = values.iter().zip(&record.fields);
                out.collect_map(
                    fields.map(|((name, value), field)| (name, inner(value, &field.schema))),
                )
            }
            (Value::Array(values), Avro::Array(array)) => {
                out.collect_seq(values.iter().map(|value| inner(value, &array.items)))
            }
            (Value::Map(values), Avro::Map(map)) => {
                let sorted: BTreeMap<_, _> = values.iter().collect();
                out.collect_map(
                    sorted.into_iter().map(|(key, value)| (key, inner(value, &map.types))),
                )
            }
            (Value::Union(index, value), Avro::Union(union)) => {
                inner(value, union.variants().get(*index as usize).unwrap_or(schema)).serialize(out)
            }
            (Value::Decimal(unscaled), Avro::Decimal(decimal)) => {
                number(&BigDecimal::new(unscaled.clone().into(), decimal.scale as i64), out)
            }
            (value, _) => plain(value, out),
        }
    }
}

fn plain<S: Serializer>(value: &Value, out: S) -> Result<S::Ok, S::Error> {
    let since_1970 = |duration, format: &str, raw: i64, out: S| match Timestamp::UNIX_EPOCH
        .checked_add::<SignedDuration>(
        duration,
    ) {
        Ok(at) => out.collect_str(&at.strftime(format)),
        Err(_) => out.serialize_i64(raw),
    };
    const INSTANT: &str = "%Y-%m-%dT%H:%M:%S%.fZ";
    const LOCAL: &str = "%Y-%m-%dT%H:%M:%S%.f";
    const CLOCK: &str = "%H:%M:%S%.f";
    let (millis, micros, nanos) =
        (SignedDuration::from_millis, SignedDuration::from_micros, SignedDuration::from_nanos);
    match *value {
        Value::Bytes(ref bytes) | Value::Fixed(_, ref bytes) => {
            out.serialize_str(&STANDARD.encode(bytes))
        }
        Value::BigDecimal(ref decimal) => number(decimal, out),
        Value::Float(float) if float.is_finite() => out.serialize_f32(float),
        Value::Float(float) => out.collect_str(&float),
        Value::Double(double) if !double.is_finite() => out.collect_str(&double),
        Value::Date(days) => since_1970(
            SignedDuration::from_hours(i64::from(days) * 24),
            "%Y-%m-%d",
            days.into(),
            out,
        ),
        Value::TimeMillis(n) => since_1970(millis(n.into()), CLOCK, n.into(), out),
        Value::TimeMicros(n) => since_1970(micros(n), CLOCK, n, out),
        Value::TimestampMillis(n) => since_1970(millis(n), INSTANT, n, out),
        Value::TimestampMicros(n) => since_1970(micros(n), INSTANT, n, out),
        Value::TimestampNanos(n) => since_1970(nanos(n), INSTANT, n, out),
        Value::LocalTimestampMillis(n) => since_1970(millis(n), LOCAL, n, out),
        Value::LocalTimestampMicros(n) => since_1970(micros(n), LOCAL, n, out),
        Value::LocalTimestampNanos(n) => since_1970(nanos(n), LOCAL, n, out),
        _ => serde_json::Value::try_from(value.clone())
            .map_err(serde::ser::Error::custom)?
            .serialize(out),
    }
}

/// Every digit is kept.
fn number<S: Serializer>(decimal: &BigDecimal, out: S) -> Result<S::Ok, S::Error> {
    RawValue::from_string(decimal.to_string()).map_err(serde::ser::Error::custom)?.serialize(out)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ORDER: &str = r#"{"type":"record","name":"Order","namespace":"shop","fields":[
        {"name":"total","type":"Money"},
        {"name":"id","type":"long"},
        {"name":"day","type":{"type":"int","logicalType":"date"}},
        {"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
        {"name":"next","type":["null","Order"]}]}"#;
    const MONEY: &str = r#"{"type":"record","name":"Money","namespace":"shop","fields":[
        {"name":"amount","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}}]}"#;
    const ID: [u8; 8] = [0x82, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x20];

    fn order() -> Schema {
        let references = vec![("shop.Money".into(), MONEY.into())];
        Schema::compile(&Source { kind: "AVRO".into(), text: ORDER.into(), references }).unwrap()
    }

    #[test]
    fn logical_types_and_large_numbers_read_as_people_write_them() {
        let body = [&[4, 0x04, 0xe2][..], &ID, &[2, 0xb8, 0x17, 0]].concat();
        assert_eq!(
            order().decode(&body).unwrap(),
            r#"{"total":{"amount":12.50},"id":9007199254740993,"day":"1970-01-02","at":"1970-01-01T00:00:01.5Z","next":null}"#
        );
        assert_eq!(order().decode(&body[..6]), Err(Undecodable::certain("it ends too soon")));
    }

    fn decode_alone(schema: &str, body: &[u8]) -> Result<String, Undecodable> {
        let source = Source { kind: "AVRO".into(), text: schema.into(), references: Vec::new() };
        Schema::compile(&source).unwrap().decode(body)
    }

    #[test]
    fn a_root_of_bytes_has_no_length_in_front() {
        for length in [0, 1, 63, 64, 10_000] {
            let body = vec![0xff; length];
            let shown = format!("\"{}\"", STANDARD.encode(&body));
            assert_eq!(decode_alone(r#""bytes""#, &body).unwrap(), shown);
        }
    }

    #[test]
    fn a_root_that_is_a_decimal_has_no_length_in_front() {
        let of_bytes = r#"{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}"#;
        assert_eq!(decode_alone(of_bytes, &[0x04, 0xe2]).unwrap(), "12.50");
        assert_eq!(decode_alone(of_bytes, &[0xff]).unwrap(), "-0.01");
        let of_fixed = r#"{"type":"fixed","name":"Price","size":2,"logicalType":"decimal","precision":4,"scale":2}"#;
        assert_eq!(decode_alone(of_fixed, &[0x04, 0xe2]).unwrap(), "12.50");
    }

    #[test]
    fn a_record_that_nests_without_end_is_refused_without_blame() {
        let body = [2, 1, 0, 0, 0, 2].repeat(100_000);
        assert!(!order().decode(&body).unwrap_err().is_certain);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_bytes_give_json_or_a_reason(rest in prop::collection::vec(any::<u8>(), 0..24)) {
            match order().decode(&[&[2, 1], &rest[..]].concat()) {
                Ok(json) => prop_assert!(serde_json::from_str::<serde_json::Value>(&json).is_ok(), "{json}"),
                Err(why) => prop_assert!(!why.reason.is_empty()),
            }
        }
    }
}
