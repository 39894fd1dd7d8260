//! A scripted Connect worker, for faults and sizes that a real one cannot be made to show.
//! Left alone, it answers as a real 4.3 worker does, except that changes take effect at once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

pub const TRACE: &str = "org.apache.kafka.connect.errors.ConnectException: outer\n\
    \tat a.B.c(B.java:1)\nCaused by: java.io.IOException: odd weather\n\t... 3 more\n";

/// Each connector's entry in the expanded list.
pub type Connectors = BTreeMap<String, Value>;
type Hook = Box<dyn FnMut(&str, &mut Connectors) -> Option<Reply> + Send>;

pub enum Reply {
    Json(u16, Value),
    Raw(u16, &'static str, String),
    Redirect(&'static str),
    Never,
}

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self::Raw(status, "text/plain", String::new())
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Json(status, json!({ "error_code": status, "message": message }))
    }
}

#[derive(Default)]
pub struct Script {
    pub connectors: Connectors,
    /// Every request so far, as `METHOD /path?query`.
    pub requests: Vec<String>,
    /// Those of the latest request.
    pub headers: HeaderMap,
    /// If set, requests without this `Authorization` header get 401.
    pub authorization: Option<&'static str>,
    /// The path that the API is under.
    pub prefix: &'static str,
    hook: Option<Hook>,
}

