//! A stand-in for a Liftbridge cluster of two brokers, and a client that acts on it, or on a real
//! one, as somebody other than Penstock would.

mod api;
pub mod sandbox;
mod server;
mod wire;
mod world;

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use http_body_util::BodyExt as _;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub use self::world::World;
use crate::jars::run;
use crate::{locked, until};

const TICK: Duration = Duration::from_millis(20);

type Shared = Arc<Mutex<World>>;

/// A stand-in stops when it is dropped.
pub struct Liftbridge {
    pub addresses: Vec<String>,
    /// A real cluster has none, and its world is not used.
    tasks: JoinSet<()>,
    world: Shared,
}

impl Liftbridge {
    /// The cluster whose brokers `PENSTOCK_LIFTBRIDGE` lists, or else a stand-in.
    pub async fn real_or_stand_in() -> Result<Self> {
        let Ok(listed) = std::env::var("PENSTOCK_LIFTBRIDGE") else {
            return Self::stand_in(None).await;
        };
        let addresses = listed.split(',').map(str::to_owned).collect();
        Ok(Self { addresses, tasks: JoinSet::new(), world: Shared::default() })
    }

    /// With the activity stream and cursors on. Given a folder, it makes certificates there, and
    /// demands one of each client.
    pub async fn stand_in(certificates: Option<&Path>) -> Result<Self> {
        let secure = |folder| {
            run(Command::new("sh")
                .args(["-c", include_str!("../../certificates.sh")])
                .current_dir(folder))?;
            server::tls(folder)
        };
        let tls = certificates.map(secure).transpose()?;
        let (world, mut tasks, mut addresses) = (Shared::default(), JoinSet::new(), Vec::new());
        for broker in 0..world::BROKERS.len() {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            locked(&world).advertised[broker] = listener.local_addr()?.port();
            addresses.push(listener.local_addr()?.to_string());
            tasks.spawn(server::serve(listener, broker, Arc::clone(&world), tls.clone()));
        }
        locked(&world).create("__activity", "liftbridge-default.activity", 1);
        locked(&world).create("__cursors", "liftbridge-default.cursors", 3);
        let ticking = Arc::clone(&world);
        tasks.spawn(async move {
            loop {
                tokio::time::sleep(TICK).await;
                locked(&ticking).pause_what_is_idle();
            }
        });
        Ok(Self { addresses, tasks, world })
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        locked(&self.world)
    }

    /// A real cluster is restarted by the shell command in `PENSTOCK_LIFTBRIDGE_RESTART`.
    pub async fn restart(&self) -> Result<()> {
        if self.tasks.is_empty() {
            let command = std::env::var("PENSTOCK_LIFTBRIDGE_RESTART")
                .context("PENSTOCK_LIFTBRIDGE_RESTART")?;
            run(Command::new("sh").args(["-c", &command]))?;
        }
        self.world().restart();
        until("the brokers", async || Ok(self.call("FetchMetadata", json!({})).await.ok()))
            .await
            .map(drop)
    }

    /// At each broker in turn, until one takes it. The fields are those of `liftbridge.proto`.
    pub async fn call(&self, method: &str, request: Value) -> Result<Value> {
        let mut last = Err(anyhow::Error::msg("there is no broker"));
        for address in &self.addresses {
            last = call_at(address, method, request.clone()).await;
            if last.is_ok() {
                break;
            }
        }
        last
    }

    /// It returns once each partition's leader is at work.
    pub async fn create(&self, name: &str, partitions: i32) -> Result<()> {
        self.call(
            "CreateStream",
            json!({ "name": name, "subject": name, "partitions": partitions }),
        )
        .await?;
        self.await_states(name, &"r".repeat(partitions as usize)).await
    }

    /// Returns its offset.
    pub async fn publish(&self, stream: &str, partition: i32, value: &str) -> Result<i64> {
        let (value, headers) = (STANDARD.encode(value), json!({ "from": STANDARD.encode("lab") }));
        let request = json!({ "stream": stream, "partition": partition, "value": value, "headers": headers, "expected": -1 });
        self.call("Publish", request).await?["ack"]["offset"].as_i64().context("no acknowledgement")
    }

    pub async fn pause(&self, stream: &str, partitions: &[i32], resume_all: bool) -> Result<()> {
        self.call(
            "PauseStream",
            json!({ "stream": stream, "partitions": partitions, "flag": resume_all }),
        )
        .await
        .map(drop)
    }

    /// The address of a broker that does not lead this running partition.
    pub async fn follower_of(&self, stream: &str, partition: i32) -> Result<&str> {
        for address in &self.addresses {
            let request = json!({ "stream": stream, "partition": partition });
            if call_at(address, "FetchPartitionMetadata", request).await.is_err() {
                return Ok(address);
            }
        }
        bail!("the cluster needs a second broker")
    }

    /// Waits for a letter for each partition: `r` if a broker leads it, and `p` if none does.
    pub async fn await_states(&self, stream: &str, states: &str) -> Result<()> {
        until(&format!("{stream} to be {states}"), async || {
            for (partition, letter) in states.chars().enumerate() {
                let request = json!({ "stream": stream, "partition": partition });
                if self.call("FetchPartitionMetadata", request).await.is_ok() != (letter == 'r') {
                    return Ok(None);
                }
            }
            Ok(Some(()))
        })
        .await
    }
}

async fn call_at(address: &str, method: &str, request: Value) -> Result<Value> {
    let (asked, answered) = wire::shapes(method)?;
    let client =
        reqwest::Client::builder().no_proxy().http2_prior_knowledge().tls_certs_only([]).build()?;
    let call = client.post(format!("http://{address}/proto.API/{method}"));
    // A publish is acknowledged only if it has a deadline.
    let call = call.header("content-type", "application/grpc").header("grpc-timeout", "10S");
    let reply = call.body(wire::frame(asked, request)?).send().await?;
    let (head, body) = hyper::Response::from(reply).into_parts();
    let body = body.collect().await?;
    let end = body.trailers().unwrap_or(&head.headers);
    ensure!(
        end.get("grpc-status").is_some_and(|code| code == "0"),
        "{:?}",
        end.get("grpc-message")
    );
    wire::unframe(answered, &body.to_bytes())
}
