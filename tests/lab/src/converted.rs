//! Records that a real converter has written.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::servers::java;
use crate::{Message, classes, jars, plugins};

/// A change to a row of Debezium's types, as a source with this converter writes it to the topic.
/// Each setting is `NAME=VALUE`.
pub async fn converted_row(topic: &str, converter: &str, settings: &[String]) -> Result<Message> {
    let arguments = [&[topic.to_owned(), converter.to_owned()], settings].concat();
    tokio::task::spawn_blocking(move || convert(&arguments)).await?
}

fn convert(arguments: &[String]) -> Result<Message> {
    let [apicurio, debezium] =
        [plugins::apicurio_converter()?, plugins::debezium()?].map(|folder| folder.join("lib/*"));
    let jars = [jars::kafka()?, apicurio, debezium];
    let helper = classes::row_converter(Path::new(&std::env::join_paths(&jars)?))?;
    let class_path = std::env::join_paths(jars.iter().chain([&helper]))?;
    let folder = tempfile::tempdir()?;
    jars::run(java(&class_path, folder.path()).args(["lab.ConvertedRow", "row"]).args(arguments))?;

    let mut message = Message::default();
    for line in fs::read_to_string(folder.path().join("row"))?.lines() {
        let (name, bytes) = line.split_once(' ').context("a line has no name")?;
        let bytes = STANDARD.decode(bytes)?;
        match name {
            "key" => message.key = Some(bytes),
            "value" => message.value = Some(bytes),
            _ => message.headers.push((name.to_owned().leak(), bytes)),
        }
    }
    Ok(message)
}
