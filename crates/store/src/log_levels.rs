//! The levels that a cluster's loggers had before Penstock changed them.

use penstock_model::Result;
use penstock_model::log_levels::Levels;
use rusqlite::params;

use crate::{Store, to_json};

impl Store {
    pub fn earlier_levels(&self, connection: &str) -> Result<Levels> {
        self.stored_or_default(
            "A record of log levels",
            "SELECT levels FROM earlier_levels WHERE connection = ?1",
            connection,
        )
    }

    pub fn save_earlier_levels(&self, connection: &str, levels: &Levels) -> Result<()> {
        const WRITE: &str = "INSERT OR REPLACE INTO earlier_levels VALUES (?1, ?2)";
        self.with(|database| {
            database.execute(WRITE, params![connection, to_json(levels)?]).map(drop)
        })
    }
}
