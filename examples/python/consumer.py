"""Prints each of weighvane's predictions once, although after a crash it may publish some again."""

import argparse
import contextlib
import json
import sys

from confluent_kafka import Consumer, KafkaException, Message


class Progress:
    """Tells new predictions from repeats.

    Predictions are first published in the order of the events that caused them. So from one partition of the
    events topic to one of the predictions topic, a source offset that falls marks a repeat. One event can cause
    several predictions, and those are told apart by their bytes, which a repeat keeps.
    A consumer with lasting effects would store all this in the same transaction as those effects.
    """

    def __init__(self) -> None:
        self.last: dict[tuple[int, int | None], tuple[int, set[bytes | None]]] = {}

    def advance(self, message: Message) -> bool:
        """Returns whether the message is new."""
        headers = dict(message.headers() or [])
        route = (number(headers["source-partition"]), message.partition())
        offset = number(headers["source-offset"])
        last_offset, seen = self.last.get(route, (-1, set()))
        if offset > last_offset:
            self.last[route] = (offset, {message.value()})
            return True
        if offset < last_offset or message.value() in seen:
            return False
        seen.add(message.value())
        return True


def number(header: str | bytes | None) -> int:
    return int(header or "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brokers", default="127.0.0.1:9092")
    parser.add_argument("--topic", default="weighvane.predictions")
    parser.add_argument("--group", default="example-python")
    parser.add_argument("--count", type=int, help="stop after so many predictions")
    args = parser.parse_args()

    consumer = Consumer(
        {
            "bootstrap.servers": args.brokers,
            "group.id": args.group,
            # Progress is kept only in memory, so no offset is committed and every run reads from the start.
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
        }
    )
    progress = Progress()
    printed = 0
    with contextlib.closing(consumer), contextlib.suppress(KeyboardInterrupt):
        consumer.subscribe([args.topic])
        while printed != args.count:
            message = consumer.poll(1.0)
            if message is None:
                continue
            if message.error():
                raise KafkaException(message.error())
            if not progress.advance(message):
                print(f"skipped a repeat at offset {message.offset()}", file=sys.stderr)
                continue
            prediction = json.loads(message.value() or "")
            print(prediction["key"], prediction["id"], prediction["value"], sep="\t", flush=True)
            printed += 1


if __name__ == "__main__":
    main()
