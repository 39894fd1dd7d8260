//! What each action does to a pipeline, and what it can lose.

use super::{Pipeline, is_volatile, name_of, role_of};
use crate::action::{Action, Effect};
use crate::text::{join, thousands};
use crate::workload::{State, Workload};

pub fn effect(action: Action, pipeline: &Workload) -> Effect {
    let it = Pipeline::of(pipeline);
    let text = match (action, it.is_mono()) {
        (Action::Pause, true) => {
            "Its pods stop at once. What it has not acknowledged stays in its source."
        }
        (Action::Pause, false) => {
            "Its sources stop, and the backlog drains for up to the grace period. Then every vertex \
             stops. Messages that are still in its buffers are kept."
        }
        (Action::Resume, _) => "Its pods start again, and carry on where they stopped.",
        (Action::Create, _) => "It starts at once.",
        (Action::Update, _) if it.desired() == State::Paused => {
            "It stays paused, so the spec is unproven until it runs again."
        }
        (Action::Update, _) => "The controller replaces the pods whose spec has changed.",
        (Action::Delete, true) => {
            "Its pods stop, and the MonoVertex is removed. Its source and its sink are not touched."
        }
        (Action::Delete, false) => {
            "Its sources stop, and the backlog drains for up to the grace period. Then the pipeline \
             is removed, with its buffers and whatever is still in them."
        }
        (Action::Recreate, _) if it.desired() == State::Paused => {
            "The new one is created paused, as this one is."
        }
        (Action::Recreate, _) => {
            "Nothing is processed between the deletion and the start of the new one."
        }
        _ => "",
    };
    let losses = match action {
        Action::Pause => vec![volatile_windows(it)],
        Action::Delete => vec![backlog_at_stake(it), open_windows(it)],
        Action::Recreate => vec![open_windows(it)],
        _ => Vec::new(),
    };
    let loses_data = losses.iter().any(Option::is_some);
    let warnings: Vec<String> =
        losses.into_iter().flatten().chain(it.resource.keeper_warning()).collect();
    let warning = (!warnings.is_empty()).then(|| warnings.join(" "));
    let mut text = text.to_owned();
    if action == Action::Recreate && pipeline.config.masked().iter().any(|entry| entry.masked) {
        text += " The saved specs have masks in place of its secrets, so keep a copy of those.";
    }
    Effect { loses_data, ..Effect::new(action, text, warning) }
}

pub(super) fn vertices(names: &[String]) -> String {
    format!("{} {}", if names.len() == 1 { "vertex" } else { "vertices" }, join(names))
}

fn volatile_windows(it: &Pipeline) -> Option<String> {
    let names: Vec<String> =
        it.vertex_specs().filter(|it| is_volatile(it)).map(|it| name_of(it).to_owned()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "This will lose the unfinished results in {}: no persistent volume claim holds them, \
             and draining does not wait for a reduce window to close.",
            vertices(&names)
        )
    })
}

/// A claim belongs to its vertex, and goes with it.
fn open_windows(it: &Pipeline) -> Option<String> {
    let reducers = it.vertex_specs().filter(|vertex| role_of(vertex) == "reduce");
    let names: Vec<String> = reducers.map(|vertex| name_of(vertex).to_owned()).collect();
    (!names.is_empty()).then(|| {
        format!("This will lose the unfinished results in {}, and any volumes.", vertices(&names))
    })
}

fn backlog_at_stake(it: &Pipeline) -> Option<String> {
    match it.backlog() {
        _ if it.is_mono() => None,
        Some(0) => None,
        Some(waiting) if it.state() == State::Running => Some(format!(
            "Its backlog is {}. What has not drained by then will be lost.",
            thousands(waiting)
        )),
        Some(waiting) => Some(format!(
            "Its backlog of {} will be lost: nothing drains while it is {}.",
            thousands(waiting),
            it.state().as_str().to_lowercase()
        )),
        None => Some("Its backlog is unknown, since the daemon does not answer. Whatever does not drain will be lost.".to_owned()),
    }
}
