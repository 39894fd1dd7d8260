//! Keeping watch: polling, what a series of looks shows, restarting, and telling people.

mod circumstances;
mod expiry;
mod lag;
mod overview;
mod polling;
mod restarts;
mod survey;
mod vitals;

pub(crate) use self::circumstances::Circumstances;
pub use self::expiry::Expiry;
pub use self::lag::{LagHistory, Mark};
pub use self::overview::{Bulletin, Overview, Summary};
pub use self::restarts::AutoRestart;
pub(crate) use self::survey::survey;
pub(crate) use self::vitals::Watched;
