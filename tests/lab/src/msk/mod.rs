//! A stand-in for Amazon MSK Connect, which cannot be installed. It keeps state, and moves through it
//! as AWS's guide describes. Calls for CloudWatch's metrics and STS are passed on to `moto`.

mod cloudwatch;
mod logs;
mod queries;
mod routes;
pub mod sandbox;
mod world;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use jiff::Timestamp;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub use self::cloudwatch::{Moto, Tasks};
pub use self::logs::LogGroup;
pub use self::queries::Query;
pub use self::world::{Call, Connector, Ending, Fault, Kind, World};
use crate::python;

pub const REGION: &str = "eu-west-1";
pub const LOG_GROUP: &str = "/msk-connect/shared";
/// The one SSO access token that it takes.
pub const SSO_TOKEN: &str = "sso-token-that-is-valid";

/// One AWS account. It stops when it is dropped.
pub struct Aws {
    pub url: String,
    shared: Arc<Shared>,
    _server: JoinSet<std::io::Result<()>>,
}

struct Shared {
    world: Mutex<World>,
    moto: cloudwatch::Account,
}

impl Aws {
    pub async fn start(
        moto: &Moto,
        connectors: impl IntoIterator<Item = Connector>,
    ) -> Result<Self> {
        static ACCOUNTS: AtomicU64 = AtomicU64::new(111_122_223_333);
        let moto = moto.account(ACCOUNTS.fetch_add(1, Ordering::Relaxed))?;
        let shared = Arc::new(Shared { world: Mutex::new(World::new(connectors)), moto });
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let mut server = JoinSet::new();
        server.spawn(axum::serve(listener, routes::router(Arc::clone(&shared))).into_future());
        Ok(Self { url, shared, _server: server })
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.shared.world()
    }

    /// Publishes a connector's task counts for this minute.
    pub async fn count(&self, connector: &str, tasks: Tasks) -> Result<()> {
        self.count_at(connector, tasks, &[Timestamp::now()]).await
    }

    pub async fn count_at(&self, connector: &str, tasks: Tasks, times: &[Timestamp]) -> Result<()> {
        self.shared.moto.count(connector, tasks, times).await
    }

    /// Has botocore call every operation, and check each reply against AWS's own model. It needs the
    /// connectors that `python/independent_client.py` names. This blocks.
    pub fn check_with_botocore(url: &str, folder: &Path) -> Result<()> {
        let script = include_str!("../../python/independent_client.py");
        crate::jars::run(python::command(script, folder)?.arg(url))
    }
}

impl Shared {
    /// With everything done that has fallen due.
    fn world(&self) -> MutexGuard<'_, World> {
        let mut world = self.world.lock().unwrap_or_else(PoisonError::into_inner);
        world.catch_up();
        world
    }
}
