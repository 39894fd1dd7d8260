//! Notices which partitions somebody, or the server, has turned.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ReadOnly, Stream, named};
use crate::change::Change;
use crate::workload::Status;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Paused(bool),
    ReadOnly(bool),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// It rises, with gaps. An event may be told twice.
    pub id: u64,
    pub at: Timestamp,
    pub turn: Turn,
    pub partitions: Vec<i32>,
}

/// Which way each partition was when it was last known. Stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turns {
    paused: BTreeMap<i32, bool>,
    read_only: BTreeMap<i32, bool>,
    /// The last event that these take in, if events could be read.
    heard: Option<u64>,
}

impl Turns {
    pub fn of(stream: &Stream, earlier: Option<&Self>) -> Self {
        let mut turns = earlier.cloned().unwrap_or_default();
        for (turn, partitions) in stream.turns() {
            turns.take(turn, &partitions);
        }
        let latest = |events: &Vec<Event>| events.iter().map(|it| it.id).max().max(turns.heard);
        Self { heard: stream.events.as_ref().map(|all| latest(all).unwrap_or(0)), ..turns }
    }

    /// The events come first, and the states then tell what those have not. Only what changes a
    /// partition is news, so nothing is told twice, and nor is what an operation of ours did.
    pub fn changes_in(&self, stream: &Stream) -> Vec<Change> {
        let mut heard = self.heard;
        let is_new = |event: &&Event| {
            let is_new = heard.is_some_and(|id| event.id > id);
            heard = heard.map(|id| id.max(event.id));
            is_new
        };
        let events = stream.events.iter().flatten().filter(is_new);
        let told = events.map(|it| (it.turn, it.partitions.clone(), Some(it.at)));
        let seen = stream.turns().map(|(turn, partitions)| (turn, partitions, None));
        let mut turns = self.clone();
        let change = |(turn, partitions, at): (Turn, Vec<i32>, _)| {
            let turned = turns.take(turn, &partitions);
            (!turned.is_empty()).then(|| turn.change(&named(&turned), at))
        };
        told.chain(seen).filter_map(change).collect()
    }

    /// Returns those that are known to have been the other way.
    fn take(&mut self, turn: Turn, partitions: &[i32]) -> Vec<i32> {
        let (known, way) = match turn {
            Turn::Paused(way) => (&mut self.paused, way),
            Turn::ReadOnly(way) => (&mut self.read_only, way),
        };
        let mut turned = partitions.to_vec();
        turned.retain(|id| known.insert(*id, way) == Some(!way));
        turned.sort_unstable();
        turned
    }
}

impl Turn {
    fn change(self, partitions: &str, at: Option<Timestamp>) -> Change {
        let (title, cause) = match self {
            Self::Paused(true) => (
                format!("Paused {partitions}"),
                Some("The server pauses what is idle, as can any client."),
            ),
            Self::Paused(false) => (
                format!("Woke {partitions}"),
                Some("A publish wakes a partition, as can a subscriber."),
            ),
            Self::ReadOnly(true) => (format!("Made {partitions} read-only"), None),
            Self::ReadOnly(false) => (format!("Made {partitions} writable"), None),
        };
        Change { title, at, cause }
    }
}

impl Stream {
    fn turns(&self) -> impl Iterator<Item = (Turn, Vec<i32>)> {
        let all =
            [true, false].into_iter().flat_map(|way| [Turn::Paused(way), Turn::ReadOnly(way)]);
        all.map(|turn| {
            let partitions = self.ids_where(|it| match turn {
                _ if it.status == Status::Unknown => false,
                Turn::Paused(way) => (it.status == Status::Paused) == way,
                Turn::ReadOnly(way) => (it.read_only != ReadOnly::Off) == way,
            });
            (turn, partitions)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{second, seeded, stream};

    fn noticed(looks: impl IntoIterator<Item = Stream>) -> Vec<String> {
        let (mut earlier, mut titles) = (None::<Turns>, Vec::new());
        for look in looks {
            titles.extend(earlier.iter().flat_map(|it| it.changes_in(&look)).map(|it| it.title));
            earlier = Some(Turns::of(&look, earlier.as_ref()));
        }
        titles
    }

    #[test]
    fn a_leader_out_of_reach_is_nobodys_doing() {
        let looks = ["r?p", "??p", "rpp", "p?r", "pRr"].map(stream);
        let told = [
            "Paused partition 0",
            "Woke partition 2",
            "Made partition 1 read-only",
            "Woke partition 1",
        ];
        assert_eq!(noticed(looks), told);
    }

    proptest! {
        #![proptest_config(seeded())]

        /// Each step turns the partition. A look may follow it, which the step's event may miss.
        #[test]
        fn each_turn_is_told_once_however_late_or_often_its_event_comes(
            steps in prop::collection::vec((any::<bool>(), any::<bool>(), 1..3_usize), 0..12),
        ) {
            let look = |is_paused, events: &[Event]| Stream {
                events: Some(events.to_vec()),
                ..stream(if is_paused { "p" } else { "r" })
            };
            let (mut events, mut expected, mut is_paused) = (Vec::new(), Vec::new(), false);
            let mut looks = vec![look(false, &[])];
            for ((is_seen, is_late, copies), id) in steps.into_iter().zip(1..) {
                is_paused = !is_paused;
                expected.push(if is_paused { "Paused partition 0" } else { "Woke partition 0" });
                looks.extend((is_seen && is_late).then(|| look(is_paused, &events)));
                let turn = Turn::Paused(is_paused);
                events.extend(vec![Event { id: id * 3, at: second(0), turn, partitions: vec![0] }; copies]);
                looks.extend((is_seen && !is_late).then(|| look(is_paused, &events)));
            }
            looks.push(look(is_paused, &events));
            prop_assert_eq!(noticed(looks), expected);
        }
    }
}
