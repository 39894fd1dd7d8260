//! One reconcile: config, state, offsets, restarts, a reading of the status, auto-restart.

use std::sync::atomic::Ordering;

use anyhow::{Result, anyhow, bail, ensure};
use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};

use super::{CONNECTOR, Shared};
use crate::Lab;
use crate::kubernetes::items;

pub const OFFSETS: &str = "strimzi.io/connector-offsets";
const OFFSETS_OF: &str = "strimzi.io/mirrormaker-connector";

pub struct Connector {
    pub name: String,
    spec: Value,
    config: Value,
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn connectors(resource: &Value, lab: &Lab) -> Vec<Connector> {
    let connector = |name: String, spec: &Value, mut config: Value| {
        for (key, value) in spec["config"].as_object().into_iter().flatten() {
            config[key] = json!(text(value));
        }
        config.as_object_mut().and_then(|it| it.remove("connector.plugin.version"));
        if !spec["version"].is_null() {
            config["connector.plugin.version"] = spec["version"].clone();
        }
        if !spec["tasksMax"].is_null() {
            config["tasks.max"] = json!(text(&spec["tasksMax"]));
        }
        config["name"] = json!(name);
        Connector { name, spec: spec.clone(), config }
    };
    let spec = &resource["spec"];
    if resource["kind"] == CONNECTOR {
        return vec![connector(
            text(&resource["metadata"]["name"]),
            spec,
            json!({ "connector.class": spec["class"] }),
        )];
    }
    let mut all = Vec::new();
    for mirror in items(&spec["mirrors"]) {
        let source = text(mirror.pointer("/source/alias").unwrap_or(&mirror["sourceCluster"]));
        let target = text(spec.pointer("/target/alias").unwrap_or(&mirror["targetCluster"]));
        for role in ["Source", "Checkpoint", "Heartbeat"] {
            let bytes = "org.apache.kafka.connect.converters.ByteArrayConverter";
            let config = json!({
                "connector.class": format!("org.apache.kafka.connect.mirror.Mirror{role}Connector"),
                "source.cluster.alias": source, "source.cluster.bootstrap.servers": lab.bootstrap,
                "target.cluster.alias": target, "target.cluster.bootstrap.servers": lab.bootstrap,
                "topics": mirror["topicsPattern"], "groups": mirror["groupsPattern"],
                "key.converter": bytes, "value.converter": bytes,
            });
            let own = mirror.get(format!("{}Connector", role.to_lowercase()));
            all.extend(own.map(|own| {
                connector(format!("{source}->{target}.Mirror{role}Connector"), own, config)
            }));
        }
    }
    all
}

struct Pass<'a> {
    operator: &'a Shared,
    resource: Value,
    warnings: Vec<Value>,
}

impl Shared {
    pub(super) async fn reconcile(&self, resource: Value) -> Result<()> {
        let (old, mut pass) =
            (resource["status"].clone(), Pass { operator: self, resource, warnings: Vec::new() });
        let generation = pass.resource["metadata"]["generation"].clone();
        let mut status = match pass.annotation("strimzi.io/pause-reconciliation") {
            Some(_) => {
                json!({ "conditions": [condition("ReconciliationPaused", None)], "observedGeneration": old["observedGeneration"].as_i64().unwrap_or(0) })
            }
            None => {
                let failed = |error: anyhow::Error| json!({ "conditions": [condition("NotReady", Some(("CompletionException", &error.to_string())))] });
                let mut status = pass.run().await.unwrap_or_else(failed);
                status["observedGeneration"] = generation;
                status
            }
        };
        let mut earlier = old;
        for condition in earlier["conditions"].as_array_mut().into_iter().flatten() {
            condition.as_object_mut().and_then(|it| it.remove("lastTransitionTime"));
        }
        if earlier != status {
            for condition in status["conditions"].as_array_mut().into_iter().flatten() {
                condition["lastTransitionTime"] = json!(Timestamp::now());
            }
            let (kind, name) = pass.identity();
            self.namespace.set_status(&kind, &name, status).await?;
        }
        Ok(())
    }

