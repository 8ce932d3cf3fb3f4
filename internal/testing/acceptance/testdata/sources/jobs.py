"""Five forecasting jobs and a meter reader, each with a schema and a spelling of time of its own.

Usage: jobs.py BROKERS REGISTRY_URL. Each line of standard input is the JSON of one run of a job.
It is answered with a line once Kafka has the run's records.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, timestamp_pb2
from google.protobuf.message import Message

METER = """{"type": "record", "name": "Meter", "fields": [{"name": "meter", "type": "string"}]}"""

FORECAST = """{"type": "record", "name": "Forecast", "fields": [
    {"name": "model_name", "type": "string"},
    {"name": "stage", "type": {"type": "enum", "name": "Stage", "symbols": ["dev", "prod"]}},
    {"name": "target_time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "step", "type": "int"},
    {"name": "yhat", "type": "double"}]}"""

# A later version: the fields are reordered, widened and renamed, and the time may be text.
FORECAST_2 = """{"type": "record", "name": "Forecast", "fields": [
    {"name": "commit", "type": ["null", "string"], "default": null},
    {"name": "mean", "aliases": ["yhat"], "type": ["null", "double"]},
    {"name": "step", "type": "long"},
    {"name": "target_time", "type": [{"type": "long", "logicalType": "timestamp-millis"}, "string"]},
    {"name": "stage", "type": {"type": "enum", "name": "Stage", "symbols": ["dev", "canary", "prod"]}},
    {"name": "model_name", "type": "string"}]}"""

READING = """{"type": "record", "name": "Reading", "fields": [
    {"name": "epoch_seconds", "type": "long"},
    {"name": "energy", "type": {"type": "record", "name": "Energy", "fields": [
        {"name": "kwh", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 3}}]}}]}"""

RUN = """
name: "run.proto" package: "grid" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
message_type {
  name: "Point"
  field { name: "valid_at" number: 1 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
  field { name: "load" number: 2 label: LABEL_OPTIONAL type: TYPE_DOUBLE }
}
message_type {
  name: "Run"
  field { name: "team" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING }
  field { name: "points" number: 2 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".grid.Point" }
}"""


@dataclass
class Run:
    """What a job says of one meter at one time. Both times are in seconds since 1970."""

    job: str
    meter: str
    at: int
    stamp: int
    values: list[float]

    def target(self, step: int) -> datetime:
        return datetime.fromtimestamp(self.at, UTC) + timedelta(hours=step)


def run_message() -> Callable[..., Message]:
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    pool.AddSerializedFile(text_format.Parse(RUN, descriptor_pb2.FileDescriptorProto()).SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("grid.Run"))


class Jobs:
    def __init__(self, brokers: str, registry_url: str) -> None:
        registry = SchemaRegistryClient({"url": registry_url})
        self.producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})
        self.meter = AvroSerializer(registry, METER)
        self.forecast = AvroSerializer(registry, FORECAST)
        self.forecast_2 = AvroSerializer(registry, FORECAST_2)
        self.reading = AvroSerializer(registry, READING)
        self.message = run_message()
        self.run = ProtobufSerializer(self.message, registry)

    def write(self, run: Run) -> None:
        if run.job == "meter":
            self.write_reading(run)
        elif run.job in ("lstm", "naive"):
            self.write_protobuf(run)
        else:
            self.write_avro(run)
        if self.producer.flush(60) > 0:
            sys.exit("Kafka did not take the records")

    def write_reading(self, run: Run) -> None:
        reading = {"epoch_seconds": run.at, "energy": {"kwh": Decimal(run.values[0])}}
        value = self.reading(reading, SerializationContext("readings", MessageField.VALUE))
        self.producer.produce("readings", value, run.meter, timestamp=1000 * run.stamp)

    def write_protobuf(self, run: Run) -> None:
        points = [{"valid_at": run.target(step), "load": load} for step, load in enumerate(run.values, 1)]
        value = self.run(self.message(team=run.job, points=points), SerializationContext("runs", MessageField.VALUE))
        self.producer.produce("runs", value, run.meter, timestamp=1000 * run.stamp)

    def write_avro(self, run: Run) -> None:
        key = self.meter({"meter": run.meter}, SerializationContext("forecasts", MessageField.KEY))
        context = SerializationContext("forecasts", MessageField.VALUE)
        for step, load in enumerate(run.values, 1):
            target = run.target(step)
            shared = {"model_name": run.job, "stage": "dev" if run.job == "draft" else "prod", "step": step}
            if run.job == "gbm":
                india = target.astimezone(timezone(timedelta(hours=5, minutes=30)))
                value = self.forecast_2({**shared, "target_time": india.isoformat(), "mean": load}, context)
            elif run.job == "arima":
                value = self.forecast_2({**shared, "target_time": f"{target:%Y-%m-%d %H:%M}", "mean": load}, context)
            else:
                value = self.forecast({**shared, "target_time": target, "yhat": load}, context)
            self.producer.produce("forecasts", value, key, partition=step % 4, timestamp=1000 * run.stamp)


def main() -> None:
    jobs = Jobs(sys.argv[1], sys.argv[2])
    for line in sys.stdin:
        jobs.write(Run(**json.loads(line)))
        print("written", flush=True)


if __name__ == "__main__":
    main()
