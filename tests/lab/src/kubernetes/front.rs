//! A proxy before the API server, for faults. It also answers for services, which the server cannot
//! reach without pods, once the server has allowed the call.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use futures_util::stream;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::Namespace;

/// Answers a path on a service that is named as `https:NAME:PORT`. With none, it has no endpoints.
pub type Service = Box<dyn Fn(&str, &str) -> Option<Value> + Send + Sync>;

pub struct Front {
    pub url: String,
    shared: Arc<Shared>,
    _server: JoinSet<std::io::Result<()>>,
}

struct Shared {
    upstream: String,
    http: reqwest::Client,
    service: Service,
    is_cut: watch::Sender<bool>,
    calls: Mutex<Vec<String>>,
    rival: Mutex<Option<BoxFuture<'static, Result<Value>>>>,
}

impl Front {
    pub async fn start(namespace: &Namespace, service: Service) -> Result<Self> {
        let (upstream, http) = (namespace.access.url.clone(), namespace.access.client()?);
        let (calls, rival) = Default::default();
        let shared = Arc::new(Shared {
            upstream,
            http,
            service,
            is_cut: watch::Sender::new(false),
            calls,
            rival,
        });
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (url, mut server) = (format!("http://{}", listener.local_addr()?), JoinSet::new());
        let router = axum::Router::new().fallback(relay).with_state(Arc::clone(&shared));
        server.spawn(axum::serve(listener, router).into_future());
        Ok(Self { url, shared, _server: server })
    }

    /// While it is cut, open watches break off and every call gets a 503.
    pub fn cut(&self, is_cut: bool) {
        self.shared.is_cut.send_replace(is_cut);
    }

    /// Has another write get in just ahead of the next patch.
    pub fn race(&self, rival: impl Future<Output = Result<Value>> + Send + 'static) {
        *self.shared.rival.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::pin(rival));
    }

    /// Each one so far, as its method and its path.
    pub fn calls(&self) -> Vec<String> {
        self.shared.calls.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

async fn relay(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> Response {
    shared.calls.lock().unwrap_or_else(PoisonError::into_inner).push(format!("{method} {uri}"));
    if *shared.is_cut.borrow() {
        return unavailable("the server is shutting down");
    }
    let rival = shared
        .rival
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take_if(|_| method == Method::PATCH);
    if let Some(rival) = rival
        && let Err(error) = rival.await
    {
        return unavailable(&format!("the rival write failed: {error}"));
    }
    headers.remove("host");
    let request = shared.http.request(method, format!("{}{uri}", shared.upstream));
    let Ok(reply) = request.headers(headers).body(body).send().await else {
        return unavailable("the server cannot be reached");
    };
    let (status, proxied) = (
        reply.status(),
        uri.path().split_once("/services/").and_then(|(_, rest)| rest.split_once("/proxy")),
    );
    if let Some((service, path)) = proxied.filter(|_| status == StatusCode::NOT_FOUND) {
        let no_endpoints =
            || unavailable(&format!("no endpoints available for service \"{service}\""));
        return (shared.service)(service, path)
            .map_or_else(no_endpoints, |answer| Json(answer).into_response());
    }
    let chunks =
        stream::try_unfold((reply, shared.is_cut.subscribe()), async |(mut reply, mut cuts)| {
            let chunk = tokio::select! {
                chunk = reply.chunk() => chunk?,
                _ = cuts.wait_for(|is_cut| *is_cut) => anyhow::bail!("cut"),
            };
            Ok(chunk.map(|chunk| (chunk, (reply, cuts))))
        });
    (status, Body::from_stream(chunks)).into_response()
}

fn unavailable(message: &str) -> Response {
    let status = json!({ "kind": "Status", "status": "Failure", "code": 503, "reason": "ServiceUnavailable", "message": message });
    (StatusCode::SERVICE_UNAVAILABLE, Json(status)).into_response()
}
