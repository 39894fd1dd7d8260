//! Reads Kafka's groups, offsets and records. Only a [`Producer`] writes.
//!
//! Reading changes nothing: no client made here subscribes, commits or creates a topic, and none
//! carries a watched group's id. The crate must never know which system's workload it looks at.

mod access;
mod client;
mod coordinators;
mod failure;
mod kerberos;
mod lag;
mod native;
mod oauth;
mod producer;
mod reader;
mod route;
mod scan;
mod topics;
mod transactions;

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use penstock_model::connection::{KafkaSettings, ResolvedSecrets};
use penstock_model::offsets::{
    Member, RecordId, ScanRange, Subscription, TopicPartition, Watermarks,
};
use penstock_model::record::Record;
use penstock_model::repair::TopicLimits;
use penstock_model::watch::expiry::Retention;
use penstock_model::{Problem, Result, Stage};
use penstock_tunnel::{Address, Tunnel};
use secrecy::SecretString;

use crate::client::{Clients, ReaderKind};
pub use crate::lag::GroupLag;
pub use crate::producer::Producer;
pub use crate::reader::{Limit, Page};
use crate::scan::Stops;
pub use crate::scan::{Pick, ScanResult, Shares};
pub use crate::transactions::Marks;

/// Committed positions of one group.
pub type Positions = HashMap<TopicPartition, i64>;

/// Fetches the settings with their secrets. It is called on a thread that may block.
pub type Unlock = Box<dyn Fn() -> Result<Opened> + Send + Sync>;

/// Makes a login token, and says when it expires. It is called on a thread that may block.
pub type Signer = Box<dyn Fn() -> Result<(SecretString, Timestamp)> + Send + Sync>;

pub struct Opened {
    pub settings: KafkaSettings,
    pub secrets: ResolvedSecrets,
    /// Only MSK's IAM login has a signer.
    pub signer: Option<Signer>,
    pub tunnel: Option<Tunnel>,
}

/// One Kafka cluster. Clients are made on first use and kept for the next call.
#[derive(Clone)]
pub struct Kafka {
    clients: Arc<Clients>,
    reader: ReaderKind,
}

#[derive(Debug, Clone)]
pub struct ClusterMetadata {
    pub cluster_id: Option<String>,
    pub bootstrap: Vec<String>,
    /// Each broker's own `host:port`.
    pub advertised: Vec<String>,
    any_broker: i32,
    /// Each topic's partitions, and whether each has a leader.
    pub topics: BTreeMap<String, Vec<(i32, bool)>>,
}

impl ClusterMetadata {
    /// `None` if there is no such topic.
    pub fn partitions_of(&self, topic: &str) -> Option<Vec<TopicPartition>> {
        let partitions = self.topics.get(topic)?;
        Some(partitions.iter().map(|(number, _)| TopicPartition::new(topic, *number)).collect())
    }
}

impl Kafka {
    pub fn new(unlock: Unlock) -> Self {
        Self { clients: Arc::new(Clients::new(unlock)), reader: ReaderKind::Uncommitted }
    }

    /// The same cluster, with just the records that this subscriber is given.
    #[must_use]
    pub fn as_seen_by(&self, subscription: &Subscription) -> Self {
        Self { reader: ReaderKind::of(subscription.only_committed), ..self.clone() }
    }

    /// The same cluster, read with few records fetched ahead, since each holds a stack trace.
    #[must_use]
    pub fn for_dead_letters(&self) -> Self {
        Self { reader: ReaderKind::DeadLetters, ..self.clone() }
    }

    /// Whether librdkafka takes these settings. It may block.
    pub fn check(opened: Opened) -> Result<()> {
        access::Access::new(opened).map(drop)
    }

    /// The bootstrap servers, which may come from a file, and whether they are reached over TLS.
    pub async fn address(&self) -> Result<(String, bool)> {
        self.blocking(|clients| {
            clients.access().map(|access| (access.bootstrap.join(", "), access.has_tls))
        })
        .await
    }

    /// The cluster's identity, with the named topics, or with all of them.
    pub async fn metadata(&self, topics: Option<Vec<String>>) -> Result<ClusterMetadata> {
        self.blocking(move |clients| client::metadata(clients, topics.as_deref())).await
    }

    /// Tries a connection to each broker, at the address that clients are told to use.
    pub async fn check_advertised(&self, metadata: &ClusterMetadata) -> Result<()> {
        let access = self.blocking(Clients::access).await?;
        let mut attempts = tokio::task::JoinSet::new();
        for address in metadata.advertised.clone() {
            attempts.spawn(try_broker(
                address,
                access.route.as_ref().map(|route| route.tunnel.clone()),
            ));
        }
        attempts.join_all().await.into_iter().collect()
    }

