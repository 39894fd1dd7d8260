//! Finds the failures of a connector's parts in CloudWatch Logs.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use aws_sdk_cloudwatchlogs::operation::filter_log_events::builders::FilterLogEventsFluentBuilder;
use aws_sdk_cloudwatchlogs::types::FilteredLogEvent;
use jiff::Timestamp;
use penstock_model::msk::{CONNECTOR_FAILED, Incident, Reading, TASK_FAILED};
use penstock_model::workload::State;
use penstock_model::{Code, Problem, Result, locked};

use crate::aws::Api;
use crate::failure::clause;

/// AWS searches newest first only from 2024 on.
const EARLIEST_MILLIS: i64 = 1_704_067_200_000;
/// A page can be empty and not be the last.
const MOST_PAGES: usize = 10;
const EVENTS_A_PAGE: i32 = 1000;
const MOST_TRACES: usize = 10;
/// How long after its heading the last line of a trace can be stamped.
const TRACE_MILLIS: i64 = 5000;
/// The connectors can be seen and operated without it.
const PATIENCE: Duration = Duration::from_secs(10);
/// Logs can arrive after the counts, so a search that found too little is made again sooner.
const KEPT_IF_SHORT: Duration = Duration::from_secs(60);
const KEPT_IF_WHOLE: Duration = Duration::from_secs(600);

/// The newest of each part, newest first, or why there are none, as a clause.
type Answer = Result<Vec<Incident>, String>;

#[derive(Clone, PartialEq, Eq)]
struct Search {
    connector: String,
    group: String,
    phrase: &'static str,
    since: Option<Timestamp>,
    parts: usize,
}

#[derive(Default)]
pub struct Logs {
    /// By connector, with when each is to be searched again.
    known: Mutex<HashMap<String, (Search, Answer, Instant)>>,
}

impl Logs {
    pub async fn incidents(&self, api: &Api, reading: &Reading, errored: usize) -> Answer {
        let (phrase, parts) = match reading.state {
            State::Failed => (CONNECTOR_FAILED, 1),
            _ => (TASK_FAILED, errored.min(MOST_TRACES)),
        };
        let connector = reading.name.clone();
        if parts == 0 {
            locked(&self.known).remove(&connector);
            return Ok(Vec::new());
        }
        let group = reading.connector.log_group.clone();
        let group = group.ok_or("the connector sends no logs to CloudWatch")?;
        let search = Search { connector, group, phrase, since: reading.tasks_since(), parts };
        let earlier =
            locked(&self.known).get(&search.connector).filter(|it| it.0 == search).cloned();
        if let Some((_, answer, _)) = earlier.as_ref().filter(|it| Instant::now() < it.2) {
            return answer.clone();
        }
        let late = |_| Problem::new(Code::Timeout, "CloudWatch Logs did not answer in time.");
        let found = tokio::time::timeout(PATIENCE, search.run(api)).await.map_err(late).flatten();
        let is_whole = found.as_ref().is_ok_and(|found| found.len() == parts);
        let answer = match found {
            // A connector that fails before its workers start logs nothing, and AWS says why.
            Ok(found) if found.is_empty() && reading.reason.is_none() => {
                Err(format!("no failure was found in the log group {}", search.group))
            }
            Ok(found) => Ok(found),
            Err(problem) => earlier.and_then(|it| it.1.ok()).ok_or_else(|| clause(&problem)),
        };
        let until = Instant::now() + if is_whole { KEPT_IF_WHOLE } else { KEPT_IF_SHORT };
        locked(&self.known).insert(search.connector.clone(), (search, answer.clone(), until));
        answer
    }
}

impl Search {
    async fn run(&self, api: &Api) -> Result<Vec<Incident>> {
        let logs = &api.clients().await.logs;
        let in_group = || logs.filter_log_events().log_group_name(&self.group).limit(EVENTS_A_PAGE);
        let since = self.since.map_or(0, Timestamp::as_millisecond).max(EARLIEST_MILLIS);
        let request = in_group()
            .start_time(since)
            .start_from_head(false)
            .filter_pattern(format!("\"{}\"", self.phrase));
        let events =
            events(api, request, |events| self.headings(events).len() == self.parts).await?;
        let mut incidents = Vec::new();
        // A filter would pass the heading and lose the lines below it, so its stream is read.
        for (part, heading) in self.headings(&events) {
            let at = heading.timestamp().unwrap_or(since);
            let request = in_group()
                .set_log_stream_names(heading.log_stream_name.clone().map(|stream| vec![stream]))
                .start_time(at)
                .end_time(at.saturating_add(TRACE_MILLIS));
            let is_enough = |events: &[FilteredLogEvent]| events.len() >= EVENTS_A_PAGE as usize;
            let around = self::events(api, request, is_enough).await?;
            let below =
                around.iter().skip_while(|event| event.event_id != heading.event_id).skip(1);
            let lines = std::iter::once(heading).chain(below).filter_map(FilteredLogEvent::message);
            incidents.push(Incident::read(part, lines));
        }
        Ok(incidents)
    }

    /// The newest event of each of the connector's parts, newest first.
    fn headings<'a>(&self, events: &'a [FilteredLogEvent]) -> Vec<(String, &'a FilteredLogEvent)> {
        let ours = |event: &'a FilteredLogEvent| {
            Some((Incident::part_in(event.message()?, &self.connector)?, event))
        };
        let mut headings: Vec<_> = events.iter().filter_map(ours).collect();
        headings.sort_by_key(|(part, event)| (part.clone(), Reverse(event.timestamp)));
        headings.dedup_by(|older, newer| older.0 == newer.0);
        headings.sort_by_key(|(_, event)| Reverse(event.timestamp));
        headings.truncate(self.parts);
        headings
    }
}

async fn events(
    api: &Api,
    request: FilterLogEventsFluentBuilder,
    is_enough: impl Fn(&[FilteredLogEvent]) -> bool,
) -> Result<Vec<FilteredLogEvent>> {
    let (mut events, mut token) = (Vec::new(), None);
    for _ in 0..MOST_PAGES {
        let page =
            api.call("logs:FilterLogEvents", request.clone().set_next_token(token).send()).await?;
        events.extend(page.events.unwrap_or_default());
        token = page.next_token;
        if token.is_none() || is_enough(&events) {
            break;
        }
    }
    Ok(events)
}
