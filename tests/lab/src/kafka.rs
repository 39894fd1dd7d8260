//! Topics and records on the lab's broker.

use std::io::{Read as _, Write as _};
use std::net::TcpStream;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow, ensure};
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::Lab;

#[derive(Debug, Clone, Default)]
pub struct Message {
    pub partition: i32,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(&'static str, Vec<u8>)>,
    /// Its timestamp, if not now.
    pub at: Option<SystemTime>,
}

impl Message {
    pub fn new(key: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Self {
        Self { key: Some(key.into()), value: Some(value.into()), ..Self::default() }
    }

    pub fn send(&self, producer: &BaseProducer, topic: &str) -> Result<()> {
        let headers = self.headers.iter().fold(OwnedHeaders::new(), |all, (key, value)| {
            all.insert(Header { key, value: Some(value) })
        });
        let mut record =
            BaseRecord::<[u8], [u8]>::to(topic).partition(self.partition).headers(headers);
        (record.key, record.payload) = (self.key.as_deref(), self.value.as_deref());
        if let Some(at) = self.at {
            record.timestamp = Some(at.duration_since(UNIX_EPOCH)?.as_millis().try_into()?);
        }
        producer.send(record).map_err(|(error, _)| error)?;
        producer.poll(Duration::ZERO);
        Ok(())
    }
}

impl Lab {
    pub fn client_config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.bootstrap);
        config
    }

    pub fn admin(&self) -> Result<AdminClient<DefaultClientContext>> {
        Ok(self.client_config().create()?)
    }

    pub fn producer(&self) -> Result<BaseProducer> {
        Ok(self
            .client_config()
            .set("enable.idempotence", "true")
            .set("message.max.bytes", "4000000")
            .create()?)
    }

    pub async fn create_topic(
        &self,
        name: &str,
        partitions: i32,
        settings: &[(&str, &str)],
    ) -> Result<()> {
        let topic = NewTopic {
            config: settings.to_vec(),
            ..NewTopic::new(name, partitions, TopicReplication::Fixed(1))
        };
        for result in self.admin()?.create_topics([&topic], &AdminOptions::new()).await? {
            result.map_err(|(topic, code)| anyhow!("{topic} was not created: {code}"))?;
        }
        Ok(())
    }

    /// Gives each group this position on the topic's first partition. librdkafka would need a client
    /// for each group, so this writes version 2 of Kafka's OffsetCommit itself.
    pub fn commit(&self, groups: &[String], topic: &str, position: i64) -> Result<()> {
        let text = |text: &str| [&(text.len() as i16).to_be_bytes(), text.as_bytes()].concat();
        let (header, one, none) = ([0, 8, 0, 2, 0, 0, 0, 0, 0, 0], 1_i32.to_be_bytes(), text(""));
        let no_member_or_retention = [&[0xff; 4], &none[..], &[0xff; 8]].concat();
        let offsets =
            [&one[..], &text(topic), &one, &[0; 4], &position.to_be_bytes(), &none].concat();
        let mut broker = TcpStream::connect(&self.bootstrap)?;
        for group in groups {
            let request = [&header[..], &text(group), &no_member_or_retention, &offsets].concat();
            broker.write_all(&[&(request.len() as i32).to_be_bytes(), &request[..]].concat())?;
            let mut length = [0; 4];
            broker.read_exact(&mut length)?;
            let mut reply = vec![0; u32::from_be_bytes(length) as usize];
            broker.read_exact(&mut reply)?;
            ensure!(reply.ends_with(&[0, 0]), "{group} did not commit: {reply:?}");
        }
        Ok(())
    }

    /// Returns once the broker has them all.
    pub fn produce(&self, topic: &str, messages: impl IntoIterator<Item = Message>) -> Result<()> {
        let producer = self.producer()?;
        messages.into_iter().try_for_each(|message| message.send(&producer, topic))?;
        Ok(producer.flush(crate::PATIENCE)?)
    }
}
