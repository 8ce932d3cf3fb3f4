"""Sends a table of forecasts to weighvane: for each row a request for a prediction, then the outcome."""

import argparse
import csv
import json
import sys
from collections.abc import Iterator

from confluent_kafka import KafkaError, Message, Producer

Event = dict[str, str | float | dict[str, float]]


def events(path: str, model: str) -> Iterator[Event]:
    """Reads a CSV with the columns time, key and outcome, and one more for each expert."""
    with open(path, newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            # The id joins a prediction to its outcome. It also makes sending either again harmless.
            names: Event = {"model": model, "key": row.pop("key"), "id": row.pop("time")}
            outcome = row.pop("outcome")
            advice = {expert: float(cell) for expert, cell in row.items() if cell}
            yield names | {"type": "predict", "advice": advice}
            if outcome:
                yield names | {"type": "outcome", "value": float(outcome)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--brokers", default="127.0.0.1:9092")
    parser.add_argument("--topic", default="weighvane.events")
    parser.add_argument("--model", default="load")
    args = parser.parse_args()

    producer = Producer(
        {
            "bootstrap.servers": args.brokers,
            # weighvane places keys as Java does. This client's default puts them on other partitions.
            "partitioner": "murmur2_random",
            # A retry then neither stores an event twice nor changes the order.
            "enable.idempotence": True,
        }
    )
    failures: list[KafkaError] = []

    def delivered(error: KafkaError | None, _: Message) -> None:
        if error:
            failures.append(error)

    sent = 0
    for event in events(args.table, args.model):
        while len(producer) >= 10_000:
            producer.poll(0.1)
        # The record's key is the event's key, or the model's name for an event without one.
        key = str(event["key"] or event["model"])
        producer.produce(args.topic, key=key, value=json.dumps(event, allow_nan=False), on_delivery=delivered)
        sent += 1
    producer.flush()
    if failures:
        sys.exit(f"{len(failures)} of {sent} events were not delivered: {failures[0].str()}")
    print(f"sent {sent} events")


if __name__ == "__main__":
    main()
