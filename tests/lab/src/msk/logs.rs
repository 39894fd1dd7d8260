//! CloudWatch Logs' `FilterLogEvents`, as AWS's API reference describes it. `moto` cannot search newest
//! first, takes no pattern with `?`, and never gives an empty page.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::LOG_GROUP;

/// AWS searches newest first only from 2024 on.
const EARLIEST_MILLIS: i64 = 1_704_067_200_000;

/// The one log group, which all connectors share.
pub struct LogGroup {
    /// Oldest first.
    events: Vec<Event>,
    /// How many events AWS looks at for one page, whether or not any of them match.
    pub searched_a_page: usize,
}

struct Event {
    at: i64,
    stream: String,
    message: String,
}

impl LogGroup {
    pub(super) fn new() -> Self {
        Self { events: Vec::new(), searched_a_page: 10_000 }
    }

    /// Logs an entry as the connector's own worker does, a line to an event.
    pub fn write(&mut self, connector: &str, level: &str, text: &str) {
        let now = Timestamp::now();
        let number =
            connector.bytes().fold(0_u32, |n, b| n.wrapping_mul(31).wrapping_add(b.into()));
        let worker = format!("Worker-{number:08x}");
        let entry = format!("[{}] {level} {text}", now.strftime("%F %T,%3f"));
        self.events.extend(entry.lines().map(|line| Event {
            at: now.as_millisecond(),
            stream: worker.clone(),
            message: format!("[{worker}] {line}"),
        }));
    }

    /// Logs the failure of a running task, with other entries around it.
    pub fn write_failure(&mut self, connector: &str, task: u32, trace: &str) {
        let context = format!("[{connector}|task-{task}]");
        let failure = format!(
            "{context} WorkerSinkTask{{id={connector}-{task}}} Task threw an uncaught and \
             unrecoverable exception. Task is being killed and will not recover until manually \
             restarted (org.apache.kafka.connect.runtime.WorkerTask:233)\n{trace}"
        );
        self.write(connector, "INFO", &format!("{context} Committing offsets"));
        self.write(connector, "ERROR", &failure);
        self.write(connector, "INFO", &format!("{context} Revoke previously assigned partitions"));
    }

    /// A page, or the name of AWS's error. A token is the place at which the search goes on.
    pub(super) fn filter(&self, request: &Value) -> Result<Value, &'static str> {
        if request["logGroupName"] != LOG_GROUP {
            return Err("ResourceNotFoundException");
        }
        let start = request["startTime"].as_i64().unwrap_or(0);
        let end = request["endTime"].as_i64().unwrap_or(i64::MAX);
        let is_backwards = request["startFromHead"] == false;
        if is_backwards && start < EARLIEST_MILLIS {
            return Err("InvalidParameterException");
        }
        let streams = request["logStreamNames"].as_array();
        let is_in_scope = |event: &Event| {
            (start..=end).contains(&event.at)
                && streams.is_none_or(|streams| streams.contains(&json!(event.stream)))
        };
        let mut places: Vec<usize> =
            (0..self.events.len()).filter(|place| is_in_scope(&self.events[*place])).collect();
        if is_backwards {
            places.reverse();
        }
        let token = request["nextToken"].as_str();
        let mut rest = places.iter().skip_while(|it| token.is_some_and(|at| at != it.to_string()));

        let phrases = phrases(request["filterPattern"].as_str().unwrap_or_default())?;
        let limit = request["limit"].as_u64().unwrap_or(10_000) as usize;
        let searched = rest.by_ref().take(self.searched_a_page);
        let matching = searched.filter(|place| {
            let message = &self.events[**place].message;
            phrases.is_empty() || phrases.iter().any(|phrase| message.contains(phrase))
        });
        let events: Value = matching.take(limit).map(|place| self.described(*place)).collect();
        let mut page = json!({ "events": events });
        if let Some(next) = rest.next() {
            page["nextToken"] = json!(next.to_string());
        }
        Ok(page)
    }

    fn described(&self, place: usize) -> Value {
        let Event { at, stream, message } = &self.events[place];
        json!({
            "eventId": place.to_string(),
            "timestamp": at,
            "ingestionTime": at,
            "logStreamName": stream,
            "message": message,
        })
    }
}

/// The only pattern that it takes is `?"one phrase" ?"another"`, where any of them is enough.
fn phrases(pattern: &str) -> Result<Vec<&str>, &'static str> {
    if pattern.is_empty() {
        return Ok(Vec::new());
    }
    let inner = pattern.strip_prefix("?\"").and_then(|rest| rest.strip_suffix('"'));
    Ok(inner.ok_or("InvalidParameterException")?.split("\" ?\"").collect())
}
