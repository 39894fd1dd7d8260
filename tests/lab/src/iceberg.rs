//! Tables for the real Iceberg sink, in a catalog that is only a folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::servers::java;
use crate::{Lab, classes, jars, plugins};

const NAMESPACE: &str = "lab";

pub struct Iceberg<'a> {
    lab: &'a Lab,
}

impl<'a> Iceberg<'a> {
    /// The clusters on one broker share their tables.
    pub fn on(lab: &'a Lab) -> Self {
        Self { lab }
    }

    /// A sink from the topic `name` to the table of that name, with Iceberg's default intervals.
    /// This creates its control topic, `NAME-control`.
    ///
    /// The sink makes the table from the first record, where a whole number gives a `long` column.
    pub async fn sink_config(&self, name: &str, control_partitions: i32) -> Result<Value> {
        let control_topic = format!("{name}-control");
        self.lab.create_topic(&control_topic, control_partitions, &[]).await?;
        Ok(json!({
            "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
            "topics": name,
            "tasks.max": "1",
            "key.converter": "org.apache.kafka.connect.storage.StringConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter.schemas.enable": "false",
            "iceberg.catalog.type": "hadoop",
            "iceberg.catalog.warehouse": format!("file://{}", self.warehouse().display()),
            "iceberg.tables": format!("{NAMESPACE}.{name}"),
            "iceberg.tables.auto-create-enabled": "true",
            "iceberg.control.topic": control_topic,
            "iceberg.kafka.bootstrap.servers": self.lab.bootstrap,
        }))
    }

    /// The rows of the table's current snapshot, or none if there is no table yet. A data file that
    /// no snapshot lists does not count.
    pub async fn rows(&self, name: &str) -> Result<Vec<Value>> {
        let table = self.warehouse().join(NAMESPACE).join(name);
        let metadata = |version: u32| table.join(format!("metadata/v{version}.metadata.json"));
        let Some(version) = (1..).take_while(|version| metadata(*version).exists()).last() else {
            return Ok(Vec::new());
        };
        // Reading starts a JVM, and tests ask again and again, so each version is read only once.
        let rows = self.lab.folder.join(format!("{name}.v{version}.rows.json"));
        if !rows.exists() {
            let metadata = metadata(version);
            let folder = self.lab.folder.clone();
            let read = tokio::task::spawn_blocking(move || read_snapshot(&metadata, &folder));
            read.await??.persist(&rows)?;
        }
        Ok(serde_json::from_slice(&fs::read(rows)?)?)
    }

    fn warehouse(&self) -> PathBuf {
        self.lab.folder.join("warehouse")
    }
}

fn read_snapshot(metadata: &Path, folder: &Path) -> Result<NamedTempFile> {
    let iceberg = plugins::iceberg_sink()?.join("lib/*");
    let reader = classes::iceberg_reader(&iceberg)?;
    // The plugin leaves its logging to the worker's jars.
    let class_path = std::env::join_paths([reader, iceberg, jars::kafka()?])?;
    let rows = NamedTempFile::new_in(folder)?;
    jars::run(java(&class_path, folder).arg("lab.IcebergRows").arg(metadata).arg(rows.path()))?;
    Ok(rows)
}