pub struct Worker {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

/// A sink in the given states, written as `RUNNING: RUNNING FAILED`.
pub fn connector(states: &str) -> Value {
    let (own, tasks) = states.split_once(':').unwrap_or((states, ""));
    let part = |id: Option<usize>, state: &str| json!({ "id": id, "state": state, "worker_id": "w1:8083", "trace": (state == "FAILED").then_some(TRACE) });
    let tasks: Vec<Value> =
        tasks.split_whitespace().enumerate().map(|(id, state)| part(Some(id), state)).collect();
    let ids: Value = (0..tasks.len()).map(|task| json!({ "task": task })).collect();
    json!({
        "status": { "connector": part(None, own), "tasks": tasks, "type": "sink" },
        "info": { "config": { "connector.class": "a.JdbcSinkConnector", "topics": "t" }, "tasks": ids, "type": "sink" },
    })
}

pub fn set_states(connectors: &mut Connectors, name: &str, states: &str) {
    let entry = connectors.entry(name.to_owned()).or_insert_with(|| connector(states));
    entry["status"] = connector(states)["status"].take();
}

impl Worker {
    pub async fn start(connectors: &[(&str, &str)]) -> Result<Self> {
        let connectors =
            connectors.iter().map(|(name, states)| (name.to_string(), connector(states))).collect();
        let script = Arc::new(Mutex::new(Script { connectors, ..Script::default() }));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        tokio::spawn(
            axum::serve(listener, Router::new().fallback(serve).with_state(Arc::clone(&script)))
                .into_future(),
        );
        Ok(Self { url, script })
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The hook sees each request first. When it returns nothing, the worker answers as usual.
    pub fn intercept(
        &self,
        hook: impl FnMut(&str, &mut Connectors) -> Option<Reply> + Send + 'static,
    ) {
        self.script().hook = Some(Box::new(hook));
    }

    /// The next PUT takes effect, and then a proxy answers everything with 502.
    pub fn go_down_after_a_put(&self) {
        let mut is_down = false;
        self.intercept(move |request, _| {
            let reply = is_down.then(|| Reply::empty(502));
            is_down |= request.starts_with("PUT");
            reply
        });
    }

    pub fn behave(&self) {
        self.script().hook = None;
    }

    pub fn set(&self, name: &str, states: &str) {
        set_states(&mut self.script().connectors, name, states);
    }

    pub fn writes(&self) -> Vec<String> {
        self.script()
            .requests
            .iter()
            .filter(|request| !request.starts_with("GET "))
            .cloned()
            .collect()
    }

    pub async fn await_write(&self) -> Result<()> {
        penstock_lab::until("a write", async || Ok(self.writes().pop().map(drop))).await
    }
}

async fn serve(
    State(script): State<Arc<Mutex<Script>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    let reply =
        script.lock().unwrap_or_else(PoisonError::into_inner).answer(&method, &uri, &headers);
    let (status, kind, body) = match reply {
        Reply::Json(status, body) => (status, "application/json", body.to_string()),
        Reply::Raw(status, kind, body) => (status, kind, body),
        Reply::Redirect(to) => return axum::response::Redirect::to(to).into_response(),
        Reply::Never => std::future::pending().await,
    };
    (StatusCode::from_u16(status).expect("a valid status"), [(header::CONTENT_TYPE, kind)], body)
        .into_response()
}

impl Script {
    fn answer(&mut self, method: &Method, uri: &Uri, headers: &HeaderMap) -> Reply {
        let request = format!("{method} {uri}");
        self.requests.push(request.clone());
        self.headers = headers.clone();
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        if self.authorization.is_some_and(|needed| given != Some(needed)) {
            return Reply::Raw(401, "text/plain", "User cannot access the resource.".into());
        }
        if let Some(reply) =
            self.hook.as_mut().and_then(|hook| hook(&request, &mut self.connectors))
        {
            return reply;
        }
        let path = uri.path().strip_prefix(self.prefix).unwrap_or("/elsewhere");
        let segments: Vec<_> = path
            .split('/')
            .skip(1)
            .map(|part| percent_decode_str(part).decode_utf8_lossy())
            .collect();
        match segments.iter().map(AsRef::as_ref).collect::<Vec<&str>>()[..] {
            [""] => Reply::Json(200, json!({ "version": "4.3.1", "kafka_cluster_id": "scripted" })),
            ["connectors"] => Reply::Json(200, json!(self.connectors)),
            ["connectors", name, ref rest @ ..] => match self.connectors.get_mut(name) {
                Some(connector) => {
                    about(connector, method.as_str(), rest, uri.query().unwrap_or_default())
                }
                None => Reply::error(404, &format!("Connector {name} not found")),
            },
            _ => Reply::error(404, "HTTP 404 Not Found"),
        }
    }
}

fn about(connector: &mut Value, method: &str, route: &[&str], query: &str) -> Reply {
    let status = &mut connector["status"];
    match (method, route) {
        ("GET", []) => Reply::Json(200, connector["info"].clone()),
        ("GET", ["status"]) if status.is_null() => {
            Reply::error(404, "No status found for connector")
        }
        ("GET", ["status"]) => Reply::Json(200, status.clone()),
        ("GET", ["offsets"]) => Reply::Json(200, json!({ "offsets": [] })),
        ("PUT", [action @ ("pause" | "resume")]) => {
            move_parts(status, if *action == "pause" { "PAUSED" } else { "RUNNING" }, |part| {
                part["state"] != "FAILED"
            });
            Reply::empty(202)
        }
        ("PUT", ["stop"]) => {
            status["tasks"] = json!([]);
            move_parts(status, "STOPPED", |_| true);
            Reply::empty(204)
        }
        ("POST", ["restart"]) if query.contains("includeTasks=true") => {
            move_parts(status, "RUNNING", |part| part["state"] == "FAILED");
            Reply::Json(202, status.clone())
        }
        ("POST", ["restart"]) => Reply::empty(204),
        ("POST", ["tasks", task, "restart"]) => {
            move_parts(status, "RUNNING", |part| part["id"].as_u64() == task.parse().ok());
            Reply::empty(204)
        }
        _ => Reply::error(404, "HTTP 404 Not Found"),
    }
}

fn move_parts(status: &mut Value, state: &str, chosen: impl Fn(&Value) -> bool) {
    let change = |part: &mut Value| {
        if chosen(part) {
            (part["state"], part["trace"]) = (json!(state), Value::Null);
        }
    };
    change(&mut status["connector"]);
    status["tasks"].as_array_mut().into_iter().flatten().for_each(change);
}
