//! One broker's answers.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::wire::{FAILED_PRECONDITION, INTERNAL, INVALID_ARGUMENT, NOT_FOUND, Status};
use super::world::{BROKERS, Partition, World};
use crate::kubernetes::items;

fn text<'a>(request: &'a Value, field: &str) -> &'a str {
    request[field].as_str().unwrap_or_default()
}

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or_default()
}

fn refusal<T>(code: u8, message: &str) -> Result<T, Status> {
    Err((code, message.to_owned()))
}

impl World {
    pub(super) fn answer(
        &mut self,
        broker: usize,
        method: &str,
        request: &Value,
    ) -> Result<Value, Status> {
        let (name, id) = (text(request, "stream"), number(&request["partition"]) as usize);
        self.authorize(method, name)?;
        match method {
            "FetchMetadata" => return Ok(self.metadata(broker, &request["streams"])),
            "FetchPartitionMetadata" => {
                return match self.partition(name, id)? {
                    it if it.leader == broker && !it.is_paused => {
                        Ok(json!({ "metadata": it.as_seen_by(broker, id) }))
                    }
                    _ => refusal(
                        FAILED_PRECONDITION,
                        "The request should be sent to partition leader",
                    ),
                };
            }
            "Publish" => {
                return Ok(json!({ "ack": { "offset": self.publish(name, id, request)? } }));
            }
            "SetCursor" | "FetchCursor" => return self.cursor(broker, method, request),
            _ if self.has_lost_quorum => {
                return refusal(INTERNAL, "leadership lost while committing log");
            }
            "CreateStream" => self.create_as_asked(request)?,
            "DeleteStream" => {
                self.stream(name)?;
                self.streams.remove(name);
            }
            _ => {
                let mut ids =
                    Vec::from_iter(items(&request["partitions"]).map(|id| number(id) as usize));
                if ids.is_empty() {
                    ids.extend(0..self.stream(name)?.partitions.len());
                }
                let switch =
                    if method == "PauseStream" { Self::pause } else { Self::set_read_only };
                switch(self, name, &ids, request["flag"] == true)?;
            }
        }
        Ok(json!({}))
    }

    /// The resume comes before every check but that of the leader.
    pub(super) fn subscribe(
        &mut self,
        broker: usize,
        request: &Value,
    ) -> Result<Subscription, Status> {
        let (name, id) = (text(request, "stream"), number(&request["partition"]) as usize);
        if self.partition(name, id)?.leader != broker {
            return refusal(FAILED_PRECONDITION, "Server not partition leader");
        } else if request["resume"] == true {
            self.wake(name, id)?;
        }
        let is_blind = self.has_empty_segments;
        let it = self.partition(name, id)?;
        let since =
            it.log.iter().find(|message| number(&message["time"]) >= number(&request["since"]));
        let next = match number(&request["start"]) {
            0 => it.next_offset,
            1 => number(&request["from"]).max(0),
            4 => since
                .filter(|_| !is_blind)
                .map_or(it.next_offset, |message| number(&message["offset"])),
            _ => return refusal(INVALID_ARGUMENT, "The stand-in has no such start"),
        };
        let last = (request["stop"] == 1).then(|| number(&request["to"]));
        let last =
            last.or(it.is_read_only.then_some(it.next_offset - 1)).filter(|last| *last != -1);
        if last.is_some_and(|last| last < next) {
            return refusal(INVALID_ARGUMENT, "Stop offset is before start offset");
        } else if it.is_paused && next < it.next_offset {
            return refusal(INTERNAL, "Failed to create stream reader: segment has been closed");
        }
        let _counted = Arc::clone(&it.subscribers);
        self.authorize("Subscribe", name)?;
        Ok(Subscription { stream: name.to_owned(), id, next, last, _counted })
    }

    fn authorize(&self, method: &str, name: &str) -> Result<(), Status> {
        match self.denied.contains(&method) {
            true => refusal(
                2,
                &format!("The client is not authorized to call {method} on resource {name}"),
            ),
            false => Ok(()),
        }
    }