    /// Connects the reader that a marked read starts with, while the caller finds out where to
    /// read. Any failure shows at that read. A connection with a login is not prepared, so that a
    /// wrong password is not tried twice.
    pub async fn prepare_to_read(&self, topic: String) {
        let kind = ReaderKind::Committed;
        let prepare = move |clients: &Clients| -> Result<()> {
            if clients.access()?.has_login {
                return Ok(());
            }
            clients.with_reader(kind, |reader| reader::fetch_leaders(reader, &topic))
        };
        if !self.clients.has_reader(kind) {
            self.blocking(prepare).await.ok();
        }
    }

    /// Each group's committed positions. The requests travel together.
    pub async fn positions(&self, groups: Vec<String>) -> Result<Vec<Result<Positions>>> {
        self.blocking(move |clients| {
            clients.about_groups(|admin, routes| native::positions(admin, &groups, routes))
        })
        .await
    }

    /// Each group's members. The requests travel together.
    pub async fn members(&self, groups: Vec<String>) -> Result<Vec<Result<Vec<Member>>>> {
        self.blocking(move |clients| {
            clients.about_groups(|admin, routes| native::members(admin, &groups, routes))
        })
        .await
    }

    /// The names of the consumer groups that this login may see.
    pub async fn groups(&self) -> Result<Vec<String>> {
        self.blocking(|clients| clients.with_admin(native::groups)).await
    }

    /// Fails if the broker says that this login may not write to the topic. It writes nothing.
    pub async fn check_may_write(&self, topic: String) -> Result<()> {
        self.blocking(move |clients| {
            clients.with_admin(|admin| native::check_may_write(admin, &topic))
        })
        .await
    }

    /// Only an operation that has passed the gate may use this. It blocks. `largest_batch` is the
    /// lowest `max.message.bytes` of the topics that will be written to, if that is known.
    pub fn producer(&self, largest_batch: Option<usize>) -> Result<Producer> {
        Producer::new(self.clients.access()?, largest_batch)
    }

    /// How long each topic keeps records, and how long the broker keeps a group's offsets. Whatever
    /// the broker will not describe is left out.
    pub async fn retention(
        &self,
        topics: Vec<String>,
    ) -> Result<(HashMap<String, Retention>, Option<SignedDuration>)> {
        self.blocking(move |clients| topics::retention(clients, &topics)).await
    }

    /// The time of the first record from each offset on, where there is one that has a time.
    pub async fn record_times(
        &self,
        from: Positions,
    ) -> Result<HashMap<TopicPartition, Timestamp>> {
        let firsts =
            self.blocking(move |clients| Ok(reader::first_records(clients, false, &from))).await?;
        let dated = |(at, first)| match first {
            reader::First::Record(time) => Some((at, time?)),
            reader::First::Nothing => None,
        };
        Ok(firsts.into_iter().filter_map(dated).collect())
    }

    /// The start and end of each partition that could be asked.
    pub async fn watermarks(
        &self,
        partitions: Vec<TopicPartition>,
    ) -> Result<HashMap<TopicPartition, Watermarks>> {
        self.blocking(move |clients| client::watermarks(clients, &partitions)).await
    }

    /// The first offset at or after a time, or `i64::MAX`, for each partition that could be asked.
    pub async fn offsets_at(
        &self,
        partitions: Vec<TopicPartition>,
        time: Timestamp,
    ) -> Result<Positions> {
        let target = rdkafka::Offset::Offset(time.as_millisecond().max(0));
        self.blocking(move |clients| client::offsets(clients, &partitions, target)).await
    }

    pub async fn topic_limits(&self, topic: String) -> Result<TopicLimits> {
        self.blocking(move |clients| {
            let metadata = client::metadata(clients, Some(std::slice::from_ref(&topic)))?;
            topics::limits(clients, &metadata, &topic)
        })
        .await
    }

    /// Reads several partitions for a moment, and keeps what `pick` chooses. It blocks, unlike the
    /// async calls, so that `pick` need not be sent to another thread.
    pub fn scan(
        &self,
        topic: &str,
        ranges: Vec<ScanRange>,
        limit: Limit,
        mut pick: impl FnMut(&Record<&[u8]>, i32) -> bool,
    ) -> Result<ScanResult> {
        self.clients.with_reader(self.reader, |reader| {
            scan::scan(reader, topic, ranges, limit, Stops::IN_SLICES, &mut pick)
        })
    }

    /// Like [`Self::scan`], but it also reads aborted records, and marks them for people to see. It
    /// also tells of records that were deleted before it reached them.
    pub fn scan_marked(
        &self,
        topic: &str,
        ranges: Vec<ScanRange>,
        limit: Limit,
        shares: Shares,
        pick: &mut Pick,
    ) -> Result<ScanResult> {
        let stops = Stops { shares, ..Stops::IN_SLICES };
        let scan = transactions::scan(&self.clients, topic, ranges, limit, stops, pick)?;
        Ok(ScanResult { deleted: scan::deleted_in(&self.clients, topic, &scan)?, ..scan })
    }

