//! Makes and keeps librdkafka clients, and asks them for the cluster's metadata and offsets.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use penstock_model::offsets::{TopicPartition, Watermarks};
use penstock_model::{Code, Problem, Result, Stage, locked};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::metadata::MetadataTopic;
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use crate::access::{Access, HasAccess};
use crate::coordinators::{Coordinators, OFFSETS_TOPIC};
use crate::failure::{self, AskedAbout, GroupFailure, GroupResult, Permission};
use crate::{ClusterMetadata, Unlock, native};

pub const TIMEOUT: Duration = Duration::from_secs(5);
/// A refused login or certificate shows within this time, so the whole timeout need not pass.
const FIRST_TRY_TIMEOUT: Duration = Duration::from_millis(700);
/// Repeating a refused login can lock the account, and repeating a keychain prompt is a nuisance.
const REFUSAL_LASTS: Duration = Duration::from_secs(60);
/// A ticket from the cache can lock nothing, and `kinit` renews it in a moment.
const TICKET_REFUSAL_LASTS: Duration = Duration::from_secs(2);
/// Nothing of a reply shows until all of it has come, so a large one looks like silence on a slow
/// link. This much takes two seconds at 500 kB/s. A broker still sends a larger batch, alone.
const FETCH_BYTES: &str = "1048576";
const IDLE_READERS: usize = 2;
const EVENTS_PER_CALL: usize = 100;

pub type Consumer = BaseConsumer<Context>;

/// What a reader is set up for. It is lent again only for the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReaderKind {
    Uncommitted,
    Committed,
    /// librdkafka counts only values towards its limit in bytes, and most of a dead letter is headers.
    DeadLetters,
}

impl ReaderKind {
    pub fn of(only_committed: bool) -> Self {
        if only_committed { Self::Committed } else { Self::Uncommitted }
    }
}

pub struct Context {
    access: Arc<Access>,
    last_failure: Mutex<Option<String>>,
    last_read: Mutex<Option<Instant>>,
}

impl Context {
    /// The time since the client's last read ended. `Duration::MAX` if it has not read yet.
    pub fn since_last_read(&self) -> Duration {
        locked(&self.last_read).map_or(Duration::MAX, |at| at.elapsed())
    }

    pub fn note(&self, facility: &str, log_line: &str) {
        tracing::debug!("librdkafka {facility}: {}", self.access.redactor.text(log_line));
        // A broker that hangs up is only logged, and raises no error.
        if facility == "FAIL" {
            *locked(&self.last_failure) = Some(log_line.to_owned());
        }
    }
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        self.note(facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            *locked(&self.last_failure) = Some(reason.to_owned());
        }
    }
}

impl ConsumerContext for Context {}

impl HasAccess for Context {
    fn access(&self) -> &Access {
        &self.access
    }
}

pub struct Clients {
    unlock: Unlock,
    access: Mutex<Option<Arc<Access>>>,
    /// A refused login, and when it may be tried again.
    refusal: Mutex<Option<(Problem, Instant)>>,
    admin: Mutex<Option<Arc<Consumer>>>,
    idle_readers: Mutex<Vec<(ReaderKind, Consumer)>>,
    /// These come from the latest metadata that included the offsets topic.
    coordinators: Mutex<Coordinators>,
}

impl Clients {
    pub fn new(unlock: Unlock) -> Self {
        Self {
            unlock,
            access: Mutex::default(),
            refusal: Mutex::default(),
            admin: Mutex::default(),
            idle_readers: Mutex::default(),
            coordinators: Mutex::default(),
        }
    }

