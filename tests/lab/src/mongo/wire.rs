//! Sends commands to MongoDB as OP_MSG messages. Its package has no shell that could.

use std::io::{Read as _, Write as _};
use std::net::TcpStream;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::bson;
use crate::PATIENCE;

pub const DATABASE: &str = "lab";

const OP_MSG: i32 = 2013;
/// Five numbers of four bytes, and one byte for the kind of the only section.
const HEADER: usize = 21;

pub struct Connection(TcpStream);

impl Connection {
    pub fn open(address: &str) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self(stream))
    }

    pub fn run(&mut self, command: &str, subject: Value, mut options: Value) -> Result<Value> {
        options["$db"] = json!(DATABASE);
        let options = options.as_object().context("options are an object")?;
        // The server takes the first field for the command's name.
        let fields = [(command.to_owned(), &subject)]
            .into_iter()
            .chain(options.iter().map(|(name, value)| (name.clone(), value)));
        self.send(&bson::encode(fields))?;
        let reply = self.receive()?;
        ensure!(reply["ok"] == 1.0, "MongoDB refused {command}: {}", reply["errmsg"]);
        Ok(reply)
    }

    fn send(&mut self, document: &[u8]) -> Result<()> {
        let length = i32::try_from(HEADER + document.len())?;
        let request_id = 1;
        let response_to = 0;
        let flags = 0;
        let mut message =
            [length, request_id, response_to, OP_MSG, flags].map(i32::to_le_bytes).concat();
        let body_section = 0;
        message.push(body_section);
        message.extend(document);
        Ok(self.0.write_all(&message)?)
    }

    fn receive(&mut self) -> Result<Value> {
        let mut header = [0; HEADER];
        self.0.read_exact(&mut header)?;
        let length = u32::from_le_bytes(header[..4].try_into()?) as usize;
        let mut document = vec![0; length.saturating_sub(HEADER)];
        self.0.read_exact(&mut document)?;
        bson::decode(&document)
    }
}
