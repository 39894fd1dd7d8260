//! Works out what an order would do, and what has to be asked before it. Previews and the gate both
//! use this, so they differ only if the workload has changed in between.

use penstock_adapter::Adapter;
use penstock_model::action::{Action, Effect, Order};
use penstock_model::consent::Question;
use penstock_model::flow::Rollout;
use penstock_model::workload::Workload;
use serde::Serialize;
use ts_rs::TS;

use crate::session::Session;

#[derive(Debug, Clone, Serialize, TS)]
pub struct ActionPreview {
    #[serde(flatten)]
    pub effect: Effect,
    pub question: Question,
}

impl ActionPreview {
    pub(crate) fn of(
        session: &Session,
        adapter: &dyn Adapter,
        order: &Order,
        workload: &Workload,
    ) -> Self {
        let mut effect = adapter.effect(order.action, workload);
        if order.revision.as_ref().is_some_and(|it| it.rollout == Rollout::RecreateDiscarding) {
            // A recreation that does not drain risks what a deletion does.
            let Effect { warning, loses_data, .. } = adapter.effect(Action::Delete, workload);
            effect = Effect { warning, loses_data, ..effect };
        }
        let environment = session.connection.settings.environment;
        Self { question: Question::about(order, &effect, &workload.id, environment), effect }
    }
}
