//! The lab's own Java, compiled into the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::jars::{self, cached, run};

/// A file's path under `java`, and its text.
type Source = (&'static str, &'static str);

macro_rules! source {
    ($path:literal) => {
        ($path, include_str!(concat!("../java/", $path)))
    };
}

pub const SINK_SERVICE: &str = "META-INF/services/org.apache.kafka.connect.sink.SinkConnector";
pub const CONVERTER_SERVICE: &str = "META-INF/services/org.apache.kafka.connect.storage.Converter";

const SINKS: &str = "lab.LabSinkConnector
lab.BufferingSinkConnector
lab.DatabaseSinkConnector
lab.OwnOffsetsSinkConnector
lab.RangeSinkConnector
com.clickhouse.kafka.connect.ClickHouseSinkConnector
com.snowflake.kafka.connector.SnowflakeSinkConnector
io.confluent.connect.jdbc.JdbcSinkConnector
io.confluent.connect.s3.S3SinkConnector
";
const CONVERTERS: &str = "io.confluent.connect.avro.AvroConverter
io.confluent.connect.json.JsonSchemaConverter
";

const FOR_SERVERS: &[Source] = &[
    source!("lab/BufferingSinkConnector.java"),
    source!("lab/DatabaseSinkConnector.java"),
    source!("lab/FramedConverter.java"),
    source!("lab/IamValidator.java"),
    source!("lab/LabSinkConnector.java"),
    source!("lab/OwnOffsetsSinkConnector.java"),
    source!("lab/RangeSinkConnector.java"),
    source!("lab/StandInConnector.java"),
    source!("lab/StandInTask.java"),
    source!("lab/StateFile.java"),
    source!("lab/Tether.java"),
    source!("named/AvroConverter.java"),
    source!("named/ClickHouseSinkConnector.java"),
    source!("named/JdbcSinkConnector.java"),
    source!("named/JsonSchemaConverter.java"),
    source!("named/S3SinkConnector.java"),
    source!("named/SnowflakeSinkConnector.java"),
    (SINK_SERVICE, SINKS),
    (CONVERTER_SERVICE, CONVERTERS),
];

/// What is on the class path of every server.
pub fn for_servers() -> Result<PathBuf> {
    compiled("classes", FOR_SERVERS, &jars::kafka()?)
}

pub fn iceberg_reader(iceberg_jars: &Path) -> Result<PathBuf> {
    compiled("iceberg-reader", &[source!("lab/IcebergRows.java")], iceberg_jars)
}

pub fn row_converter(class_path: &Path) -> Result<PathBuf> {
    compiled("row-converter", &[source!("lab/ConvertedRow.java")], class_path)
}

fn compiled(name: &str, sources: &[Source], jars: &Path) -> Result<PathBuf> {
    cached(name, (jars, sources), |folder| {
        for (path, text) in sources {
            write(&folder.join(path), text)?;
        }
        let java = sources.iter().map(|(path, _)| path).filter(|path| path.ends_with(".java"));
        run(Command::new("javac")
            .args(["-proc:none", "-d", ".", "-cp"])
            .arg(jars)
            .args(java)
            .current_dir(folder))
    })
}

/// Writes a file, and makes its folders.
pub fn write(path: &Path, text: &str) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    Ok(fs::write(path, text)?)
}
