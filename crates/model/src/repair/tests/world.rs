//! A sink on one partition, which behaves as a real one was seen to, and a runner that can be unlucky.

use std::collections::{BTreeMap, BTreeSet};

use crate::action::{Action, Order};
use crate::connect;
use crate::offsets::{Offset, RecordId, StoredOffset, TopicPartition};
use crate::operation::{Delivery, Letters, Look, Next, Operation, Origin, Request};
use crate::repair::Work;
use crate::testing::{at, connector};
use crate::workload::{Cluster, Workload};
use crate::{Code, Problem};

pub const LENGTH: i64 = 30;

pub fn partition() -> TopicPartition {
    TopicPartition::new("t", 0)
}

pub fn id(offset: i64) -> RecordId {
    RecordId { at: partition(), offset: Offset(offset) }
}

/// What happens at one turn of the runner.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Luck {
    Fine,
    Rebalance,
    ReplyLost,
    RequestLost,
    /// The process dies before or after its request lands, and another starts this many seconds on.
    Crash {
        lands: bool,
        seconds: i64,
    },
    Outage(i64),
    Cancel,
    PausedByAnother,
}

#[derive(Debug, Clone)]
pub struct World {
    pub state: &'static str,
    pub has_failed: bool,
    pub config: BTreeMap<String, String>,
    /// The config that the task was started with. A change under a pause does not reach it.
    pub task_config: BTreeMap<String, String>,
    pub position: Option<i64>,
    pub bad: BTreeSet<i64>,
    pub delivered: BTreeSet<i64>,
    pub dead_letters: Vec<i64>,
    /// It refuses to put a config back.
    pub refuses_restore: bool,
    pub version: &'static str,
    pub millis: i64,
}

impl World {
    pub fn failed_on(bad: impl IntoIterator<Item = i64>) -> Self {
        let config = BTreeMap::from([("password".to_owned(), "hunter2".to_owned())]);
        Self {
            state: "RUNNING",
            has_failed: true,
            task_config: config.clone(),
            config,
            position: None,
            bad: bad.into_iter().collect(),
            delivered: BTreeSet::new(),
            dead_letters: Vec::new(),
            refuses_restore: false,
            version: "4.3.1",
            millis: 0,
        }
    }

    pub fn begin(&self, action: Action, work: Work) -> Operation {
        let (order, sink) = (Order { work: Some(work), ..action.into() }, self.sink());
        let cluster = Cluster { version: Some(self.version.into()), kafka_cluster_id: None };
        let plan = connect::plan(&order, &sink, &cluster).unwrap();
        Operation::begin("op".into(), "c", &sink, plan, Origin::User, at(self.millis))
    }

    /// Follows the operation to its end. Once the luck is used up, all goes well.
    pub fn follow(&mut self, mut op: Operation, luck: &[Luck]) -> Operation {
        let mut is_fresh = false;
        for luck in luck.iter().copied().chain(std::iter::repeat_n(Luck::Fine, 5000)) {
            self.millis += 500;
            self.tick();
            let (now, why) = (at(self.millis), Problem::new(Code::Timeout, "No answer."));
            match (op.next(now), luck) {
                (Next::Finished, _) => return op,
                (_, Luck::Cancel) => op.cancel(now),
                (_, Luck::PausedByAnother) => self.apply(&Request::Pause).unwrap(),
                (_, Luck::Outage(seconds)) => {
                    op.unobservable(&why, now);
                    self.millis += seconds * 1000;
                    op.unobservable(&why, at(self.millis));
                    is_fresh = false;
                }
                (next, Luck::Crash { lands, seconds }) => {
                    if let (Next::Send(request), true) = (next, is_fresh) {
                        op.sending();
                        drop(lands.then(|| self.apply(&request)));
                    }
                    self.millis += seconds * 1000;
                    op = serde_json::from_str(&serde_json::to_string(&op).unwrap()).unwrap();
                    op.adopted(at(self.millis));
                    is_fresh = false;
                }
                (Next::Send(request), _) if std::mem::take(&mut is_fresh) => {
                    op.sending();
                    let delivery = match luck {
                        Luck::Rebalance => Delivery::TryAgain(why),
                        Luck::RequestLost => Delivery::Unclear(why),
                        Luck::ReplyLost => self
                            .apply(&request)
                            .map_or_else(Delivery::Unclear, |()| Delivery::Unclear(why)),
                        _ => self
                            .apply(&request)
                            .map_or_else(Delivery::Refused, |()| Delivery::Accepted),
                    };
                    op.delivered(delivery, now);
                }
                _ => {
                    op.observed(&self.look(), connect::judge, now);
                    is_fresh = true;
                }
            }
        }
        panic!("it never ended: {op:#?}");
    }

