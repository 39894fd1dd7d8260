//! The stand-in's connectors, and how their operations run.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{LOG_GROUP, LogGroup, Query, REGION};

const ACCOUNT: &str = "111122223333";

pub struct World {
    pub connectors: Vec<Connector>,
    /// How long an operation takes.
    pub takes: Duration,
    /// While set, no operation ends.
    pub frozen: bool,
    /// AWS may return fewer than were asked for.
    pub page_size: usize,
    /// Permissions that every login lacks.
    pub denied: Vec<&'static str>,
    /// By permission: what happens to its next calls, in order.
    pub faults: HashMap<&'static str, VecDeque<Fault>>,
    pub calls: Vec<Call>,
    /// Every metric that CloudWatch was asked for.
    pub billed: Vec<Query>,
    /// The name of a metric whose queries fail, in a reply that does not.
    pub failing_metric: Option<&'static str>,
    pub logs: LogGroup,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub permission: String,
    pub access_key: String,
    pub query: HashMap<String, String>,
    pub body: Value,
    pub at: Instant,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Throttled,
    /// It answers 500, and does nothing.
    Breaks,
    /// It does what was asked, and then answers 500.
    LosesTheReply,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Pause,
    Resume,
    Restart,
    Update,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Completes,
    /// It fails, and the connector is as it was. An update is rolled back.
    NeverArrives,
    /// It fails with the connector in the state that was asked for.
    TasksLag,
    /// It fails, and the connector stays PAUSING or RESUMING for good.
    Sticks,
}

pub struct Connector {
    pub name: String,
    pub state: &'static str,
    pub config: Value,
    pub autoscaled: bool,
    pub connect_version: &'static str,
    pub bootstrap: String,
    /// False for one that is older than RestartConnector.
    pub restarts: bool,
    /// How its operations end.
    pub ending: Ending,
    pub version: u32,
    /// Its `workerLogDelivery`.
    pub log_delivery: Value,
    /// While set, it can be listed and not described.
    pub is_throttled: bool,
    pub(super) operations: Vec<Operation>,
    created_at: Timestamp,
    deleted_at: Option<Instant>,
}

pub(super) struct Operation {
    pub arn: String,
    kind: Kind,
    state: String,
    created_at: Timestamp,
    ended_at: Option<Timestamp>,
    began: Instant,
    from: &'static str,
    error: Option<(&'static str, &'static str)>,
    /// Before, then after.
    configs: Option<(Value, Value)>,
}

impl World {
    pub(super) fn new(connectors: impl IntoIterator<Item = Connector>) -> Self {
        Self {
            connectors: connectors.into_iter().collect(),
            takes: Duration::from_millis(700),
            frozen: false,
            page_size: 100,
            denied: Vec::new(),
            faults: HashMap::new(),
            calls: Vec::new(),
            billed: Vec::new(),
            failing_metric: None,
            logs: LogGroup::new(),
        }
    }

    pub fn connector(&mut self, name: &str) -> &mut Connector {
        let found = self.connectors.iter_mut().find(|connector| connector.name == name);
        found.unwrap_or_else(|| panic!("there is no connector {name}"))
    }

    pub fn calls_to(&self, permission: &str) -> Vec<Call> {
        self.calls.iter().filter(|call| call.permission == permission).cloned().collect()
    }

    pub(super) fn catch_up(&mut self) {
        let is_due = |since: Instant| !self.frozen && since.elapsed() >= self.takes;
        self.connectors.retain(|connector| !connector.deleted_at.is_some_and(is_due));
        for connector in &mut self.connectors {
            if connector.running_operation().is_some_and(|operation| is_due(operation.began)) {
                connector.advance();
            }
        }
    }
}

