//! Follows one journalled operation: journal, send, observe, journal.
//!
//! The decisions are the operation's own (`penstock_model::operation`). This is the I/O around them.

use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use penstock_model::operation::{Delivery, Next, Operation, Request};
use penstock_model::redact::Redactor;
use penstock_model::workload::Workload;
use penstock_model::{Code, Problem, Result};

use crate::session::{AFTER_REFUSED_LOGIN, Backoff, Session};
use crate::{Change, Engine, OperationView};

const RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const LOGIN_RETRY: Duration = Duration::from_secs(15);
const UNCONFIRMED_LOOK: Duration = Duration::from_secs(3);

pub struct Runner {
    engine: Engine,
    operation: Operation,
    /// The operation as the journal has it.
    saved: Operation,
    /// The latest observation. An adopted operation starts with none.
    workload: Option<Workload>,
    /// Whether the last thing done was a successful look. Nothing is sent without one.
    is_fresh: bool,
    may_send: bool,
    sends: Backoff,
    looks: Backoff,
}

impl Runner {
    pub fn new(engine: Engine, operation: Operation, workload: Workload) -> Self {
        Self { workload: Some(workload), is_fresh: true, ..Self::unseen(engine, operation, true) }
    }

    fn adopt(engine: Engine, saved: Operation, may_send: bool) -> Self {
        let mut runner = Self::unseen(engine, saved, may_send);
        runner.operation.adopted(Timestamp::now());
        runner
    }

    fn unseen(engine: Engine, saved: Operation, may_send: bool) -> Self {
        let (operation, (sends, looks)) = (saved.clone(), Default::default());
        Self { engine, operation, saved, workload: None, is_fresh: false, may_send, sends, looks }
    }

    pub fn operation(&self) -> &Operation {
        &self.operation
    }

    /// Follows until the result is known, even through a journal that cannot be written for a while.
    pub async fn follow_for_good(mut self) {
        while let Err(problem) = self.follow(|_| false, |_| {}).await {
            if problem.code == Code::NotFound {
                return;
            }
            tracing::error!(operation = self.operation.id, "{problem}");
            tokio::time::sleep(UNCONFIRMED_LOOK).await;
        }
    }

    /// Takes at least one step, and goes on until the result is known or `is_enough` says so.
    pub async fn follow(
        &mut self,
        is_enough: impl Fn(&Operation) -> bool,
        progress: impl Fn(&Operation),
    ) -> Result<()> {
        loop {
            // The connection may be edited meanwhile, for instance to correct its password.
            let session = self.engine.session(&self.operation.connection)?;
            if self.operation.can_cancel()
                && self.engine.store.is_cancel_requested(&self.operation.id)?
            {
                self.operation.cancel(Timestamp::now());
            }
            let pause = match self.operation.next(Timestamp::now()) {
                Next::Finished => Duration::ZERO,
                Next::Send(request) if self.may_send && self.is_fresh => {
                    self.send(&session, &request).await?
                }
                Next::Send(_) | Next::Observe => self.observe(&session).await,
            };
            self.save()?;
            progress(&self.operation);
            if self.operation.hold().is_none() || is_enough(&self.operation) {
                return Ok(());
            }
            session.rest(pause).await;
        }
    }

    /// Returns how long to wait before the next step.
    async fn send(&mut self, session: &Session, request: &Request) -> Result<Duration> {
        let delivery = match session.check_writable().and(session.adapter().await) {
            Ok(adapter) => {
                let cluster = session.cluster().await.unwrap_or_default();
                self.operation.sending();
                self.save()?;
                let seen =
                    self.workload.as_ref().ok_or_else(|| Problem::internal("nothing was seen"))?;
                adapter.send(seen, request, &cluster).await
            }
            Err(problem) => Delivery::Refused(problem),
        };
        let pause = match &delivery {
            Delivery::TryAgain(problem) => self.sends.after(Some(problem), RETRY),
            _ => Duration::ZERO,
        };
        self.is_fresh = false;
        self.operation.delivered(delivery.masked(&self.redactor()), Timestamp::now());
        Ok(pause)
    }

    /// Returns how long to wait before the next step.
    async fn observe(&mut self, session: &Session) -> Duration {
        let asked_at = Timestamp::now();
        let wants = self.operation.wants();
        let look = async {
            let adapter = session.adapter().await?;
            let workload = match &self.workload {
                Some(known) if !wants.config => adapter.states(known).await?,
                _ => match adapter.workload(&self.operation.workload).await {
                    Err(problem)
                        if problem.code == Code::NotFound
                            && self.operation.kind.expects_absence() =>
                    {
                        Workload::absent(&self.operation.workload)
                    }
                    found => found?,
                },
            };
            Ok((adapter, workload))
        };
        let seen = look.await;
        self.is_fresh = seen.is_ok();
        let (first_look, steady_look) = session.pace().looks;
        let retry = self.looks.after(seen.as_ref().err(), RETRY).min(LONGEST_RETRY);
        match seen {
            Ok((adapter, workload)) => {
                if wants.config {
                    self.engine.note_configs(session, std::slice::from_ref(&workload), asked_at);
                }
                session.live().set_one(adapter, workload.clone(), asked_at);
                let look = self.engine.look(session, workload, wants).await;
                let judge = |step: &_, before: &_, now: &_| adapter.judge(step, before, now);
                self.operation.observed(&look, judge, Timestamp::now());
                self.workload = Some(look.workload);
                let since = self.operation.steps.iter().rev().find_map(|step| step.started_at);
                let age = asked_at
                    .duration_since(since.unwrap_or(self.operation.started_at))
                    .unsigned_abs();
                (age / 10).clamp(first_look, steady_look)
            }
            Err(problem) => {
                let problem = self.redactor().problem(problem);
                self.operation.unobservable(&problem, Timestamp::now());
                match (problem.code.is_login(), self.operation.ended_at.is_some()) {
                    (false, false) => retry,
                    (false, true) => retry.max(UNCONFIRMED_LOOK).max(steady_look),
                    (true, false) => LOGIN_RETRY,
                    (true, true) => AFTER_REFUSED_LOGIN,
                }
            }
        }
    }

