//! The stand-in's HTTP: MSK Connect's REST-JSON, the one call each of SSO and CloudWatch Logs, and the way through to `moto`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Call, Connector, Fault, Kind, SSO_TOKEN, Shared, World, queries};

type Parameters = HashMap<String, String>;

/// A status, AWS's name for the error, and its message.
struct Refusal(u16, &'static str, String);

pub fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/v1/{collection}", any(connect))
        .route("/v1/{collection}/{arn}", any(connect))
        .route("/v1/{collection}/{arn}/{verb}", any(connect))
        .route("/federation/credentials", get(sso))
        .fallback(pass_on)
        .with_state(shared)
}

async fn connect(
    State(shared): State<Arc<Shared>>,
    Path(path): Path<Parameters>,
    Query(query): Query<Parameters>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, Refusal> {
    let [collection, arn, verb] =
        ["collection", "arn", "verb"].map(|name| path.get(name).map_or("", String::as_str));
    let operation = match (method.as_str(), collection, arn, verb) {
        ("GET", "connectors", "", _) => "ListConnectors",
        ("GET", "connectors", _, "") => "DescribeConnector",
        ("PUT", "connectors", _, "") => "UpdateConnector",
        ("DELETE", "connectors", _, "") => "DeleteConnector",
        ("PUT", "connectors", _, "pause") => "PauseConnector",
        ("PUT", "connectors", _, "resume") => "ResumeConnector",
        ("POST", "connectors", _, "restart") => "RestartConnector",
        ("GET", "connectors", _, "operations") => "ListConnectorOperations",
        ("GET", "connectorOperations", _, "") => "DescribeConnectorOperation",
        _ => {
            return Err(Refusal(
                404,
                "UnknownOperationException",
                "There is no such route.".into(),
            ));
        }
    };
    let call = Call {
        permission: format!("kafkaconnect:{operation}"),
        access_key: signature(&headers).0,
        query,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        at: Instant::now(),
    };
    let world = &mut *shared.world();
    let fault = admit(world, &call)?;
    let answer = answer(world, operation, arn, &call)?;
    match fault {
        Some(_) => Err(broken()),
        None => Ok(Json(answer)),
    }
}

/// Logs the call, and refuses it or says what is to go wrong after it.
fn admit(world: &mut World, call: &Call) -> Result<Option<Fault>, Refusal> {
    world.calls.push(call.clone());
    let Call { permission, access_key, .. } = call;
    if access_key.is_empty() || access_key.contains("REVOKED") {
        let message = "The security token included in the request is invalid.".into();
        return Err(Refusal(403, "UnrecognizedClientException", message));
    }
    if world.denied.contains(&permission.as_str()) {
        let message =
            format!("User: {access_key} is not authorized to perform: {permission} on resource: *");
        return Err(Refusal(403, "AccessDeniedException", message));
    }
    match world.faults.get_mut(permission.as_str()).and_then(|faults| faults.pop_front()) {
        Some(Fault::Throttled) => Err(throttled()),
        Some(Fault::Breaks) => Err(broken()),
        other => Ok(other),
    }
}

fn answer(world: &mut World, operation: &str, arn: &str, call: &Call) -> Result<Value, Refusal> {
    let missing = || Refusal(404, "NotFoundException", "The resource does not exist.".into());
    let size = world.page_size;
    match operation {
        "ListConnectors" => {
            let prefix = call.query.get("connectorNamePrefix").map_or("", String::as_str);
            let named = world.connectors.iter().filter(|it| it.name.starts_with(prefix));
            return page("connectors", named.map(Connector::summary).collect(), size, call);
        }
        "DescribeConnectorOperation" => {
            let mut all =
                world.connectors.iter().flat_map(|it| it.operations.iter().map(move |op| (it, op)));
            let (connector, operation) = all.find(|(_, op)| op.arn == arn).ok_or_else(missing)?;
            return Ok(operation.description(connector));
        }
        _ => {}
    }
    let connector = world.connectors.iter_mut().find(|it| it.arn() == arn).ok_or_else(missing)?;
    let begun = match operation {
        "DescribeConnector" if connector.is_throttled => return Err(throttled()),
        "DescribeConnector" => return Ok(connector.description()),
        // Oldest first, since no order is promised.
        "ListConnectorOperations" => {
            let all = connector.operations.iter().map(|operation| operation.summary()).collect();
            return page("connectorOperations", all, size, call);
        }
        "DeleteConnector" => {
            connector.delete().map_err(bad_request)?;
            return Ok(json!({ "connectorArn": arn, "connectorState": connector.state }));
        }
        "PauseConnector" => connector.begin(Kind::Pause, None),
        "ResumeConnector" => connector.begin(Kind::Resume, None),
        "RestartConnector" => restart(connector, call),
        _ => update(connector, call),
    };
    let mut answer =
        json!({ "connectorArn": arn, "connectorOperationArn": begun.map_err(bad_request)? });
    if operation == "UpdateConnector" {
        answer["connectorState"] = json!(connector.state);
    }
    Ok(answer)
}

fn restart(connector: &mut Connector, call: &Call) -> Result<String, String> {
    let only_failed = call.query.get("onlyFailedTasks").is_some_and(|it| it == "true");
    if only_failed && connector.connect_version.starts_with('2') {
        return Err("onlyFailedTasks needs a later Kafka Connect version.".into());
    }
    connector.begin(Kind::Restart, None)
}

fn update(connector: &mut Connector, Call { query, body, .. }: &Call) -> Result<String, String> {
    let config = &body["connectorConfiguration"];
    if query.get("currentVersion") != Some(&format!("V{}", connector.version)) {
        Err("The version is not the connector's current one.".into())
    } else if config["connector.class"] != connector.config["connector.class"] {
        Err("connector.class cannot be changed.".into())
    } else if connector.state == "PAUSED" && body["skipHealthValidation"] != true {
        Err("A paused connector needs skipHealthValidation.".into())
    } else {
        connector.begin(Kind::Update, Some(config.clone()))
    }
}

fn page(name: &str, all: Vec<Value>, size: usize, call: &Call) -> Result<Value, Refusal> {
    let number = |name: &str, usual| call.query.get(name).map_or(Some(usual), |it| it.parse().ok());
    let most = number("maxResults", 10).filter(|most| (1..=100).contains(most));
    let (start, most) =
        number("nextToken", 0).zip(most).ok_or_else(|| bad_request("Bad paging.".into()))?;
    let end = all.len().min(start + size.min(most));
    let mut page = json!({ name: all.get(start..end).unwrap_or_default() });
    if end < all.len() {
        page["nextToken"] = json!(end.to_string());
    }
    Ok(page)
}

async fn sso(headers: HeaderMap) -> Result<Json<Value>, Refusal> {
    if headers.get("x-amz-sso_bearer_token").is_none_or(|token| token != SSO_TOKEN) {
        return Err(Refusal(
            401,
            "UnauthorizedException",
            "Session token not found or invalid".into(),
        ));
    }
    let expiration = (Timestamp::now() + SignedDuration::from_hours(1)).as_millisecond();
    Ok(Json(json!({ "roleCredentials": {
        "accessKeyId": "ASIAFROMSSO", "secretAccessKey": "s", "sessionToken": "t", "expiration": expiration,
    } })))
}

/// It knows only the one call that Penstock makes to each other service.
async fn pass_on(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Response> {
    let (access_key, service) = signature(&headers);
    let permission = match service.as_str() {
        "monitoring" => "cloudwatch:GetMetricData",
        "logs" => "logs:FilterLogEvents",
        "sts" => "sts:AssumeRole",
        _ => return Err(StatusCode::NOT_FOUND.into_response()),
    };
    let (query, at) = (Parameters::new(), Instant::now());
    let json = serde_json::from_slice(&body).unwrap_or_default();
    let call = Call { permission: permission.into(), access_key, query, body: json, at };
    let admitted = admit(&mut shared.world(), &call);
    admitted.map_err(|refusal| refusal.in_the_words_of(&service))?;
    if service == "logs" {
        let page = shared.world().logs.filter(&call.body);
        let refusal =
            |name| Refusal(400, name, "The request was not taken.".into()).into_response();
        return page.map(|page| Json(page).into_response()).map_err(refusal);
    }
    let answer = async {
        let mut asked =
            if service == "monitoring" { queries::asked_in(&body)? } else { Vec::new() };
        shared.world().billed.extend(asked.clone());
        let failing = shared.world().failing_metric;
        asked.retain(|query| Some(query.metric.as_str()) == failing);
        shared.moto.pass_on(uri.path(), headers, body, &asked).await
    };
    answer.await.map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()).into_response())
}

