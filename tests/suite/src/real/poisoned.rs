//! A sink that has failed on records among good ones, and what a recovery promises about it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use penstock_lab::{Lab, Message, until};
use serde_json::{Value, json};

/// JsonConverter refuses this.
pub const NOT_JSON: &str = "id=1;total=12,00";
/// This passes the converter, but `with_transform` makes a sink fail on it.
pub const NOT_AN_OBJECT: &str = "[1]";

pub struct Poisoned {
    pub name: &'static str,
    lab: &'static Lab,
    /// Each good record's value, as the sink writes it.
    good: BTreeSet<String>,
    pub config: Value,
}

/// The partition, offset and value of a record that is not like the others.
pub type Odd = (i32, i64, &'static str);

pub fn with_transform() -> Value {
    json!({
        "transforms": "keep",
        "transforms.keep.type": "org.apache.kafka.connect.transforms.ReplaceField$Value",
        "transforms.keep.include": "id",
    })
}

impl Poisoned {
    /// A topic of this many partitions and offsets, with a task for each partition.
    pub async fn start(
        lab: &'static Lab,
        name: &'static str,
        (partitions, length): (i32, i64),
        odd: &[Odd],
        extra: Value,
    ) -> Result<Self> {
        lab.create_topic(name, partitions, &[]).await?;
        let good = Self::fill(lab, name, (partitions, length), odd)?;
        Self::on_topic(lab, name, partitions, good, extra).await
    }

    /// Produces a topic's records, and returns the good ones.
    pub fn fill(
        lab: &Lab,
        name: &str,
        (partitions, length): (i32, i64),
        odd: &[Odd],
    ) -> Result<BTreeSet<String>> {
        let mut good = BTreeSet::new();
        let places = (0..length)
            .flat_map(|offset| (0..partitions).map(move |partition| (partition, offset)));
        lab.produce(
            name,
            places.map(|(partition, offset)| {
                let id = format!("{partition}-{offset}");
                let value = match odd.iter().find(|(p, o, _)| (*p, *o) == (partition, offset)) {
                    Some((.., value)) => (*value).to_owned(),
                    None => {
                        good.insert(format!("{{id={id}}}"));
                        json!({ "id": id }).to_string()
                    }
                };
                Message { partition, ..Message::new(id, value) }
            }),
        )?;
        Ok(good)
    }

    /// For a topic that already has its records.
    pub async fn on_topic(
        lab: &'static Lab,
        name: &'static str,
        tasks: i32,
        good: BTreeSet<String>,
        mut extra: Value,
    ) -> Result<Self> {
        extra["value.converter"] = json!("org.apache.kafka.connect.json.JsonConverter");
        extra["value.converter.schemas.enable"] = json!("false");
        extra["output.file"] = json!(format!("{name}.out"));
        extra["connection.password"] = json!("first-secret");
        lab.create_sink(name, name, tasks as u32, extra).await?;
        until("every task to fail", async || {
            Ok((lab.states(name).await?.matches("FAILED").count() == tasks as usize).then_some(()))
        })
        .await?;
        Ok(Self { name, lab, good, config: lab.config(name).await? })
    }

    pub async fn assert_config_is_as_it_was(&self) -> Result<()> {
        assert_eq!(self.lab.config(self.name).await?, self.config);
        Ok(())
    }

    pub fn delivered(&self) -> Vec<String> {
        let output = fs::read_to_string(self.lab.folder.join(format!("{}.out", self.name)));
        output.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// Every good record has been delivered and nothing else has, and every task runs.
    pub async fn assert_delivers_the_rest(&self) -> Result<()> {
        let delivered = || self.delivered().into_iter().collect::<BTreeSet<_>>();
        let waited = until("the good records", async || {
            Ok(delivered().is_superset(&self.good).then_some(()))
        })
        .await;
        let wrong: Vec<_> =
            delivered().symmetric_difference(&self.good).take(10).cloned().collect();
        assert!(wrong.is_empty(), "lost, or delivered wrongly: {wrong:?}");
        let states = self.lab.states(self.name).await?;
        assert!(states.split([':', ' ']).all(|state| ["RUNNING", ""].contains(&state)), "{states}");
        waited
    }

    /// The whole promise. `saved` is the path that the operation gave.
    pub async fn assert_recovered(&self, saved: &Value, bad: &[Odd]) -> Result<()> {
        self.assert_delivers_the_rest().await?;
        self.assert_config_is_as_it_was().await?;
        let text = fs::read_to_string(Path::new(saved.as_str().unwrap_or_default()))?;
        let mut lines = Vec::new();
        for line in text.lines() {
            let line: Value = serde_json::from_str(line)?;
            lines.push(json!([line["topic"], line["partition"], line["offset"], line["value"]]));
        }
        let expected = bad.iter().map(|(partition, offset, value)| {
            json!([self.name, partition, offset.to_string(), value])
        });
        let mut expected: Vec<_> = expected.collect();
        [&mut lines, &mut expected].into_iter().for_each(|all| all.sort_by_key(Value::to_string));
        assert_eq!(lines, expected);
        Ok(())
    }
}