    /// One poll. A batch is converted before any of it is delivered.
    pub fn tick(&mut self) {
        if self.state != "RUNNING" || self.has_failed {
            return;
        }
        let size =
            if self.task_config.contains_key("consumer.override.max.poll.records") { 1 } else { 8 };
        let from = self.position.unwrap_or(0);
        let batch = from..LENGTH.min(from + size);
        let (bad, good): (Vec<i64>, Vec<i64>) = batch.clone().partition(|n| self.bad.contains(n));
        if !bad.is_empty() && !self.task_config.contains_key("errors.tolerance") {
            self.has_failed = true;
        } else if !batch.is_empty() {
            self.delivered.extend(good);
            self.dead_letters.extend(bad);
            self.position = Some(batch.end);
        }
    }

    fn apply(&mut self, request: &Request) -> Result<(), Problem> {
        let (was_stopped, refused) = (self.state == "STOPPED", Problem::new(Code::Rejected, "No."));
        match request {
            Request::Save { .. } | Request::Delete => panic!("a repair only borrows settings"),
            Request::Pause => self.state = "PAUSED",
            Request::Resume => self.state = "RUNNING",
            Request::Stop => self.state = "STOPPED",
            Request::Configure { settings } => {
                if self.refuses_restore && settings.values().any(Option::is_none) {
                    return Err(refused);
                }
                for (key, value) in settings {
                    match value {
                        Some(value) => self.config.insert(key.clone(), value.clone()),
                        None => self.config.remove(key),
                    };
                }
            }
            Request::SetOffsets { .. } | Request::ResetOffsets if !was_stopped => {
                return Err(refused);
            }
            Request::SetOffsets { offsets } => self.position = offsets[0].kafka_offset(),
            Request::ResetOffsets => self.position = None,
            Request::Restart { .. } | Request::RestartPart { .. } => {}
            other => panic!("no repair sends {other:?}"),
        }
        let is_reconfigured =
            matches!(request, Request::Configure { .. }) && self.state == "RUNNING";
        if was_stopped || is_reconfigured || !request.is_repeatable() {
            (self.task_config, self.has_failed) = (self.config.clone(), false);
        }
        Ok(())
    }

    fn sink(&self) -> Workload {
        let tasks: &[&str] = match (self.state, self.has_failed) {
            ("STOPPED", _) => &[],
            (_, true) => &["FAILED"],
            _ => &[self.state],
        };
        Workload {
            config: self.config.clone().into_iter().collect(),
            ..connector(self.state, tasks)
        }
    }

    fn look(&self) -> Look {
        let next = self.position.unwrap_or(0);
        let offsets =
            self.position.map(|position| StoredOffset::position(&partition(), Some(position)));
        Look {
            offsets: Some(offsets.into_iter().collect()),
            positions: Some(
                self.position.map(|position| (partition(), position)).into_iter().collect(),
            ),
            next_records: Some((next < LENGTH).then(|| (id(next), false)).into_iter().collect()),
            part_configs: Some(vec![self.task_config.clone().into_iter().collect()]),
            letters: Some(Letters {
                origins: self.dead_letters.iter().copied().map(id).collect(),
                ..Letters::default()
            }),
            ..self.sink().into()
        }
    }
}
