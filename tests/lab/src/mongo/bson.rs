//! The part of BSON that JSON can express.

use std::ffi::CStr;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

const DOUBLE: u8 = 0x01;
const STRING: u8 = 0x02;
const DOCUMENT: u8 = 0x03;
const ARRAY: u8 = 0x04;
const BOOLEAN: u8 = 0x08;
const DATE: u8 = 0x09;
const NULL: u8 = 0x0a;
const INT32: u8 = 0x10;
const INT64: u8 = 0x12;

/// A document with these fields, in this order.
pub fn encode<'a>(fields: impl Iterator<Item = (String, &'a Value)>) -> Vec<u8> {
    let mut body = Vec::new();
    for (name, value) in fields {
        let (kind, bytes) = encode_value(value);
        body.push(kind);
        body.extend(name.as_bytes());
        body.push(0);
        body.extend(bytes);
    }
    // A document's length counts itself and the closing zero.
    [&length(body.len() + 5)[..], &body, &[0]].concat()
}

fn encode_value(value: &Value) -> (u8, Vec<u8>) {
    match value {
        Value::Null => (NULL, Vec::new()),
        Value::Bool(flag) => (BOOLEAN, vec![u8::from(*flag)]),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => (INT64, whole.to_le_bytes().into()),
            None => (DOUBLE, number.as_f64().unwrap_or(f64::NAN).to_le_bytes().into()),
        },
        Value::String(text) => {
            (STRING, [&length(text.len() + 1)[..], text.as_bytes(), &[0]].concat())
        }
        Value::Array(items) => {
            let numbered = items.iter().enumerate().map(|(index, item)| (index.to_string(), item));
            (ARRAY, encode(numbered))
        }
        Value::Object(fields) => {
            (DOCUMENT, encode(fields.iter().map(|(name, value)| (name.clone(), value))))
        }
    }
}

fn length(bytes: usize) -> [u8; 4] {
    (bytes as u32).to_le_bytes()
}

pub fn decode(document: &[u8]) -> Result<Value> {
    Reader(document).value(DOCUMENT)
}

/// The bytes that are still to be read.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn value(&mut self, kind: u8) -> Result<Value> {
        Ok(match kind {
            DOUBLE => json!(f64::from_le_bytes(self.take()?)),
            STRING => {
                let length = u32::from_le_bytes(self.take()?) as usize;
                let bytes = self.0.split_off(..length).context("a string ends too soon")?;
                json!(str::from_utf8(bytes.strip_suffix(&[0]).unwrap_or(bytes))?)
            }
            DOCUMENT => Value::Object(self.fields()?.into_iter().collect()),
            ARRAY => self.fields()?.into_iter().map(|(_, item)| item).collect(),
            BOOLEAN => json!(self.take()? == [1]),
            NULL => Value::Null,
            INT32 => json!(i32::from_le_bytes(self.take()?)),
            INT64 | DATE => json!(i64::from_le_bytes(self.take()?)),
            other => bail!("the lab does not read BSON's type {other:#04x}"),
        })
    }

    fn fields(&mut self) -> Result<Vec<(String, Value)>> {
        let _length: [u8; 4] = self.take()?;
        let mut fields = Vec::new();
        loop {
            let [kind] = self.take()?;
            if kind == 0 {
                return Ok(fields);
            }
            let name = CStr::from_bytes_until_nul(self.0)?.to_str()?;
            self.0 = &self.0[name.len() + 1..];
            fields.push((name.to_owned(), self.value(kind)?));
        }
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk().context("a document ends too soon")?;
        self.0 = rest;
        Ok(*taken)
    }
}
