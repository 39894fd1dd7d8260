//! Journeys in the real window.

mod configs;
mod connections;
mod console;
mod faults;
mod journey;
mod kubernetes;
mod liftbridge;
mod list;
mod msk;
mod repairs;
mod topics;
mod watching;

const DIALOG: &str = "[role=dialog]";
const HEADING: &str = ".page-head";
const LIST: &str = "[aria-label=Connectors]";
const OPERATIONS: &str = "[aria-label=Operations]";
const RECORDS: &str = "[aria-label=Records]";
const RECORD: &str = "[aria-label=Record]";
const SELECTED: &str = "[role=row][aria-selected=true]";
