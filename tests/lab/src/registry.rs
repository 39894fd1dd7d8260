//! A real schema registry: Apicurio, in memory, through its Confluent-compatible API.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::servers::{Server, await_answer, http_client};
use crate::{Message, converted_row, free_port, jars};

pub struct Registry {
    pub url: String,
    /// Its database times out when two schemas are registered at once.
    writing: Mutex<()>,
    _server: [Server; 1],
}

impl Registry {
    pub async fn start(folder: &Path) -> Result<Self> {
        let port = free_port()?;
        let listen = format!("-Dquarkus.http.port={port}");
        let main = [
            "-Dquarkus.http.host=127.0.0.1",
            &listen,
            "lab.Tether",
            "io.quarkus.runner.GeneratedMain",
        ];
        let mut server = [Server::start(&jars::registry_class_path()?, folder, "registry", &main)?];
        let url = format!("http://127.0.0.1:{port}/apis/ccompat/v6");
        await_answer(&http_client()?, &format!("{url}/subjects"), "[]", &mut server).await?;
        Ok(Self { url, writing: Mutex::default(), _server: server })
    }

    /// A row of Debezium's types from Apicurio's Avro converter, which registers its schemas here.
    /// The settings are those under `apicurio.registry.`, each as `NAME=VALUE`.
    pub async fn converted_row(&self, topic: &str, settings: &[&str]) -> Result<Message> {
        let _alone = self.writing.lock().await;
        let url = format!("url={}", self.url.replace("ccompat/v6", "registry/v2"));
        let all = [&url, "auto-register=true"].into_iter().chain(settings.iter().copied());
        let all: Vec<String> = all.map(|setting| format!("apicurio.registry.{setting}")).collect();
        converted_row(topic, "io.apicurio.registry.utils.converter.AvroConverter", &all).await
    }

    /// Registers a schema, and returns the five bytes that start a record written with it.
    pub async fn register(&self, subject: &str, schema: &Value) -> Result<Vec<u8>> {
        let _alone = self.writing.lock().await;
        let request = http_client()?.post(format!("{}/subjects/{subject}/versions", self.url));
        let reply: Value = request.json(schema).send().await?.json().await?;
        let id = reply["id"].as_u64().with_context(|| format!("{subject} was refused: {reply}"))?;
        Ok([&[0][..], &u32::try_from(id)?.to_be_bytes()].concat())
    }
}
