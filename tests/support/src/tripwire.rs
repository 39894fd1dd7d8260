//! A proxy in front of a real worker that cuts its client off at each write, twice: once before the
//! worker has the request, and once after, before the client has the reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::TRANSFER_ENCODING;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use tokio::sync::mpsc;

pub struct Tripwire {
    pub url: String,
    /// Tells of each write that is being held, and whether the worker has it. The client is then killed.
    pub tripped: mpsc::UnboundedReceiver<(String, bool)>,
}

struct Wire {
    worker: String,
    http: reqwest::Client,
    lets_through: AtomicBool,
    trip: mpsc::UnboundedSender<(String, bool)>,
}

impl Tripwire {
    pub async fn before(worker: &str) -> Result<Self> {
        let (trip, tripped) = mpsc::unbounded_channel();
        let http = reqwest::Client::builder().no_proxy().build()?;
        let wire = Wire { worker: worker.into(), http, lets_through: false.into(), trip };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let routes = Router::new().fallback(relay).with_state(Arc::new(wire));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, tripped })
    }
}

async fn relay(
    State(wire): State<Arc<Wire>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, HeaderMap, Bytes), StatusCode> {
    let request = format!("{method} {}", uri.path());
    let is_write = method != Method::GET && !request.ends_with("/validate");
    let pass_on = async {
        let to_worker = wire.http.request(method, format!("{}{uri}", wire.worker));
        let reply = to_worker.headers(headers).body(body).send().await?;
        // A long reply comes in chunks, and goes on whole.
        let mut headers = reply.headers().clone();
        headers.remove(TRANSFER_ENCODING);
        reqwest::Result::Ok((reply.status(), headers, reply.bytes().await?))
    };
    if !is_write {
        return pass_on.await.map_err(|_| StatusCode::BAD_GATEWAY);
    }
    let arrives = wire.lets_through.fetch_not(Ordering::Relaxed);
    if arrives {
        pass_on.await.map_err(|_| StatusCode::BAD_GATEWAY)?;
    }
    wire.trip.send((request, arrives)).ok();
    std::future::pending().await
}