    /// Lends the shared client, which reads no records.
    pub fn with_admin<T>(&self, call: impl FnOnce(&Consumer) -> Result<T>) -> Result<T> {
        self.resetting_on_failure(|| {
            let admin = match &mut *locked(&self.admin) {
                Some(admin) => Arc::clone(admin),
                empty => Arc::clone(empty.insert(Arc::new(self.create(|_| {})?))),
            };
            let result = log_in(&admin).and_then(|()| call(&admin));
            // Log lines and errors queue up until they are polled, and a poll takes only one.
            for _ in 0..EVENTS_PER_CALL {
                drop(admin.poll(Duration::ZERO));
            }
            result
        })
    }

    /// Asks about groups, and asks once more through a new client if one of them has moved. The old
    /// client would go on asking the group's former coordinator for 15 minutes.
    pub fn about_groups<T>(
        &self,
        ask: impl Fn(&Consumer, &Coordinators) -> Vec<GroupResult<T>>,
    ) -> Result<Vec<Result<T>>> {
        let coordinators = locked(&self.coordinators).clone();
        let mut answers = self.with_admin(|admin| Ok(ask(admin, &coordinators)))?;
        if answers.iter().any(|answer| answer.as_ref().is_err_and(GroupFailure::is_moving)) {
            locked(&self.admin).take();
            answers = self.with_admin(|admin| Ok(ask(admin, &Coordinators::default())))?;
        }
        // A request that got no answer is still waiting in the client.
        if answers.iter().any(|answer| answer.as_ref().is_err_and(|failure| failure.code.is_none()))
        {
            let admin = locked(&self.admin).take();
            std::thread::spawn(move || drop(admin));
        }
        Ok(answers.into_iter().map(|answer| answer.map_err(|failure| failure.problem)).collect())
    }

    /// Lends a client that can be assigned partitions.
    pub fn with_reader<T>(
        &self,
        kind: ReaderKind,
        call: impl FnOnce(&Consumer) -> Result<T>,
    ) -> Result<T> {
        self.resetting_on_failure(|| {
            let idle = locked(&self.idle_readers).extract_if(.., |(idle, _)| *idle == kind).next();
            let reader = match idle {
                Some((_, reader)) => reader,
                None => self.create(|config| for_reading(config, kind))?,
            };
            let value = log_in(&reader).and_then(|()| call(&reader))?;
            *locked(&reader.context().last_read) = Some(Instant::now());
            let unassigned = reader.unassign().is_ok();
            let mut idle = locked(&self.idle_readers);
            let alike = idle.iter().filter(|(idle, _)| *idle == kind).count();
            if unassigned && alike < IDLE_READERS {
                idle.push((kind, reader));
            }
            Ok(value)
        })
    }

    pub fn has_reader(&self, kind: ReaderKind) -> bool {
        locked(&self.idle_readers).iter().any(|(idle, _)| *idle == kind)
    }

    pub fn access(&self) -> Result<Arc<Access>> {
        match &mut *locked(&self.access) {
            Some(access) => Ok(Arc::clone(access)),
            empty => Ok(Arc::clone(empty.insert(Arc::new(Access::new((self.unlock)()?)?)))),
        }
    }

    /// After a failure to connect, the next call starts afresh: from the bootstrap servers, with no
    /// back-off, and with the files read again.
    fn resetting_on_failure<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some((problem, try_again_at)) = &*locked(&self.refusal)
            && Instant::now() < *try_again_at
        {
            return Err(problem.clone());
        }
        call().inspect_err(|problem| {
            if problem.code.is_login() {
                let uses_ticket_cache = locked(&self.access)
                    .as_ref()
                    .is_some_and(|access| access.is_kerberos && access.keytab.is_none());
                let lasts = if uses_ticket_cache { TICKET_REFUSAL_LASTS } else { REFUSAL_LASTS };
                *locked(&self.refusal) = Some((problem.clone(), Instant::now() + lasts));
                locked(&self.idle_readers).clear();
            }
            if problem.code == Code::BrokerUnreachable || failure::is_lasting(problem) {
                locked(&self.admin).take();
                locked(&self.access).take();
            }
        })
    }

    fn create(&self, adjust: impl FnOnce(&mut ClientConfig)) -> Result<Consumer> {
        let access = self.access()?;
        let mut config = access.config();
        // No client joins its group. Without one, librdkafka assigns no partitions, and it crashes
        // when a broker says that it no longer coordinates a group that was asked about.
        config.set("group.id", format!("penstock-reader-{}", uuid::Uuid::new_v4()));
        adjust(&mut config);
        let context = Context {
            access: Arc::clone(&access),
            last_failure: Mutex::default(),
            last_read: Mutex::default(),
        };
        let client: Consumer =
            config.create_with_context(context).map_err(|error| access.unusable(&error))?;
        native::messages::log_to_context(&client);
        access.start(client.client())?;
        Ok(client)
    }
}

