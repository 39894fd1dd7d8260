//! CloudWatch, its logs and STS, as `moto` has them.

use std::path::Path;

use anyhow::{Result, ensure};
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::response::{IntoResponse as _, Response};
use jiff::Timestamp;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{LOG_GROUP, REGION};
use crate::servers::{Server, await_answer, http_client};
use crate::{free_port, python};

const WORKER: &str = "Worker-0a1b2c3d";

pub struct Moto {
    url: String,
    _server: [Server; 1],
}

/// How many are running, paused and errored.
#[derive(Debug, Clone, Copy)]
pub struct Tasks(pub u32, pub u32, pub u32);

/// One account in `moto`, which shares nothing with the others.
pub(super) struct Account {
    url: String,
    number: u64,
    http: reqwest::Client,
}

impl Moto {
    pub async fn start(folder: &Path) -> Result<Self> {
        let port = free_port()?;
        let mut command = python::command(include_str!("../../python/moto_server.py"), folder)?;
        let mut server = [Server::run(command.arg(port.to_string()), folder, "moto")?];
        let url = format!("http://127.0.0.1:{port}");
        await_answer(&http_client()?, &format!("{url}/moto-api/data.json"), "{", &mut server)
            .await?;
        Ok(Self { url, _server: server })
    }

    pub(super) async fn account(&self, number: u64) -> Result<Account> {
        let account = Account { url: self.url.clone(), number, http: http_client()? };
        account.logs("CreateLogGroup", json!({})).await?;
        account.logs("CreateLogStream", json!({ "logStreamName": WORKER })).await?;
        Ok(account)
    }
}

impl Account {
    pub async fn count(
        &self,
        connector: &str,
        Tasks(running, paused, errored): Tasks,
    ) -> Result<()> {
        let metrics = [("Running", running), ("Paused", paused), ("Errored", errored)];
        let data = metrics.map(|(state, value)| {
            json!({
                "MetricName": format!("{state}TaskCount"),
                "Dimensions": [{ "Name": "ConnectorName", "Value": connector }],
                "Value": value,
            })
        });
        let body = json!({ "Namespace": "AWS/KafkaConnect", "MetricData": data });
        self.call("monitoring", "1.0", "GraniteServiceVersion20100801.PutMetricData", body).await
    }

    pub async fn log_failure(&self, connector: &str, task: u32, trace: &str) -> Result<()> {
        let now = Timestamp::now();
        let entry = |text: String| format!("[{}] {text}", now.strftime("%F %T,%3f"));
        let context = format!("[{connector}|task-{task}]");
        let heading = format!(
            "ERROR {context} WorkerSinkTask{{id={connector}-{task}}} Task threw an uncaught and \
             unrecoverable exception. Task is being killed and will not recover until manually \
             restarted (org.apache.kafka.connect.runtime.WorkerTask:233)"
        );
        let lines = [entry(format!("INFO {context} Committing offsets")), entry(heading)]
            .into_iter()
            .chain(trace.lines().map(str::to_owned))
            .chain([entry(format!("INFO {context} Revoke previously assigned partitions"))]);
        let event = |line| json!({ "timestamp": now.as_millisecond(), "message": format!("[{WORKER}] {line}") });
        let events: Value = lines.map(event).collect();
        self.logs("PutLogEvents", json!({ "logStreamName": WORKER, "logEvents": events })).await
    }

    pub async fn pass_on(
        &self,
        path: &str,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response> {
        headers.remove("host");
        let answer = self.post(path).headers(headers).body(body).send().await?;
        Ok((answer.status(), answer.headers().clone(), answer.bytes().await?).into_response())
    }

    async fn logs(&self, operation: &str, mut body: Value) -> Result<()> {
        body["logGroupName"] = json!(LOG_GROUP);
        self.call("logs", "1.1", &format!("Logs_20140328.{operation}"), body).await
    }

    /// `moto` checks no signature, and reads only the service and the region from it.
    async fn call(
        &self,
        service: &str,
        json_version: &str,
        target: &str,
        body: Value,
    ) -> Result<()> {
        let scope = format!("AKIALAB/20260101/{REGION}/{service}/aws4_request");
        let request = self
            .post("/")
            .header(
                "authorization",
                format!("AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"),
            )
            .header("content-type", format!("application/x-amz-json-{json_version}"))
            .header("x-amz-target", target);
        let answer = request.body(body.to_string()).send().await?;
        ensure!(answer.status().is_success(), "{target} failed: {}", answer.text().await?);
        Ok(())
    }

    fn post(&self, path: &str) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.url)).header("x-moto-account-id", self.number)
    }
}
