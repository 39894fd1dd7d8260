//! Iceberg's second phase. A task commits its positions together with a `DATA_WRITTEN` event on the
//! control topic. The coordinator reads that, commits the table, and only then its own offsets.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{Commits, Sink};
use crate::workload::Workload;

const DATA_WRITTEN: u64 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ControlTopic {
    pub topic: String,
    /// The sink's group, which each of its events names.
    pub group: String,
    /// An event waits no longer than this for a coordinator that is working.
    pub cycle: SignedDuration,
}

/// The `DATA_WRITTEN` events whose rows are not in the table yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Uncommitted {
    pub events: usize,
    /// Those on a partition where the coordinator's group has no offset. A new coordinator starts at
    /// the end of such a partition, so a stop loses their rows.
    pub at_risk: usize,
}

impl ControlTopic {
    /// `None` for a sink that commits in one phase.
    pub fn of(sink: &Workload) -> Option<Self> {
        let profile = Sink::of(&sink.config);
        let setting = |key| sink.config.get(key).map(|value| value.trim().to_owned());
        (profile.commits() == Some(Commits::TwoPhase)).then(|| Self {
            topic: setting("iceberg.control.topic").unwrap_or_else(|| "control-iceberg".to_owned()),
            group: setting("iceberg.connect.group-id")
                .unwrap_or_else(|| format!("connect-{}", sink.own_name())),
            cycle: profile.flush_time() + SignedDuration::from_mins(1),
        })
    }

    pub fn coordinator_group(&self) -> String {
        format!("{}-coord", self.group)
    }
}

/// An event is two magic bytes, its Avro schema behind a two-byte length, and then its fields: a
/// 16-byte id, the type, a timestamp and the group.
pub fn is_data_written(event: &[u8], group: &str) -> bool {
    let read = || {
        let (length, rest) = event.strip_prefix(&[0xC2, 0x01])?.split_first_chunk()?;
        let mut fields = rest.get(usize::from(u16::from_be_bytes(*length)) + 16..)?;
        let kind = read_long(&mut fields)?;
        read_long(&mut fields)?;
        let length = read_long(&mut fields)?.try_into().ok()?;
        Some(kind == DATA_WRITTEN && fields.get(..length)? == group.as_bytes())
    };
    read() == Some(true)
}

/// One of Avro's zig-zag numbers that is not negative.
fn read_long(bytes: &mut &[u8]) -> Option<u64> {
    let mut zigzag = 0;
    for shift in (0..64).step_by(7) {
        let byte = bytes.split_off_first()?;
        zigzag |= u64::from(byte & 0x7F) << shift;
        if byte & 0x80 == 0 {
            return Some(zigzag >> 1);
        }
    }
    None
}