impl Connector {
    /// A running sink on a topic of its own name.
    pub fn sink(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            state: "RUNNING",
            config: json!({
                "connector.class": "io.confluent.connect.s3.S3SinkConnector",
                "tasks.max": "2",
                "topics": name,
            }),
            autoscaled: false,
            connect_version: "3.7.x",
            bootstrap: format!("b-1.shop.a1b2c3.c2.kafka.{REGION}.amazonaws.com:9098"),
            restarts: true,
            ending: Ending::Completes,
            version: 1,
            log_delivery: json!({ "cloudWatchLogs": { "enabled": true, "logGroup": LOG_GROUP } }),
            is_throttled: false,
            operations: Vec::new(),
            created_at: Timestamp::now() - SignedDuration::from_hours(48),
            deleted_at: None,
        }
    }

    #[must_use]
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn arn(&self) -> String {
        self.arn_of("connector")
    }

    /// Returns the operation's ARN, or AWS's reason for a 400.
    pub fn begin(&mut self, kind: Kind, config: Option<Value>) -> Result<String, String> {
        let (allowed, passing): (&[&str], _) = match kind {
            Kind::Pause => (&["RUNNING"], "PAUSING"),
            Kind::Resume => (&["PAUSED"], "RESUMING"),
            Kind::Restart => (&["RUNNING", "PAUSED"], "RESTARTING"),
            Kind::Update => (&["RUNNING", "PAUSED"], "UPDATING"),
        };
        self.check_state(allowed)?;
        if kind == Kind::Restart && !self.restarts {
            return Err("This connector does not support the operation.".into());
        }
        let arn = format!("{}/{}", self.arn_of("connector-operation"), self.operations.len() + 1);
        self.version += u32::from(config.is_some());
        self.operations.push(Operation {
            arn: arn.clone(),
            kind,
            state: format!("{}_IN_PROGRESS", kind.word()),
            created_at: Timestamp::now(),
            ended_at: None,
            began: Instant::now(),
            from: std::mem::replace(&mut self.state, passing),
            error: None,
            configs: config.map(|config| (self.config.clone(), config)),
        });
        Ok(arn)
    }

    pub(super) fn delete(&mut self) -> Result<(), String> {
        self.check_state(&["RUNNING", "PAUSED", "FAILED"])?;
        (self.state, self.deleted_at) = ("DELETING", Some(Instant::now()));
        Ok(())
    }

    fn check_state(&self, allowed: &[&str]) -> Result<(), String> {
        match allowed.contains(&self.state) {
            true => Ok(()),
            false => Err(format!("The operation is not allowed in the state {}.", self.state)),
        }
    }

    fn running_operation(&self) -> Option<&Operation> {
        self.operations.last().filter(|operation| operation.ended_at.is_none())
    }

    fn advance(&mut self) {
        let Some(operation) = self.operations.last_mut() else { return };
        let (kind, word) = (operation.kind, operation.kind.word());
        let wanted = match kind {
            Kind::Pause => "PAUSED",
            Kind::Resume => "RUNNING",
            Kind::Restart | Kind::Update => operation.from,
        };
        let unreachable = ("KafkaConnect.BrokerUnreachable", "The brokers could not be reached.");
        let lagged = (
            "KafkaConnect.ConnectorNotReachedTargetState",
            "Some tasks did not reach the target state in time.",
        );
        let failed = format!("{word}_FAILED");
        (operation.state, self.state, operation.error) = match (self.ending, kind) {
            _ if operation.state == "ROLLBACK_IN_PROGRESS" => {
                ("ROLLBACK_COMPLETE".into(), operation.from, operation.error)
            }
            (Ending::Completes, _) => (format!("{word}_COMPLETE"), wanted, None),
            (_, Kind::Update) => ("ROLLBACK_IN_PROGRESS".into(), self.state, Some(unreachable)),
            (Ending::NeverArrives, _) => (failed, operation.from, Some(unreachable)),
            (Ending::Sticks, Kind::Pause | Kind::Resume) => (failed, self.state, Some(unreachable)),
            (Ending::TasksLag | Ending::Sticks, _) => (failed, wanted, Some(lagged)),
        };
        operation.began = Instant::now();
        operation.ended_at = (!operation.state.ends_with("IN_PROGRESS")).then(Timestamp::now);
        if let (Some((_, config)), "UPDATE_COMPLETE") = (&operation.configs, &*operation.state) {
            self.config = config.clone();
        }
    }

    fn arn_of(&self, kind: &str) -> String {
        let id = self.created_at.as_nanosecond();
        format!("arn:aws:kafkaconnect:{REGION}:{ACCOUNT}:{kind}/{}/{id:x}-2", self.name)
    }

    pub(super) fn summary(&self) -> Value {
        let percent = |n: u32| json!({ "cpuUtilizationPercentage": n });
        let capacity = match self.autoscaled {
            false => json!({ "provisionedCapacity": { "mcuCount": 2, "workerCount": 3 } }),
            true => json!({ "autoScaling": {
                "mcuCount": 1, "minWorkerCount": 1, "maxWorkerCount": 4,
                "scaleInPolicy": percent(20), "scaleOutPolicy": percent(80),
            } }),
        };
        let plugin =
            format!("arn:aws:kafkaconnect:{REGION}:{ACCOUNT}:custom-plugin/shop-plugins/7-2");
        let vpc = json!({ "subnets": ["subnet-1"], "securityGroups": ["sg-1"] });
        json!({
            "capacity": capacity,
            "connectorArn": self.arn(),
            "connectorName": self.name,
            "connectorState": self.state,
            "creationTime": self.created_at,
            "currentVersion": format!("V{}", self.version),
            "kafkaCluster": { "apacheKafkaCluster": { "bootstrapServers": self.bootstrap, "vpc": vpc } },
            "kafkaClusterClientAuthentication": { "authenticationType": "IAM" },
            "kafkaClusterEncryptionInTransit": { "encryptionType": "TLS" },
            "kafkaConnectVersion": self.connect_version,
            "logDelivery": { "workerLogDelivery": self.log_delivery },
            "plugins": [{ "customPlugin": { "customPluginArn": plugin, "revision": 3 } }],
            "serviceExecutionRoleArn": format!("arn:aws:iam::{ACCOUNT}:role/connectors"),
        })
    }

    pub(super) fn description(&self) -> Value {
        let mut description = self.summary();
        description["connectorConfiguration"] = self.config.clone();
        if self.state == "FAILED" {
            description["stateDescription"] = json!({
                "code": "InvalidInput.InvalidConnectorConfiguration",
                "message": "The connector configuration is invalid.",
            });
        }
        description
    }
}

