//! gRPC's frames and Liftbridge's messages, as JSON. It shares no code with the adapter.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use prost_reflect::prost::Message as _;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};
use serde_json::Value;

/// A gRPC status code, and its message.
pub type Status = (u8, String);

pub const INVALID_ARGUMENT: u8 = 3;
pub const NOT_FOUND: u8 = 5;
pub const FAILED_PRECONDITION: u8 = 9;
pub const INTERNAL: u8 = 13;

fn pool() -> Result<&'static DescriptorPool> {
    static POOL: LazyLock<Option<DescriptorPool>> = LazyLock::new(|| {
        let file =
            protox::file::File::from_source("api.proto", include_str!("../../liftbridge.proto"));
        let mut pool = DescriptorPool::new();
        pool.add_file_descriptor_proto(file.ok()?.into()).ok().map(|()| pool)
    });
    POOL.as_ref().context("liftbridge.proto is not valid")
}

/// Of a method's request and its reply.
pub fn shapes(method: &str) -> Result<(MessageDescriptor, MessageDescriptor)> {
    let mut all = pool()?.services().flat_map(|it| Vec::from_iter(it.methods()));
    let method = all.find(|it| it.name() == method).context("there is no such method")?;
    Ok((method.input(), method.output()))
}

pub fn activity(event: Value) -> Result<Vec<u8>> {
    let shape = pool()?.get_message_by_name("Activity").context("there is no such message")?;
    Ok(DynamicMessage::deserialize(shape, event)?.encode_to_vec())
}

pub fn frame(shape: MessageDescriptor, message: Value) -> Result<Vec<u8>> {
    let bytes = DynamicMessage::deserialize(shape, message)?.encode_to_vec();
    Ok([&[0], &u32::try_from(bytes.len())?.to_be_bytes()[..], &bytes].concat())
}

pub fn unframe(shape: MessageDescriptor, frame: &[u8]) -> Result<Value> {
    let message = DynamicMessage::decode(shape, frame.get(5..).context("there is no message")?)?;
    let options =
        SerializeOptions::new().stringify_64_bit_integers(false).skip_default_fields(false);
    Ok(message.serialize_with_options(serde_json::value::Serializer, &options)?)
}
