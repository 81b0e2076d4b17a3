#!/usr/bin/python3
"""Rebuilds the fabric's state from Faultline's Kafka topics alone, and prints it as JSON.

usage: examples/fabric_state.py BROKERS [PROPERTY=VALUE...]
"""

import datetime
import json
import sys
from collections.abc import Iterator
from typing import Any

from confluent_kafka import (  # type: ignore[import]
    OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition)

TOPICS = ("topology", "links", "jobs", "faults", "actions", "status")
PATIENCE_S = 10
SILENCE_S = 10

Json = dict[str, Any]
Tables = dict[str, dict[str, Json]]


def read_to_end(consumer: Any) -> Iterator[tuple[str, str, Json | None]]:
    """Yields topic, key and record. A dashboard would go on polling."""
    topics = consumer.list_topics(timeout=PATIENCE_S).topics
    unread = {(name, partition) for name in (f"faultline.{topic}" for topic in TOPICS)
              if name in topics for partition in topics[name].partitions}
    consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in unread])
    while unread:
        message = consumer.poll(PATIENCE_S)
        if message is None:
            raise TimeoutError("the brokers stopped answering")
        if not message.error():
            yield (message.topic().removeprefix("faultline."), message.key().decode(),
                   json.loads(message.value() or "null"))
        elif message.error().code() == KafkaError._PARTITION_EOF:
            unread.discard((message.topic(), message.partition()))
        else:
            raise KafkaException(message.error())


def apply(table: dict[str, Json], key: str, record: Json | None) -> None:
    """The latest record of a key wins, except that a retry can repeat a fault's old revision."""
    if record is None:
        table.pop(key, None)
    elif record.get("schema_version", 1) != 1:
        raise ValueError(f"schema version {record['schema_version']} is newer than this program")
    elif record.get("revision", 0) >= table.get(key, {}).get("revision", 0):
        table[key] = record


def is_live(heartbeat: Json | None) -> bool:
    if not heartbeat or heartbeat["state"] != "running":
        return False
    age = (datetime.datetime.now(datetime.timezone.utc)
           - datetime.datetime.fromisoformat(heartbeat["sent_at"]))
    return age.total_seconds() < SILENCE_S


def describe(tables: Tables) -> Json:
    heartbeat = tables["status"].get("localizer")
    live = is_live(heartbeat)
    parts = {plural: [part for part in tables["topology"].values() if part["type"] == kind]
             for kind, plural in (("switch", "switches"), ("host", "hosts"), ("cable", "cables"))}
    return {
        "live": live,
        "whole": heartbeat is not None
        and heartbeat["topology"] == {plural: len(found) for plural, found in parts.items()}
        and len(tables["links"]) == 2 * len(parts["cables"]),
        "status": heartbeat,
        **parts,
        # Without a localizer, its last word on a link proves nothing.
        "links": [link if live else link | {"state": "unknown"}
                  for link in tables["links"].values()],
        "jobs": [job for job in tables["jobs"].values() if job["valid_until"] is None],
        "faults": [fault for fault in tables["faults"].values() if fault["state"] == "open"],
        "actions": [action for action in tables["actions"].values() if action["state"] != "ended"]}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-") or any("=" not in a for a in sys.argv[2:]):
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    tables: Tables = {topic: {} for topic in TOPICS}
    try:
        consumer = Consumer({"bootstrap.servers": sys.argv[1], "group.id": "fabric-state",
                             "enable.auto.commit": False, "enable.partition.eof": True,
                             "fetch.wait.max.ms": 10,
                             **dict(argument.split("=", 1) for argument in sys.argv[2:])})
        for topic, key, record in read_to_end(consumer):
            apply(tables[topic], key, record)
    except (KafkaException, TimeoutError, ValueError) as error:
        sys.exit(f"cannot read the topics from {sys.argv[1]}: {error}")
    print(json.dumps(describe(tables)))


if __name__ == "__main__":
    main()