fn for_reading(config: &mut ClientConfig, kind: ReaderKind) {
    if kind == ReaderKind::Committed {
        config.set("isolation.level", "read_committed");
    }
    // Sizes that the connection sets are kept, because librdkafka refuses a fetch size below
    // `message.max.bytes`.
    if ["fetch.max.bytes", "message.max.bytes"].iter().all(|size| config.get(size).is_none()) {
        config.set("fetch.max.bytes", FETCH_BYTES);
    }
    config
        .set("enable.partition.eof", "true")
        .set("auto.offset.reset", "earliest")
        // Waiting at the end of a partition only delays the next page.
        .set("fetch.wait.max.ms", "10")
        // A search needs one fetch ahead of it. Anything further ahead is thrown away when the scan
        // returns.
        .set("fetch.queue.backoff.ms", "2")
        .set("queued.min.messages", if kind == ReaderKind::DeadLetters { "1000" } else { "20000" })
        .set("queued.max.messages.kbytes", "8192");
}

fn log_in(client: &Consumer) -> Result<()> {
    client.context().access.log_in(client.client())
}

impl Drop for Clients {
    /// Closing a client blocks, and this may be an async thread.
    fn drop(&mut self) {
        let admin = locked(&self.admin).take();
        let readers = std::mem::take(&mut *locked(&self.idle_readers));
        std::thread::spawn(move || {
            drop(admin);
            drop(readers);
        });
    }
}

pub fn metadata(clients: &Clients, topics: Option<&[String]>) -> Result<ClusterMetadata> {
    // A request names either one topic or all of them. If no topic is wanted, naming any one keeps
    // the reply small.
    let only = match topics {
        Some([]) => Some(OFFSETS_TOPIC),
        Some([only]) => Some(only.as_str()),
        _ => None,
    };
    clients.with_admin(|admin| {
        let ask = |timeout| {
            admin
                .fetch_metadata(only, timeout)
                .map_err(|error| failure(admin, &error, AskedAbout::Cluster))
        };
        let metadata = match ask(FIRST_TRY_TIMEOUT) {
            Err(first) if !failure::is_lasting(&first) => match ask(TIMEOUT) {
                // librdkafka reports a failure that repeats only once, so the first may say more.
                Err(second) if second.stage == Some(Stage::Tcp) => return Err(first),
                answer => answer?,
            },
            answer => answer?,
        };
        let is_denied = |topic: &&MetadataTopic| {
            topic.error().map(Into::into) == Some(RDKafkaErrorCode::TopicAuthorizationFailed)
        };
        if let Some([_]) = topics
            && let Some(topic) = metadata.topics().iter().find(is_denied)
        {
            return Err(explain(
                admin,
                RDKafkaErrorCode::TopicAuthorizationFailed,
                AskedAbout::Topic(topic.name(), Permission::Describe),
            ));
        }
        if let Some(offsets) = metadata.topics().iter().find(|it| it.name() == OFFSETS_TOPIC) {
            let leaders: BTreeMap<_, _> =
                offsets.partitions().iter().map(|p| (p.id(), p.leader())).collect();
            *locked(&clients.coordinators) = Coordinators(leaders.into_values().collect());
        }
        let advertised = metadata.brokers().iter().map(|b| format!("{}:{}", b.host(), b.port()));
        let topics =
            metadata.topics().iter().filter(|topic| !topic.partitions().is_empty()).map(|topic| {
                let mut partitions: Vec<_> =
                    topic.partitions().iter().map(|p| (p.id(), p.leader() >= 0)).collect();
                partitions.sort_unstable();
                (topic.name().to_owned(), partitions)
            });
        Ok(ClusterMetadata {
            cluster_id: admin.client().fetch_cluster_id(TIMEOUT),
            bootstrap: admin.context().access.bootstrap.clone(),
            advertised: advertised.collect(),
            any_broker: metadata.brokers().first().map_or(0, |broker| broker.id()),
            topics: topics.collect(),
        })
    })
}