impl Operation {
    pub fn summary(&self) -> Value {
        let kind = match self.kind {
            Kind::Update => "UPDATE_CONNECTOR_CONFIGURATION".to_owned(),
            other => format!("{}_CONNECTOR", other.word()),
        };
        let mut summary = json!({
            "connectorOperationArn": self.arn,
            "connectorOperationState": self.state,
            "connectorOperationType": kind,
            "creationTime": self.created_at,
        });
        if let Some(at) = self.ended_at {
            summary["endTime"] = json!(at);
        }
        summary
    }

    pub fn description(&self, connector: &Connector) -> Value {
        let mut description = self.summary();
        description["connectorArn"] = json!(connector.arn());
        if let Some((code, message)) = self.error {
            description["errorInfo"] = json!({ "code": code, "message": message });
        }
        // AWS has step types only for updates.
        if let Some((before, after)) = &self.configs {
            let states = match (self.error, self.ended_at) {
                (Some(_), _) => ["COMPLETED", "COMPLETED", "FAILED", "CANCELLED"],
                (None, Some(_)) => ["COMPLETED"; 4],
                (None, None) => ["COMPLETED", "IN_PROGRESS", "PENDING", "PENDING"],
            };
            let steps = [
                "INITIALIZE_UPDATE",
                "UPDATE_CONNECTOR_CONFIGURATION",
                "VALIDATE_UPDATE",
                "FINALIZE_UPDATE",
            ];
            let step = |(step, state)| json!({ "stepType": step, "stepState": state });
            description["operationSteps"] = steps.into_iter().zip(states).map(step).collect();
            description["originConnectorConfiguration"] = before.clone();
            description["targetConnectorConfiguration"] = after.clone();
        }
        description
    }
}

impl Kind {
    fn word(self) -> String {
        format!("{self:?}").to_uppercase()
    }
}
