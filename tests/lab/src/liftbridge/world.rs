//! What the stand-in's brokers agree on, with the real server's traps: the `paused` flag outlasts a
//! resume, and read-only does not.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::wire::{self, FAILED_PRECONDITION, NOT_FOUND, Status};

pub const BROKERS: [&str; 2] = ["a", "b"];

#[derive(Default)]
pub struct World {
    /// The port that each broker advertises.
    pub advertised: [u16; 2],
    pub is_down: [bool; 2],
    /// Methods that the client may not call.
    pub denied: Vec<&'static str>,
    /// Whether each log has rolled over since its last message, which breaks a lookup by time.
    pub has_empty_segments: bool,
    /// How long each subscription is silent before its first record.
    pub stall: Duration,
    /// Whether every write fails.
    pub has_lost_quorum: bool,
    /// Whether it answers as a server before 1.4.0, which has no times of pauses.
    pub is_old: bool,
    pub streams: BTreeMap<String, Stream>,
    pub(super) cursors: HashMap<String, i64>,
    /// Connections from before the latest are dropped.
    pub(super) restarts: usize,
    raft_index: u64,
}

#[derive(Default)]
pub struct Stream {
    pub subject: String,
    /// This and every other time is in nanoseconds since 1970.
    pub created: i64,
    pub partitions: Vec<Partition>,
    /// How long a partition may be idle, or 0.
    pub(super) idle: i64,
    pub(super) waits_for_subscribers: bool,
    pub(super) resume_all: bool,
}

#[derive(Default)]
pub struct Partition {
    pub leader: usize,
    /// Those that have not expired.
    pub log: Vec<Value>,
    pub next_offset: i64,
    pub(super) is_paused: bool,
    pub(super) was_ever_paused: bool,
    pub(super) says_read_only: bool,
    pub(super) is_read_only: bool,
    pub(super) received: i64,
    pub(super) turned: i64,
    pub(super) locked: i64,
    /// Each subscription holds a clone.
    pub(super) subscribers: Arc<()>,
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_nanosecond() as i64
}

impl World {
    pub(super) fn stream(&mut self, name: &str) -> Result<&mut Stream, Status> {
        self.streams.get_mut(name).ok_or((NOT_FOUND, "stream not found".into()))
    }

    pub(super) fn partition(&mut self, name: &str, id: usize) -> Result<&mut Partition, Status> {
        self.stream(name)?
            .partitions
            .get_mut(id)
            .ok_or((NOT_FOUND, "partition does not exist".into()))
    }

    /// The brokers take the partitions in turn.
    pub(super) fn create(&mut self, name: &str, subject: &str, partitions: usize) -> &mut Stream {
        self.tell("create", name, &[], false);
        let partition = |id| Partition { leader: id % BROKERS.len(), ..Partition::default() };
        let partitions = (0..partitions.max(1)).map(partition).collect();
        let stream =
            Stream { subject: subject.into(), created: now(), partitions, ..Stream::default() };
        self.streams.entry(name.to_owned()).or_insert(stream)
    }

    pub(super) fn pause(
        &mut self,
        name: &str,
        ids: &[usize],
        resume_all: bool,
    ) -> Result<(), Status> {
        for id in ids {
            let it = self.partition(name, *id)?;
            (it.is_paused, it.was_ever_paused, it.turned) = (true, true, now());
        }
        self.stream(name)?.resume_all = resume_all;
        self.tell("pause", name, ids, resume_all);
        Ok(())
    }

    pub(super) fn set_read_only(
        &mut self,
        name: &str,
        ids: &[usize],
        on: bool,
    ) -> Result<(), Status> {
        for id in ids {
            let it = self.partition(name, *id)?;
            (it.says_read_only, it.is_read_only, it.locked) = (on, on, now());
        }
        self.tell("readonly", name, ids, on);
        Ok(())
    }

    pub(super) fn wake(&mut self, name: &str, id: usize) -> Result<(), Status> {
        let (stream, mut woken) = (self.stream(name)?, Vec::new());
        for (other, it) in stream.partitions.iter_mut().enumerate() {
            if it.is_paused && (other == id || stream.resume_all) {
                (it.is_paused, it.is_read_only, it.turned) = (false, false, now());
                woken.push(other);
            }
        }
        if !woken.is_empty() {
            stream.resume_all = false;
            self.tell("resume", name, &woken, false);
        }
        Ok(())
    }

    /// Returns its offset.
    pub(super) fn publish(
        &mut self,
        name: &str,
        id: usize,
        message: &Value,
    ) -> Result<i64, Status> {
        if self.partition(name, id)?.is_read_only {
            return Err((FAILED_PRECONDITION, format!("readonly partition: {id}")));
        }
        self.wake(name, id)?;
        let it = self.partition(name, id)?;
        let (offset, time) = (it.next_offset, now());
        let mut stored = json!({ "offset": offset, "time": time });
        for field in ["key", "value", "headers"].into_iter().filter(|it| !message[it].is_null()) {
            stored[field] = message[field].clone();
        }
        it.log.push(stored);
        (it.next_offset, it.received) = (offset + 1, time);
        Ok(offset)
    }

    pub(super) fn pause_what_is_idle(&mut self) {
        let mut due = Vec::new();
        for (name, stream) in self.streams.iter().filter(|(_, it)| it.idle > 0) {
            for (id, it) in stream.partitions.iter().enumerate().filter(|(_, it)| !it.is_paused) {
                let is_wanted =
                    stream.waits_for_subscribers && Arc::strong_count(&it.subscribers) > 1;
                if !is_wanted
                    && now() - it.received.max(it.turned).max(stream.created) > stream.idle
                {
                    due.push((name.clone(), id));
                }
            }
        }
        due.into_iter().for_each(|(name, id)| drop(self.pause(&name, &[id], false)));
    }

    /// The times of messages are kept only in memory.
    pub(super) fn restart(&mut self) {
        self.restarts += 1;
        self.streams.values_mut().flat_map(|it| &mut it.partitions).for_each(|it| it.received = 0);
    }

    /// A snapshot has the flags, and nothing of what is behind them.
    pub fn restore_snapshot(&mut self) {
        for it in self.streams.values_mut().flat_map(|it| &mut it.partitions) {
            (it.is_paused, it.is_read_only, it.locked) = (it.was_ever_paused, false, 0);
        }
        self.restart();
    }

    /// On the activity stream, if there is one.
    fn tell(&mut self, what: &str, name: &str, partitions: &[usize], flag: bool) {
        self.raft_index += 3;
        let detail = json!({ "stream": name, "partitions": partitions, "flag": flag });
        if let Ok(bytes) = wire::activity(json!({ "id": self.raft_index, what: detail })) {
            self.publish("__activity", 0, &json!({ "value": STANDARD.encode(bytes) })).ok();
        }
    }
}