    fn create_as_asked(&mut self, request: &Value) -> Result<(), Status> {
        let name = text(request, "name");
        if self.streams.contains_key(name) {
            return refusal(6, "stream already exists");
        } else if number(&request["replicas"]) > BROKERS.len() as i64 {
            return refusal(INVALID_ARGUMENT, "Invalid replicationFactor, cluster size 2");
        }
        let stream =
            self.create(name, text(request, "subject"), number(&request["partitions"]) as usize);
        stream.idle = number(&request["idle"]["value"]) * 1_000_000;
        stream.waits_for_subscribers = request["patient"]["value"] == true;
        Ok(())
    }

    fn cursor(&mut self, broker: usize, method: &str, request: &Value) -> Result<Value, Status> {
        let key = format!(
            "{},{},{}",
            text(request, "cursor"),
            text(request, "stream"),
            request["partition"]
        );
        let Some(keepers) = self.streams.get("__cursors").map(|it| &it.partitions) else {
            return refusal(INTERNAL, "Cursors stream does not exist");
        };
        if keepers[crc32fast::hash(key.as_bytes()) as usize % keepers.len()].leader != broker {
            return refusal(FAILED_PRECONDITION, "Server not leader for cursors partition");
        } else if method == "SetCursor" {
            self.cursors.insert(key, number(&request["offset"]));
            return Ok(json!({}));
        }
        Ok(json!({ "offset": self.cursors.get(&key).unwrap_or(&-1) }))
    }

    fn metadata(&self, broker: usize, asked: &Value) -> Value {
        let mut names = Vec::from_iter(items(asked).filter_map(Value::as_str));
        if names.is_empty() {
            names.extend(self.streams.keys().map(String::as_str));
        }
        let stream = |name: &str| {
            let Some(it) = self.streams.get(name) else {
                return json!({ "name": name, "error": 1 });
            };
            let partitions = it.partitions.iter().enumerate();
            let mut partitions: Map<_, _> =
                partitions.map(|(id, it)| (id.to_string(), it.as_seen_by(broker, id))).collect();
            for partition in partitions.values_mut().filter_map(Value::as_object_mut) {
                partition.retain(|field, _| !self.is_old || field != "turned");
            }
            json!({ "name": name, "subject": it.subject, "created": it.created, "partitions": partitions })
        };
        let listed = |at: usize| json!({ "id": BROKERS[at], "host": "127.0.0.1", "port": self.advertised[at] });
        json!({ "brokers": [listed(broker), listed(1 - broker)], "streams": Vec::from_iter(names.into_iter().map(stream)) })
    }
}

impl Partition {
    /// Only its leader has its log.
    fn as_seen_by(&self, broker: usize, id: usize) -> Value {
        let (newest, received) =
            if broker == self.leader { (self.next_offset - 1, self.received) } else { (-1, 0) };
        let leader = BROKERS[self.leader];
        json!({
            "id": id, "leader": leader, "replicas": [leader], "isr": [leader],
            "watermark": newest, "newest": newest,
            "paused": self.was_ever_paused, "readonly": self.says_read_only,
            "received": { "latest": received }, "turned": { "latest": self.turned }, "locked": { "latest": self.locked },
        })
    }
}

pub(super) struct Subscription {
    stream: String,
    id: usize,
    next: i64,
    last: Option<i64>,
    _counted: Arc<()>,
}

impl Subscription {
    /// The next message if there is one yet, or how the subscription ends.
    pub(super) fn poll(&mut self, world: &mut World) -> Result<Option<Value>, Status> {
        let it = world
            .partition(&self.stream, self.id)
            .or(refusal(NOT_FOUND, "commit log was deleted"))?;
        if self.last == Some(self.next - 1) {
            return refusal(8, "Stop offset reached");
        } else if it.is_paused {
            return refusal(FAILED_PRECONDITION, "commit log was closed");
        }
        let message =
            it.log.get(it.log.partition_point(|message| number(&message["offset"]) < self.next));
        self.next = message.map_or(self.next, |message| number(&message["offset"]) + 1);
        Ok(message.cloned())
    }
}
