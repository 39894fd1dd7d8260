//! Finds a connector's twins, and checks that none runs. Two that ran would each deliver everything.

use penstock_model::debezium::Source;
use penstock_model::transfer::{Place, Transfer, Twin, Twins, linked_places};
use penstock_model::workload::{Config, State, Workload};
use penstock_model::{Code, Problem, Result};

use super::transfers::{connection_names, named};
use super::{journal, workloads};
use crate::context::Context;
use crate::context::session::Session;

/// Goes by the moves of this data folder, and by the replication slots of the connectors in the cache.
pub async fn twins_of(session: &Session, workload: &Workload) -> Result<Twins> {
    let mut sharing_slot = Vec::new();
    if let Some(source) = Source::of(&workload.config) {
        let shares_slot = |other: &Workload| {
            other.id != workload.id
                && Source::of(&other.config).is_some_and(|it| it.has_the_slot_of(&source))
        };
        let others = workloads::all_cached(session).into_iter().filter(|other| shares_slot(other));
        sharing_slot.extend(others.map(|other| Place::new(session.id(), &other.id)));
    }
    find(session, &workload.id, sharing_slot).await
}

/// Goes by the moves alone, so there need be no connector of this name now.
pub async fn twins_by_move(session: &Session, name: &str) -> Result<Twins> {
    find(session, name, Vec::new()).await
}

async fn find(session: &Session, name: &str, sharing_slot: Vec<Place>) -> Result<Twins> {
    let store = &session.store;
    let here = Place::new(session.id(), name);
    let transfers = store.all_transfers().await?;
    let linked = linked_places(&transfers, &here);
    let mut twins =
        Twins { all: Vec::new(), has_moved: Transfer::away_from(&transfers, &here).is_some() };
    if linked.is_empty() && sharing_slot.is_empty() {
        return Ok(twins);
    }
    let names = connection_names(session).await?;
    for place in linked.iter().copied().chain(&sharing_slot) {
        let is_new = twins.all.iter().all(|twin| twin.place != *place);
        if is_new && !store.is_gone(&place.connection, &place.workload).await? {
            let is_by_move = linked.contains(&place);
            twins.all.push(Twin { name: named(&names, place), place: place.clone(), is_by_move });
        }
    }
    Ok(twins)
}

/// Refuses while a twin is seen not to be stopped. A twin whose cluster does not answer is no
/// obstacle, since that may be the very reason to go back.
pub async fn check_are_stopped(context: &Context, twins: Vec<&Twin>) -> Result<()> {
    for Twin { place, name, .. } in twins {
        let session = context.session(&place.connection).await?;
        let active = journal::active_operations(&session.store, session.id()).await?;
        let state = match workloads::fetch(&session, &place.workload).await {
            Ok((twin, _)) if *twin.state() != State::Stopped => twin.state().to_string(),
            Ok(_) if active.contains_key(&place.workload) => "being changed".to_owned(),
            _ => continue,
        };
        return Err(doubling(name, &state));
    }
    Ok(())
}

/// The same by the caches alone, for enabling Resume. A twin that they do not know is left to the gate.
pub async fn check_were_stopped(context: &Context, twins: &Twins) -> Result<()> {
    for Twin { place, name, .. } in twins.by_move() {
        let Ok(session) = context.session(&place.connection).await else { continue };
        let cache = session.cache();
        if let Some(twin) = cache.workloads.get(&place.workload)
            && !cache.is_stale(Some(twin.asked_at))
            && *twin.workload.state() != State::Stopped
        {
            return Err(doubling(name, &twin.workload.state().to_string()));
        }
    }
    Ok(())
}

fn doubling(twin: &str, state: &str) -> Problem {
    let message =
        format!("{twin} does the same work, and is {state}. Both would deliver every record.");
    Problem::new(Code::InvalidState, message)
}

/// The twins of a name whose work a new connector with this config would do again. One that cannot
/// be read may be such a twin.
pub async fn doubled_by(context: &Context, twins: &Twins, config: &Config) -> Result<Vec<Twin>> {
    let transfers = context.store.all_transfers().await?;
    let mut doubled = Vec::new();
    for twin in twins.by_move() {
        let session = context.session(&twin.place.connection).await?;
        let is_doubled = match workloads::fetch(&session, &twin.place.workload).await {
            Ok((live, _)) => Transfer::explain_differences(&transfers, config, &live.config),
            Err(problem) => problem.code != Code::NotFound,
        };
        doubled.extend(is_doubled.then(|| twin.clone()));
    }
    Ok(doubled)
}