pub fn watermarks(
    clients: &Clients,
    partitions: &[TopicPartition],
) -> Result<HashMap<TopicPartition, Watermarks>> {
    let starts = offsets(clients, partitions, Offset::Beginning)?;
    let ends = offsets(clients, partitions, Offset::End)?;
    let both = |(at, start): (TopicPartition, i64)| {
        let end = *ends.get(&at)?;
        Some((at, Watermarks { start, end }))
    };
    Ok(starts.into_iter().filter_map(both).collect())
}

/// Each partition's offset at its start, at its end, or at a time in milliseconds. With no record
/// that late, the answer is `i64::MAX`. A partition that could not be asked is left out.
pub fn offsets(
    clients: &Clients,
    partitions: &[TopicPartition],
    target: Offset,
) -> Result<HashMap<TopicPartition, i64>> {
    if partitions.is_empty() {
        return Ok(HashMap::new());
    }
    clients.with_admin(|admin| offsets_seen_by(admin, partitions, target, TIMEOUT))
}

/// Like [`offsets`], but at this client's isolation level.
pub fn offsets_seen_by(
    client: &Consumer,
    partitions: &[TopicPartition],
    target: Offset,
    timeout: Duration,
) -> Result<HashMap<TopicPartition, i64>> {
    let list = list(partitions.iter().map(|at| (at, target)))?;
    let answers = client
        .offsets_for_times(list, timeout)
        .map_err(|error| failure(client, &error, AskedAbout::Cluster))?;
    let mut known = HashMap::new();
    for answer in answers.elements() {
        if answer.error().is_err() {
            continue;
        }
        let offset = match (answer.offset(), target) {
            (Offset::Offset(offset), _) => offset,
            (Offset::End, Offset::Offset(_)) => i64::MAX,
            _ => continue,
        };
        known.insert(TopicPartition::new(answer.topic(), answer.partition()), offset);
    }
    Ok(known)
}

pub fn list<'a>(
    entries: impl IntoIterator<Item = (&'a TopicPartition, Offset)>,
) -> Result<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (at, offset) in entries {
        list.add_partition(&at.topic, at.partition)
            .set_offset(offset)
            .map_err(Problem::internal)?;
    }
    Ok(list)
}

pub fn failure(client: &Consumer, error: &KafkaError, asked_about: AskedAbout) -> Problem {
    explain(client, error.rdkafka_error_code().unwrap_or(RDKafkaErrorCode::Unknown), asked_about)
}

pub fn explain(client: &Consumer, code: RDKafkaErrorCode, asked_about: AskedAbout) -> Problem {
    drain_events(client);
    let Context { access, last_failure, .. } = &**client.context();
    failure::explain(access, code, locked(last_failure).take(), asked_about)
}

/// Delivers the client's queued errors to its context. Each poll gets a millisecond, because one
/// with no time at all would stop at the first log line.
fn drain_events(client: &Consumer) {
    for _ in 0..1000 {
        if client.poll(Duration::from_millis(1)).is_none() {
            break;
        }
    }
}
