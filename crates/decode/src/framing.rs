//! Where a record says which schema it was written with.

use penstock_model::record::{Encoded, Field, IdKind, frame};

use crate::json;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Id {
    /// Confluent's frame: a zero byte and four more.
    Short(u32),
    /// Apicurio's frame: a zero byte and eight more.
    Long(u32),
    /// Only a header says which of Apicurio's two kinds of id it is.
    InHeader(IdKind, u32),
}

/// Whose serializer wrote a body. They differ in what comes first in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Confluent,
    Apicurio,
    Either,
}

#[derive(Debug, Clone, Copy)]
pub struct Body<'a> {
    pub bytes: &'a [u8],
    pub writer: Writer,
    /// The Protobuf message that a header names.
    pub message_name: Option<&'a [u8]>,
}

impl Id {
    pub fn number(self) -> u32 {
        let (Self::Short(number) | Self::Long(number) | Self::InHeader(_, number)) = self;
        number
    }
}

/// Apicurio's default.
pub fn in_headers(encoded: Encoded<'_>) -> Option<(Id, Body<'_>)> {
    let (kind, number) = encoded.id_in_header()?;
    let (encoding, message) = match encoded.field {
        Field::Key => ("apicurio.key.encoding", "apicurio.protobuf.type.key"),
        Field::Value => ("apicurio.value.encoding", "apicurio.protobuf.type"),
    };
    // JSON is readable as it is. It may also have replaced a body whose headers were passed on.
    if encoded.header(encoding) == Some(b"JSON") || json::is_document(encoded.bytes) {
        return None;
    }
    let body = Body {
        bytes: encoded.bytes,
        writer: Writer::Apicurio,
        message_name: encoded.header(message),
    };
    Some((Id::InHeader(kind, number.try_into().ok()?), body))
}

/// No registry gives out id 0, so five zero bytes begin Apicurio's frame, or a small 64-bit number.
pub fn in_front(bytes: &[u8], is_apicurio: bool) -> Option<(Id, Body<'_>)> {
    let (id, bytes, writer) = match frame(bytes)? {
        (0, rest) if is_apicurio => {
            let (number, rest) = rest.split_first_chunk()?;
            (Id::Long(u32::from_be_bytes(*number)), rest, Writer::Apicurio)
        }
        (number, rest) if is_apicurio => (Id::Short(number), rest, Writer::Either),
        (number, rest) => (Id::Short(number), rest, Writer::Confluent),
    };
    (id.number() != 0).then_some((id, Body { bytes, writer, message_name: None }))
}
