//! What each action does to a connector.

use crate::action::{Action, Effect};
use crate::operation::rewrite_warning;
use crate::sinks::ControlTopic;
use crate::workload::{State, Workload};

/// A repair has a preview of its own, and so no text here.
pub fn effect(action: Action, connector: &Workload) -> Effect {
    let text = match action {
        Action::Pause => {
            "Its tasks stop moving records. Its config and committed offsets are kept, and Resume \
             carries on from them."
        }
        Action::Resume => {
            "Its tasks carry on from their committed offsets. A task that has failed stays failed \
             until it is restarted."
        }
        Action::Stop => {
            "Its tasks are shut down and removed. Its config and committed offsets are kept, and \
             Resume starts it again. The cluster forgets any traces, so Penstock keeps them with \
             the operation."
        }
        Action::Restart => {
            "The connector and all of its tasks start again from their committed offsets. A paused \
             connector stays paused."
        }
        Action::RestartFailed => "Only what has failed starts again, from its committed offsets.",
        Action::RestartPart => "Only this task starts again, from its committed offsets.",
        Action::Create => {
            "It starts at once, from any offsets that a connector of this name left behind."
        }
        Action::Update if matches!(connector.state(), State::Paused | State::Stopped) => {
            "The connector is not resumed, so the new config is unproven until it runs again."
        }
        Action::Update => "The connector and its tasks restart. Their offsets are kept.",
        Action::Delete => {
            "Its tasks stop, and its config is removed with the secrets in it. Its offsets and \
             topics stay, and Penstock keeps its config history, masked."
        }
        _ => "",
    };
    let restarts = matches!(action, Action::Restart | Action::RestartFailed | Action::RestartPart);
    let ends_tasks = restarts || matches!(action, Action::Stop | Action::Update | Action::Delete);
    let wait = match ControlTopic::of(connector) {
        Some(_) if ends_tasks => {
            " Penstock first waits until the sink has committed its rows to the table."
        }
        _ => "",
    };
    let warning = restarts.then(|| rewrite_warning(connector)).flatten();
    Effect::new(action, format!("{text}{wait}"), warning)
}