    fn redactor(&self) -> Redactor {
        let live = self.workload.as_ref().map(Workload::redactor).unwrap_or_default();
        match self.operation.step().map(|step| &step.request) {
            Some(Request::Save { config: Some(config), .. }) => {
                live.and(Redactor::for_config(config))
            }
            _ => live,
        }
    }

    fn save(&mut self) -> Result<()> {
        if self.operation != self.saved {
            let seen = self.workload.as_ref().filter(|_| self.operation.explains_the_state());
            self.engine.store.update_operation(&self.operation, seen)?;
            if self.operation.state() != self.saved.state() {
                tracing::info!(operation = self.operation.id, "{}", self.operation.state());
            }
            self.saved = self.operation.clone();
            self.engine
                .announce(Change::Operations { connection: self.operation.connection.clone() });
        }
        Ok(())
    }
}

impl Engine {
    /// Takes over the operations whose process has ended, and follows each in the background. One
    /// whose login this process lacks is left for a process that has it.
    pub(crate) fn adopt_all_orphans(&self) -> Result<()> {
        let can_follow = |op: &Operation| {
            self.session(&op.connection).is_ok_and(|session| session.has_adapter())
        };
        for orphan in self.store.adopt_orphans(can_follow)? {
            tokio::spawn(Runner::adopt(self.clone(), orphan, true).follow_for_good());
        }
        Ok(())
    }

    /// Brings an orphan on this workload to its end, so that another operation can start.
    pub async fn finish_orphan(
        &self,
        connection: &str,
        name: &str,
        roll_back: bool,
        progress: impl Fn(&Operation),
    ) -> Result<Option<OperationView>> {
        let wanted = |op: &Operation| op.connection == connection && op.workload == name;
        let Some(orphan) = self.store.adopt_orphans(wanted)?.pop() else { return Ok(None) };
        let has_ended =
            |operation: &Operation| operation.ended_at.is_some() && !operation.is_settling();
        let mut runner = Runner::adopt(self.clone(), orphan, true);
        if roll_back {
            runner.operation.cancel(Timestamp::now());
        }
        progress(&runner.operation);
        runner.follow(has_ended, &progress).await?;
        let ended = self.operation(&runner.operation.id);
        if runner.operation.hold().is_some() {
            tokio::spawn(runner.follow_for_good());
        }
        ended.map(Some)
    }

    /// Records the result of each orphan that has one by now. Nothing is sent, and an orphan that is
    /// still under way is left for the next process.
    pub async fn observe_orphans(&self, connection: &str, name: Option<&str>) -> Result<()> {
        let is_here = |op: &Operation| {
            op.connection == connection && name.is_none_or(|name| op.workload == name)
        };
        let observe = |orphan| async {
            Runner::adopt(self.clone(), orphan, false)
                .follow(|operation| !operation.is_settling(), |_| {})
                .await
        };
        let simple = self.store.adopt_orphans(|op| is_here(op) && op.procedure.is_none())?;
        join_all(simple.into_iter().map(observe)).await.into_iter().collect()
    }

    /// A warning for each repair whose process has ended. Only a process that may write can close one.
    pub fn interrupted_repairs(&self, connection: &str) -> Result<Vec<String>> {
        let warning = |op: Operation| {
            Some(format!(
                "A {} of “{}” was interrupted. {}",
                op.kind.noun(),
                op.workload,
                op.unfinished_business()?
            ))
        };
        Ok(self
            .store
            .orphans()?
            .into_iter()
            .filter(|op| op.connection == connection)
            .filter_map(warning)
            .collect())
    }

    /// What would be left undone if this process ended now.
    pub fn unfinished_business(&self) -> Vec<String> {
        let warning = |op: Operation| {
            Some(format!(
                "A {} of “{}” is under way. {}",
                op.kind.noun(),
                op.workload,
                op.unfinished_business()?
            ))
        };
        let repairs =
            self.store.own_operations().unwrap_or_default().into_iter().filter_map(warning);
        repairs
            .chain(self.unfinished_windows().unwrap_or_default())
            .chain(self.unfinished_bulk_runs())
            .collect()
    }
}