/// The access key and the service in `Credential=KEY/DATE/REGION/SERVICE/aws4_request`.
fn signature(headers: &HeaderMap) -> (String, String) {
    let header = headers.get("authorization").and_then(|it| it.to_str().ok()).unwrap_or_default();
    let mut scope = header.split_once("Credential=").unwrap_or_default().1.split('/');
    (scope.next().unwrap_or_default().into(), scope.nth(2).unwrap_or_default().into())
}

fn bad_request(message: String) -> Refusal {
    Refusal(400, "BadRequestException", message)
}

fn throttled() -> Refusal {
    Refusal(429, "TooManyRequestsException", "Rate exceeded".into())
}

fn broken() -> Refusal {
    Refusal(500, "InternalServerErrorException", "Internal error".into())
}

impl Refusal {
    fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.0).unwrap_or_default()
    }

    /// CloudWatch speaks CBOR, and STS speaks XML.
    fn in_the_words_of(self, service: &str) -> Response {
        let Self(_, name, message) = &self;
        match service {
            "monitoring" => {
                let text = |text: &str| {
                    [&[0x79][..], &(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
                };
                let map = [vec![0xa2], text("__type"), text(name), text("message"), text(message)]
                    .concat();
                let headers =
                    [("content-type", "application/cbor"), ("smithy-protocol", "rpc-v2-cbor")];
                (self.status(), headers, map).into_response()
            }
            "sts" => {
                let code = name.trim_end_matches("Exception");
                let error =
                    format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
                (self.status(), format!("<ErrorResponse>{error}</ErrorResponse>")).into_response()
            }
            _ => self.into_response(),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status(), [("x-amzn-errortype", self.1)], Json(json!({ "message": self.2 })))
            .into_response()
    }
}