    /// The first records in `from..until`, aborted ones included, with their marks.
    pub async fn read_forward_marked(
        &self,
        at: TopicPartition,
        from: i64,
        until: i64,
        limit: Limit,
    ) -> Result<(Page, Marks)> {
        self.blocking(move |clients| {
            let ranges = vec![ScanRange::new(at.partition, from, until)];
            let stops = Stops { after_a_time_slice: false, ..Stops::IN_SLICES };
            let scan =
                transactions::scan(clients, &at.topic, ranges, limit, stops, &mut |_, _| true)?;
            let records = scan.records.into_iter().map(|(_, record)| record).collect();
            Ok((Page { records, covers: from..scan.spans[0].from.0 }, scan.marks))
        })
        .await
    }

    /// The last records in `from..until`, aborted ones included, with their marks.
    pub async fn read_backward_marked(
        &self,
        at: TopicPartition,
        from: i64,
        until: i64,
        limit: Limit,
    ) -> Result<(Page, Marks)> {
        self.blocking(move |clients| {
            let page = clients.with_reader(ReaderKind::Uncommitted, |reader| {
                reader::backward(reader, &at, from..until, limit)
            })?;
            let places = page.records.iter().map(|record| (at.partition, record.offset));
            let marks = transactions::marks(clients, &at.topic, places.collect());
            Ok((page, marks))
        })
        .await
    }

    /// Shows `visit` every record of the ranges, until it breaks off, and returns how far that got.
    /// It blocks.
    pub fn visit(
        &self,
        topic: &str,
        mut ranges: Vec<ScanRange>,
        mut visit: impl FnMut(&Record<&[u8]>, i32) -> ControlFlow<()>,
    ) -> Result<Vec<ScanRange>> {
        let mut goes_on = true;
        while goes_on && ranges.iter().any(|range| range.left() > 0) {
            let pick = |record: &Record<&[u8]>, partition| {
                goes_on = visit(record, partition).is_continue();
                // Picking a record ends a scan that has room for one.
                !goes_on
            };
            ranges = self.scan(topic, ranges, Limit::ONE, pick)?.spans;
        }
        Ok(ranges)
    }

    /// The one record at this place, if the log still has it.
    pub async fn record(&self, id: &RecordId) -> Result<Option<Record>> {
        let offset = id.offset.0;
        let until = offset.saturating_add(1);
        let mut page = self.read_forward(id.at.clone(), offset, until, Limit::ONE).await?;
        Ok(page.records.pop())
    }

    /// The first records in `from..until`.
    pub async fn read_forward(
        &self,
        at: TopicPartition,
        from: i64,
        until: i64,
        limit: Limit,
    ) -> Result<Page> {
        let kind = self.reader;
        self.blocking(move |clients| {
            clients.with_reader(kind, |reader| reader::forward(reader, &at, from..until, limit))
        })
        .await
    }

    /// The last records in `from..until`.
    pub async fn read_backward(
        &self,
        at: TopicPartition,
        from: i64,
        until: i64,
        limit: Limit,
    ) -> Result<Page> {
        let kind = self.reader;
        self.blocking(move |clients| {
            clients.with_reader(kind, |reader| reader::backward(reader, &at, from..until, limit))
        })
        .await
    }

    /// Position, end and lag of every partition of each subscription.
    pub async fn lag(
        &self,
        metadata: &ClusterMetadata,
        subscriptions: &[&Subscription],
    ) -> Result<Vec<Result<GroupLag>>> {
        lag::lag(self, metadata, subscriptions).await
    }

    /// Runs `call` on a thread that may block, because every librdkafka call does.
    async fn blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Clients) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let clients = Arc::clone(&self.clients);
        tokio::task::spawn_blocking(move || call(&clients)).await.map_err(Problem::internal)?
    }
}

async fn try_broker(address: String, tunnel: Option<Tunnel>) -> Result<()> {
    if let Some(tunnel) = tunnel {
        let broker =
            Address::parse(&address).ok_or_else(|| failure::unreachable_broker(&address))?;
        return tunnel.probe(&broker).await.map_err(|why| route::of_broker(why).at(Stage::Brokers));
    }
    let connecting = tokio::net::TcpStream::connect(&address);
    let why = match tokio::time::timeout(client::TIMEOUT, connecting).await {
        Ok(Ok(_)) => return Ok(()),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "no answer".to_owned(),
    };
    Err(failure::unreachable_broker(&address).detail(why))
}