    pub(super) async fn is_current(&self, resource: &Value) -> Result<bool> {
        let status = &resource["status"];
        for Connector { name, .. } in connectors(resource, &self.lab) {
            let live = self.lab.rest(Method::GET, &[&name, "status"], None).await?;
            if live.is_null()
                || !items(&status["connectors"])
                    .chain([&status["connectorStatus"]])
                    .any(|it| *it == live)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn condition(kind: &str, why: Option<(&str, &str)>) -> Value {
    let mut condition = json!({ "type": kind, "status": "True" });
    if let Some((reason, message)) = why {
        (condition["reason"], condition["message"]) = (json!(reason), json!(message));
    }
    condition
}

impl Pass<'_> {
    async fn run(&mut self) -> Result<Value> {
        if self.is_mirror() && self.resource["spec"]["replicas"] == 0 {
            return Ok(json!({ "conditions": [condition("Ready", None)], "replicas": 0 }));
        }
        let (mut statuses, mut counts) = (Vec::new(), Vec::new());
        for connector in connectors(&self.resource, &self.operator.lab) {
            let is_new =
                self.rest(Method::GET, &connector, &["config"], None).await? != connector.config;
            if is_new {
                self.rest(Method::PUT, &connector, &["config"], Some(&connector.config)).await?;
            }
            self.set_state(&connector).await?;
            if !is_new {
                self.offsets(&connector).await?;
                self.restart(&connector).await?;
                counts.extend(self.auto_restart(&connector).await?);
            }
            statuses.push(self.status(&connector).await?);
        }
        let has_failed = |part: &Value| part["state"] == "FAILED";
        let failed_tasks: Vec<String> = items(&statuses[0]["tasks"])
            .filter(|it| has_failed(it))
            .map(|it| text(&it["id"]))
            .collect();
        let why = match statuses.iter().any(|it| has_failed(&it["connector"])) {
            true => Some("Connector has failed".to_owned()),
            false => (!self.is_mirror() && !failed_tasks.is_empty())
                .then(|| format!("The following tasks have failed: {}", failed_tasks.join(", "))),
        };
        let readiness = match why {
            Some(why) => condition(
                "NotReady",
                Some(("Throwable", &format!("{why}, see connectorStatus for more details."))),
            ),
            None => condition("Ready", None),
        };
        let mut status =
            json!({ "conditions": ([vec![readiness], self.warnings.clone()].concat()) });
        if self.is_mirror() {
            (status["connectors"], status["autoRestartStatuses"]) =
                (json!(statuses), json!(counts));
        } else {
            status["connectorStatus"] = statuses.swap_remove(0);
            counts.into_iter().for_each(|count| status["autoRestart"] = count);
        }
        Ok(status)
    }

    async fn set_state(&self, connector: &Connector) -> Result<()> {
        let by_pause = if connector.spec["pause"] == true { "paused" } else { "running" };
        let desired = connector.spec["state"].as_str().unwrap_or(by_pause);
        let call =
            match (text(&self.status(connector).await?["connector"]["state"]).as_str(), desired) {
                ("FAILED", _) if self.operator.is_before_1_1() => return Ok(()),
                ("FAILED", "paused") => bail!(
                    "Connector {} cannot be paused since it is in failed state.",
                    connector.name
                ),
                ("RUNNING" | "STOPPED", "paused") => "pause",
                ("RUNNING" | "PAUSED" | "FAILED", "stopped") => "stop",
                ("PAUSED" | "STOPPED", "running") => "resume",
                _ => return Ok(()),
            };
        self.rest(Method::PUT, connector, &[call], None).await.map(drop)
    }

    async fn offsets(&mut self, connector: &Connector) -> Result<()> {
        let is_for_it =
            !self.is_mirror() || self.annotation(OFFSETS_OF).as_ref() == Some(&connector.name);
        let Some(request) = self.annotation(OFFSETS).filter(|_| is_for_it) else { return Ok(()) };
        let (reason, doing) = match request.as_str() {
            "list" => ("ListOffsets", "listing"),
            "alter" => ("AlterOffsets", "altering"),
            _ => ("ResetOffsets", "resetting"),
        };
        match self.on_offsets(connector, &request).await {
            Ok(()) => self.remove(&[OFFSETS, OFFSETS_OF]).await,
            Err(why) => {
                self.warnings.push(condition(
                    "Warning",
                    Some((reason, &format!("Encountered error {doing} connector offsets. {why}"))),
                ));
                Ok(())
            }
        }
    }

    async fn on_offsets(&self, connector: &Connector, request: &str) -> Result<()> {
        let namespace = &self.operator.namespace;
        let key = if self.is_mirror() {
            format!("{}.json", connector.name.replace("->", "--"))
        } else {
            "offsets.json".to_owned()
        };
        let named = |pointer| {
            connector
                .spec
                .pointer(pointer)
                .map(text)
                .ok_or_else(|| anyhow!("The CR lacks {pointer}."))
        };
        if request == "list" {
            let (map, offsets) = (
                named("/listOffsets/toConfigMap/name")?,
                self.rest(Method::GET, connector, &["offsets"], None).await?,
            );
            let data = json!({ "data": { key: format!("{offsets:#}") } });
            if namespace.patch("ConfigMap", &map, data.clone()).await?.is_null() {
                namespace.create("ConfigMap", &map, data).await?;
            }
            return Ok(());
        }
        ensure!(
            self.status(connector).await?["connector"]["state"] == "STOPPED",
            "Connector is not in STOPPED state"
        );
        let (method, body) = match request {
            "alter" => {
                let map =
                    namespace.get("ConfigMap", &named("/alterOffsets/fromConfigMap/name")?).await?;
                (Method::PATCH, Some(serde_json::from_str(&text(&map["data"][key]))?))
            }
            _ => (Method::DELETE, None),
        };
        self.rest(method, connector, &["offsets"], body.as_ref())
            .await
            .map(drop)
            .map_err(|_| anyhow!("Unexpected status code"))
    }

    async fn restart(&mut self, connector: &Connector) -> Result<()> {
        let (whole, task) = match self.is_mirror() {
            true => ("strimzi.io/restart-connector", "strimzi.io/restart-connector-task"),
            false => ("strimzi.io/restart", "strimzi.io/restart-task"),
        };
        let argument = |pass: &Self, key| match (pass.annotation(key)?, pass.is_mirror()) {
            (value, true) => {
                Some(value.strip_prefix(&connector.name)?.trim_start_matches(':').to_owned())
            }
            (value, false) => Some(value),
        };
        // Before 0.48, which the older CRDs stand for, arguments are ignored and stay.
        let is_understood = |it: &String| {
            self.operator.namespace.strimzi == "v1" || ["true", ""].contains(&it.as_str())
        };
        if let Some(flags) = argument(self, whole).filter(is_understood) {
            self.restart_with(
                connector,
                flags.contains("includeTasks"),
                flags.contains("onlyFailed"),
            )
            .await?;
            self.remove(&[whole]).await?;
        }
        if let Some(id) = argument(self, task) {
            if items(&self.status(connector).await?["tasks"]).all(|it| text(&it["id"]) != id) {
                let message = format!("Failed to restart connector task {}:{id}.", connector.name);
                self.warnings.push(condition("Warning", Some(("RestartConnectorTask", &message))));
                return Ok(());
            }
            self.operator.restarts.fetch_add(1, Ordering::SeqCst);
            self.rest(Method::POST, connector, &["tasks", &id, "restart"], None).await?;
            self.remove(&[task]).await?;
        }
        Ok(())
    }

    /// Returns its count, while it has one.
    async fn auto_restart(&self, connector: &Connector) -> Result<Option<Value>> {
        let (policy, old) = (&connector.spec["autoRestart"], &self.resource["status"]);
        if policy.is_null() || policy["enabled"] == false {
            return Ok(None);
        }
        let last = items(&old["autoRestartStatuses"])
            .find(|it| it["connectorName"] == *connector.name)
            .or(old.get("autoRestart"));
        let count = last.and_then(|it| it["count"].as_i64()).unwrap_or(0);
        let at: Option<Timestamp> =
            last.and_then(|it| text(&it["lastRestartTimestamp"]).parse().ok());
        let (waited, wait) = (
            at.map(|at| Timestamp::now().duration_since(at).as_mins()),
            (count * count + count).min(60),
        );
        let status = self.status(connector).await?;
        if !items(&status["tasks"])
            .chain([&status["connector"]])
            .any(|part| part["state"] == "FAILED")
        {
            return Ok(last.cloned().filter(|_| waited <= Some(wait)));
        } else if waited.is_some_and(|waited| {
            waited < wait || policy["maxRestarts"].as_i64().is_some_and(|most| count >= most)
        }) {
            return Ok(last.cloned());
        }
        self.restart_with(connector, true, true).await?;
        let mut counted = json!({ "count": count + 1, "lastRestartTimestamp": Timestamp::now() });
        if self.is_mirror() {
            counted["connectorName"] = json!(connector.name);
        }
        Ok(Some(counted))
    }

    async fn restart_with(
        &self,
        connector: &Connector,
        tasks: bool,
        only_failed: bool,
    ) -> Result<()> {
        let lab = &self.operator.lab;
        let url = format!(
            "{}/connectors/{}/restart?includeTasks={tasks}&onlyFailed={only_failed}",
            lab.connect_url, connector.name
        );
        self.operator.restarts.fetch_add(1, Ordering::SeqCst);
        crate::until("a rebalance to end", async || {
            Ok(lab.http.post(&url).send().await?.error_for_status().ok().map(drop))
        })
        .await
    }

    /// After any other write it conflicts, and the request runs again at the next reconcile.
    async fn remove(&mut self, keys: &[&str]) -> Result<()> {
        let ((kind, name), none) =
            (self.identity(), keys.iter().map(|key| (*key, Value::Null)).collect::<Value>());
        let patch = json!({ "metadata": { "resourceVersion": self.resource["metadata"]["resourceVersion"], "annotations": none } });
        self.resource = self.operator.namespace.patch(&kind, &name, patch).await?;
        Ok(())
    }

    async fn status(&self, connector: &Connector) -> Result<Value> {
        crate::until("a first status", async || {
            Ok(Some(self.rest(Method::GET, connector, &["status"], None).await?)
                .filter(|it| !it.is_null()))
        })
        .await
    }

    async fn rest(
        &self,
        method: Method,
        connector: &Connector,
        tail: &[&str],
        body: Option<&Value>,
    ) -> Result<Value> {
        self.operator.lab.rest(method, &[&[connector.name.as_str()], tail].concat(), body).await
    }

    fn annotation(&self, key: &str) -> Option<String> {
        self.resource["metadata"]["annotations"].get(key).map(text)
    }

    fn is_mirror(&self) -> bool {
        self.resource["kind"] != CONNECTOR
    }

    fn identity(&self) -> (String, String) {
        (text(&self.resource["kind"]), text(&self.resource["metadata"]["name"]))
    }
}
