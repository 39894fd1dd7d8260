//! What goes wrong around Penstock: lost servers, its own death, a full disk, and hostile input.

mod coordinators;
mod disk;
mod killed;
mod limits;
mod outages;
mod text;
