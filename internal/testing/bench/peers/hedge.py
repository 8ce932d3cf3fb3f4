"""Hedge for each key with confluent-kafka, river and Redis, as a team would write it in place of weighvane.

Weights and offsets are stored in one Redis transaction, after the predictions that they cover have been
acknowledged. So a crash repeats some predictions, and learns nothing twice.

Arguments: BROKER NAME EVENTS PREDICTIONS EXPERT,EXPERT,... RATE REDIS_URL
"""

import struct
import sys
import time
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, cast

import orjson
import redis
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition
from river import base, ensemble

BATCH_SIZE = 2000
CHECKPOINT_SECONDS = 1.0


class Advice(base.Regressor):
    """An expert whose forecasts come in the events."""

    def __init__(self, name: str) -> None:
        self.name = name

    def learn_one(self, x: dict[Hashable, Any], y: float) -> None:
        pass

    def predict_one(self, x: dict[Hashable, float]) -> float:
        return x[self.name]


@dataclass(slots=True)
class Learner:
    rounds: int
    hedge: ensemble.EWARegressor


class Service:
    def __init__(self, broker: str, name: str, predictions: str, experts: list[str], rate: float, url: str) -> None:
        self.name = name
        self.predictions = predictions
        self.experts: list[base.Regressor] = [Advice(expert) for expert in experts]
        self.rate = rate
        self.layout = struct.Struct(f"<q{len(experts)}d")
        self.redis = redis.Redis.from_url(url)
        self.producer = Producer(
            {
                "bootstrap.servers": broker,
                "enable.idempotence": True,
                "partitioner": "murmur2_random",
                "queue.buffering.max.messages": 1_000_000,
                "delivery.report.only.error": True,
                "on_delivery": raise_failure,
            }
        )
        self.consumer = Consumer(
            {
                "bootstrap.servers": broker,
                "group.id": name,
                # A restarted static member gets its partitions back without waiting for its session to end.
                "group.instance.id": "one",
                "enable.auto.commit": False,
                # By default the client stops fetching for a second whenever its queue is full.
                "fetch.queue.backoff.ms": 10,
                "queued.min.messages": 20_000,
            }
        )
        self.learners: dict[bytes, Learner] = {}
        self.changed: set[bytes] = set()
        self.offsets: dict[str, int] = {}

    def run(self, events: str) -> None:
        self.consumer.subscribe([events], on_assign=self.resume, on_revoke=lambda *_: self.checkpoint())
        due = time.monotonic() + CHECKPOINT_SECONDS
        while True:
            # consume would wait for a full batch, so only the first message is waited for.
            first = self.consumer.poll(CHECKPOINT_SECONDS)
            if first is not None:
                self.apply([first, *self.consumer.consume(BATCH_SIZE, 0)])
            if time.monotonic() >= due:
                self.checkpoint()
                due = time.monotonic() + CHECKPOINT_SECONDS

    def resume(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.learners.clear()
        for partition in partitions:
            stored = self.redis.hget(f"{self.name}:offsets", str(partition.partition))
            partition.offset = OFFSET_BEGINNING if stored is None else int(stored)
        consumer.assign(partitions)

    def apply(self, messages: list[Message]) -> None:
        keys = [message.key() or b"" for message in messages]
        self.load([key for key in set(keys) if key not in self.learners])
        for key, message in zip(keys, messages, strict=True):
            raise_failure(message.error(), message)
            event = orjson.loads(message.value() or b"")
            learner = self.learners[key]
            learner.rounds += 1
            prediction = {
                "type": "prediction",
                "model": event["model"],
                "key": event["key"],
                "id": f"#{learner.rounds}",
                "value": learner.hedge.predict_one(event["advice"]),  # type: ignore[no-untyped-call]
            }
            learner.hedge.learn_one(event["advice"], event["value"])  # type: ignore[no-untyped-call]
            self.producer.produce(self.predictions, orjson.dumps(prediction), key)
            self.offsets[str(message.partition())] = cast(int, message.offset()) + 1
        self.changed.update(keys)
        self.producer.poll(0)

    def load(self, keys: list[bytes]) -> None:
        if not keys:
            return
        for key, stored in zip(keys, self.redis.hmget(f"{self.name}:weights", keys), strict=True):
            hedge = ensemble.EWARegressor(self.experts, learning_rate=self.rate)
            rounds, hedge.weights = 0, [1 / len(self.experts)] * len(self.experts)
            if isinstance(stored, bytes):
                rounds, *hedge.weights = self.layout.unpack(stored)
            self.learners[key] = Learner(rounds, hedge)

    def checkpoint(self) -> None:
        if not self.changed:
            return
        self.producer.flush()
        transaction = self.redis.pipeline()
        transaction.hset(f"{self.name}:weights", mapping={key: self.pack(self.learners[key]) for key in self.changed})
        transaction.hset(f"{self.name}:offsets", mapping={partition: at for partition, at in self.offsets.items()})
        transaction.execute()
        self.changed.clear()
        self.offsets.clear()

    def pack(self, learner: Learner) -> bytes:
        return self.layout.pack(learner.rounds, *learner.hedge.weights)


def raise_failure(error: KafkaError | None, _: Message) -> None:
    if error is not None:
        raise KafkaException(error)


def main() -> None:
    broker, name, events, predictions, experts, rate, url = sys.argv[1:]
    Service(broker, name, predictions, experts.split(","), float(rate), url).run(events)


if __name__ == "__main__":
    main()
