//! Liftbridge, through the command line. All but `faults` also run with `PENSTOCK_LIFTBRIDGE`.

mod faults;
mod pausing;
mod reading;

use anyhow::Result;
use penstock_lab::liftbridge::Liftbridge;
use serde_json::Value;

use penstock_support::cli::Cli;
use penstock_support::each;

/// A cluster, a stream on it, and a connection that names only a broker that does not lead
/// the stream's first partition.
pub struct Site {
    pub cluster: Liftbridge,
    pub cli: Cli,
    pub name: &'static str,
}

impl Site {
    pub async fn start(name: &'static str, partitions: i32) -> Result<Self> {
        Self::on(Liftbridge::real_or_stand_in().await?, name, partitions).await
    }

    /// Each partition has one record.
    pub async fn on(cluster: Liftbridge, name: &'static str, partitions: i32) -> Result<Self> {
        cluster.create(name, partitions).await?;
        let (cli, dialled) = (Cli::new()?, cluster.follower_of(name, 0).await?);
        cli.ok(&["connection", "add", "test", "--liftbridge", dialled]).await?;
        for partition in 0..partitions {
            cluster.publish(name, partition, &format!("first of {partition}")).await?;
        }
        Ok(Self { cluster, cli, name })
    }

    /// One field of each partition, as `show` has it.
    pub async fn shown(&self, field: &str) -> Result<Value> {
        Ok(each(&self.cli.ok(&["show", self.name]).await?["partitions"], field))
    }

    /// The cluster and Penstock agree on a letter for each partition: `r`unning or `p`aused.
    pub async fn has_states(&self, states: &str) -> Result<()> {
        self.cluster.await_states(self.name, states).await?;
        let word = |letter| if letter == 'r' { "running" } else { "paused" };
        assert_eq!(self.shown("status").await?, Value::from_iter(states.chars().map(word)));
        Ok(())
    }

    /// Runs a command on the stream, and returns its operation.
    pub async fn act(&self, command: &str, flags: &[&str]) -> Result<Value> {
        self.cli.operation(0, &[&[command, self.name], flags].concat()).await
    }

    /// The titles of its operations and outside changes, newest first.
    pub async fn timeline(&self) -> Result<Value> {
        Ok(each(&self.cli.ok(&["operations", self.name]).await?["operations"], "title"))
    }
}
