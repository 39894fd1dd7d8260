"""Calls the MSK Connect stand-in at the given URL with botocore, which shares no code with Penstock.

botocore passes over fields that it does not know, so each raw reply is also held against AWS's model.
The stand-in must have these connectors: `well`, `failed`, `unreached`, `lagging` and `sticking`.
"""

import json
import sys
import time
from collections.abc import Callable
from datetime import datetime

import botocore.session
from botocore.awsrequest import AWSResponse
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.model import OperationModel, Shape

PLAIN_TYPES: dict[str, type] = {"string": str, "integer": int, "long": int, "boolean": bool}
called: set[str] = set()


def check(value: object, shape: Shape, place: str) -> None:
    if shape.type_name == "structure":
        assert isinstance(value, dict), place
        members = {it.serialization.get("name", name): it for name, it in shape.members.items()}
        for name, inner in value.items():
            assert name in members, f"{place} has no field {name}"
            check(inner, members[name], f"{place}.{name}")
    elif shape.type_name == "list":
        assert isinstance(value, list), place
        for inner in value:
            check(inner, shape.member, place)
    elif shape.type_name == "map":
        assert isinstance(value, dict), place
        for inner in value.values():
            check(inner, shape.value, place)
    elif shape.type_name == "timestamp":
        assert isinstance(value, str) and "T" in value, place
    else:
        assert isinstance(value, PLAIN_TYPES[shape.type_name]), place
        choices = shape.metadata.get("enum")
        assert not choices or value in choices, f"{place} cannot be {value}"


def check_reply(http_response: AWSResponse, model: OperationModel, **_: object) -> None:
    if http_response.status_code < 300:
        assert http_response.status_code == 200
        check(json.loads(http_response.content), model.output_shape, model.name)
        called.add(model.name)


def refusal(call: Callable[..., object], **arguments: object) -> tuple[int, str]:
    try:
        call(**arguments)
    except ClientError as error:
        assert type(error) is not ClientError, f"the model has no {error.response['Error']}"
        return error.response["ResponseMetadata"]["HTTPStatusCode"], type(error).__name__
    raise AssertionError(f"{arguments} was not refused")


client = botocore.session.Session().create_client(
    "kafkaconnect",
    region_name="eu-west-1",
    endpoint_url=sys.argv[1],
    aws_access_key_id="AKIABOTOCORE",
    aws_secret_access_key="unchecked",
    config=Config(retries={"total_max_attempts": 1}),
)
client.meta.events.register("after-call", check_reply)


def ending(begun: dict[str, str]) -> tuple[str, str | None, str]:
    """The operation's last state, its error code, and the connector's state then."""
    while True:
        arn = begun["connectorOperationArn"]
        operation = client.describe_connector_operation(connectorOperationArn=arn)
        if isinstance(operation.get("endTime"), datetime):
            connector = client.describe_connector(connectorArn=operation["connectorArn"])
            code = operation.get("errorInfo", {}).get("code")
            return operation["connectorOperationState"], code, connector["connectorState"]
        time.sleep(0.05)


def update(arn: str, **more: object) -> dict[str, str]:
    connector = client.describe_connector(connectorArn=arn)
    config = {**connector["connectorConfiguration"], "tasks.max": "5"}
    version = connector["currentVersion"]
    return client.update_connector(
        connectorArn=arn, currentVersion=version, connectorConfiguration=config, **more
    )


BAD = (400, "BadRequestException")
UNREACHABLE = "KafkaConnect.BrokerUnreachable"
LAGGED = "KafkaConnect.ConnectorNotReachedTargetState"

pages = list(client.get_paginator("list_connectors").paginate(PaginationConfig={"PageSize": 2}))
arns = {it["connectorName"]: it["connectorArn"] for page in pages for it in page["connectors"]}
assert (len(pages), len(arns)) == (3, 5)
assert client.describe_connector(connectorArn=arns["failed"])["stateDescription"]["code"]

well = arns["well"]
assert refusal(client.resume_connector, connectorArn=well) == BAD
assert ending(client.pause_connector(connectorArn=well)) == ("PAUSE_COMPLETE", None, "PAUSED")
assert refusal(client.pause_connector, connectorArn=well) == BAD
restart = client.restart_connector(connectorArn=well, onlyFailedTasks=True)
assert ending(restart) == ("RESTART_COMPLETE", None, "PAUSED")
assert refusal(update, arn=well) == BAD
assert ending(update(well, skipHealthValidation=True)) == ("UPDATE_COMPLETE", None, "PAUSED")
assert ending(client.resume_connector(connectorArn=well)) == ("RESUME_COMPLETE", None, "RUNNING")
assert len(client.list_connector_operations(connectorArn=well)["connectorOperations"]) == 4

assert ending(update(arns["unreached"])) == ("ROLLBACK_COMPLETE", UNREACHABLE, "RUNNING")
for name, code, state in [
    ("unreached", UNREACHABLE, "RUNNING"),
    ("lagging", LAGGED, "PAUSED"),
    ("sticking", UNREACHABLE, "PAUSING"),
]:
    assert ending(client.pause_connector(connectorArn=arns[name])) == ("PAUSE_FAILED", code, state)
assert refusal(client.delete_connector, connectorArn=arns["sticking"]) == BAD

assert client.delete_connector(connectorArn=well)["connectorState"] == "DELETING"
while client.list_connectors(connectorNamePrefix="well")["connectors"]:
    time.sleep(0.05)
assert refusal(client.describe_connector, connectorArn=well) == (404, "NotFoundException")
assert len(called) == 9, called
