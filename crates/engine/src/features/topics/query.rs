//! What a read of a topic or a stream asks for.

use penstock_kafka::{Pick, ScanResult};
use penstock_model::Result;
use penstock_model::offsets::ScanRange;
use serde::Deserialize;
use ts_rs::TS;

/// The blocking part of reading a batch.
pub type Scanner = Box<dyn FnOnce(&mut Pick) -> Result<ScanResult> + Send>;

#[derive(Debug, Clone, Deserialize, TS)]
pub struct TopicQuery {
    pub connection: String,
    pub topic: String,
    /// All of them, if absent.
    pub partition: Option<i32>,
    /// As `Start::parse` reads it.
    pub from: String,
    pub contains: String,
    pub ignore_case: bool,
    /// A jq condition.
    pub filter: String,
}

#[derive(Debug, Clone, Deserialize, TS)]
pub struct TopicRequest {
    pub query: TopicQuery,
    /// Those of the last batch. Absent for the first.
    pub spans: Option<Vec<ScanRange>>,
    /// Whether to read on past the ends that the first batch saw.
    pub follow: bool,
    pub limit: usize,
}
