"""A made-up task that a tiny encoder learns in a second, though not perfectly, so answers flip."""

import json
import random

import pytest

# Gives a test the world whose model blends plainly, in place of the default's guard.
plain_blends = pytest.mark.parametrize("world", ["plain"], indirect=True)

TOPICS = {
    "alarm": "alarm wake seven set time tomorrow",
    "billing": "bill pay card money account refund",
    "email": "email send list new meeting tell",
    "music": "music play song next stop turn",
    "weather": "weather today day tomorrow what when",
    "orders": "order cancel book change lost check",
}
OLD_LABELS = list(TOPICS)[:-1]
ADDED_LABEL = "orders"
FILLERS = [
    "i",
    "my",
    "the",
    "please",
    "can",
    "you",
    "me",
    "a",
    "to",
    "for",
    "this",
    "help",
    "need",
    "want",
]


def make_rows(count, seed, labels=tuple(TOPICS)):
    draw = random.Random(seed)
    every_word = " ".join(TOPICS.values()).split()
    rows = {}
    while len(rows) < count:
        label = labels[len(rows) % len(labels)]
        words = draw.sample(TOPICS[label].split(), draw.choice([1, 2, 2]))
        words += draw.sample(every_word, 1) + draw.sample(FILLERS, 3)
        draw.shuffle(words)
        text = " ".join(words)
        rows.setdefault(text, {"id": f"{seed}-{len(rows)}", "text": text, "label": label})
    return list(rows.values())


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class World:
    """Files of rows, an encoder, and a stopped store in which "m" serves v1 and has u1 waiting.

    u1 adds rows, and the label ADDED_LABEL.
    """

    def __init__(self, folder, blend):
        from support.server import Server
        from support.tiny_models import tiny_encoder

        self.encoder = tiny_encoder(folder / "encoder")
        self.old_train = write_rows(folder / "old_train.jsonl", make_rows(150, 1, OLD_LABELS))
        self.old_dev = write_rows(folder / "old_dev.jsonl", make_rows(100, 2, OLD_LABELS))
        self.new_train = write_rows(folder / "new_train.jsonl", make_rows(300, 3))
        self.new_dev = write_rows(folder / "new_dev.jsonl", make_rows(150, 4))
        self.more_train = write_rows(folder / "more_train.jsonl", make_rows(300, 5))
        self.test = write_rows(folder / "test.jsonl", make_rows(600, 6))
        self.store = folder / "store"
        with Server(self.store) as server:
            self.v1 = server.json(
                "train",
                "m",
                "--base",
                self.encoder,
                "--train",
                self.old_train,
                "--dev",
                self.old_dev,
            )
            server.json("models", "set", "m", "--blend", blend)
            self.u1 = server.json("update", "m", "--train", self.new_train, "--dev", self.new_dev)
