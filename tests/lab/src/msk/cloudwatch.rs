//! CloudWatch's metrics and STS, as `moto` has them.

use std::path::Path;

use anyhow::{Result, ensure};
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::response::{IntoResponse as _, Response};
use jiff::Timestamp;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::REGION;
use super::queries::{Query, with_failures};
use crate::servers::{Server, await_answer, http_client};
use crate::{free_port, python};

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

    pub(super) fn account(&self, number: u64) -> Result<Account> {
        Ok(Account { url: self.url.clone(), number, http: http_client()? })
    }
}

impl Account {
    pub async fn count(
        &self,
        connector: &str,
        Tasks(running, paused, errored): Tasks,
        times: &[Timestamp],
    ) -> Result<()> {
        let metrics = [("Running", running), ("Paused", paused), ("Errored", errored)];
        let points = |at: &Timestamp| {
            metrics.map(|(state, value)| {
                json!({
                    "MetricName": format!("{state}TaskCount"),
                    "Dimensions": [{ "Name": "ConnectorName", "Value": connector }],
                    "Timestamp": at.as_second(),
                    "Value": value,
                })
            })
        };
        let data: Value = times.iter().flat_map(points).collect();
        let body = json!({ "Namespace": "AWS/KafkaConnect", "MetricData": data });
        self.call("monitoring", "1.0", "GraniteServiceVersion20100801.PutMetricData", body).await
    }

    /// The queries in `failing` are answered with an error of their own.
    pub async fn pass_on(
        &self,
        path: &str,
        mut headers: HeaderMap,
        body: Bytes,
        failing: &[Query],
    ) -> Result<Response> {
        headers.remove("host");
        let answer = self.post(path).headers(headers).body(body).send().await?;
        let status = answer.status();
        let mut headers = answer.headers().clone();
        let mut body = answer.bytes().await?;
        if !failing.is_empty() {
            headers.remove("content-length");
            body = with_failures(&body, failing)?.into();
        }
        Ok((status, headers, body).into_response())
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
