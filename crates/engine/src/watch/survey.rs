//! The lag of all of a connection's sinks at once.

use std::sync::Arc;

use penstock_model::offsets::{Lag, PartitionOffsets, Subscription};
use penstock_model::workload::{Role, Workload};
use penstock_model::{Problem, Result};

use crate::broker::{broker, check_reads_here, named_topics};
use crate::offsets::FALLBACK_PATIENCE;
use crate::session::Session;
use crate::{Change, Engine};

impl Engine {
    /// Measures the lag of every sink that has been seen. Without a broker, lag is unknown.
    pub async fn refresh_lag(&self, connection: &str) -> Result<()> {
        self.refresh_session_lag(&*self.session(connection)?).await;
        Ok(())
    }

    /// Measures whether one workload is moving: a sink by its group, a source by its offsets.
    pub async fn refresh_progress(&self, connection: &str, name: &str) -> Result<()> {
        let session = self.session(connection)?;
        match self.known(&session, name).await?.workload.role {
            Role::Source => drop(
                tokio::time::timeout(FALLBACK_PATIENCE, self.look_at_source(&session, name)).await,
            ),
            _ => self.refresh_session_lag(&session).await,
        }
        Ok(())
    }

    pub(crate) async fn refresh_session_lag(&self, session: &Session) {
        if session.traits().has_flows {
            return self.refresh_backlogs(session).await;
        } else if session.kafka.is_none() {
            return;
        }
        let surveyed = survey(session, &Self::all_known(session)).await;
        let (sinks, problem) = surveyed.unwrap_or_else(|problem| (Vec::new(), Some(problem)));
        let lags = sinks.iter().filter_map(|sink| Some((sink.workload.id.clone(), sink.lag?)));
        let is_blind = sinks.is_empty() && problem.is_some();
        {
            let mut live = session.live();
            (live.lags, live.lag_problem) = (lags.collect(), problem);
        }
        let changed = || self.announce(Change::Workloads { connection: session.id().to_owned() });
        changed();
        // While the broker is out of reach, the last signs and deadlines stand.
        if !is_blind {
            let taken = self.take_vitals(session, &sinks).await;
            taken.unwrap_or_else(|problem| tracing::warn!("progress was not recorded: {problem}"));
            changed();
        }
    }
}

/// A sink with the broker's figures.
pub(crate) struct Surveyed {
    pub workload: Arc<Workload>,
    pub subscription: Subscription,
    /// Without those whose start only the sink knows: it has no position, and starts at the end.
    pub rows: Vec<PartitionOffsets>,
    pub lag: Option<Lag>,
}

/// The sinks among these workloads that the broker tells of, and the first reason why it does not
/// tell of another.
pub(crate) async fn survey(
    session: &Session,
    workloads: &[Arc<Workload>],
) -> Result<(Vec<Surveyed>, Option<Problem>)> {
    let adapter = session.adapter().await?;
    let mut sinks: Vec<_> =
        workloads.iter().filter_map(|sink| Some((sink, adapter.subscription(sink)?))).collect();
    if sinks.is_empty() {
        return Ok(Default::default());
    }
    let only = if let [(_, only)] = &sinks[..] { named_topics(only) } else { None };
    let (kafka, layout) = broker(session, only).await?;
    sinks.retain(|(_, subscription)| check_reads_here(subscription, &layout).is_ok());
    let subscriptions: Vec<_> = sinks.iter().map(|(_, subscription)| subscription).collect();
    let surveys = kafka.survey(&layout, &subscriptions).await?;
    let problem = surveys.iter().find_map(|survey| survey.as_ref().err().cloned());
    let surveyed =
        sinks.into_iter().zip(surveys).filter_map(|((workload, subscription), survey)| {
            let mut rows = survey.ok()?.partitions;
            let lag = Lag::total(&rows);
            rows.retain(|row| row.position.is_some() || !subscription.from_latest);
            Some(Surveyed { workload: Arc::clone(workload), subscription, rows, lag })
        });
    Ok((surveyed.collect(), problem))
}
