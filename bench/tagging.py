"""The default update of a tagger against the paper's blend, on TOP's slots.

Writes its table in docs/benchmarks.md. Without --data, it only rewrites the table from the result.
"""

import argparse
import json
import random
import re
import tempfile
from pathlib import Path
from typing import Any

from inputs import MINILM, DataFolder, add_data_flag
from pages import table, write_tables
from programs import ROOT, Server

RESULT = ROOT / "bench" / "results" / "tagging.json"
# The sizes of the paper's MASSIVE update. The recipe was tried on the 2,000 rows after these.
SIZES = {"old_train": 1000, "old_dev": 333, "new_train": 500, "new_dev": 167, "test": 3000}
ALPHAS = [step / 10 for step in range(10)]
TARGET_SHARE = 0.9  # Of new's gain, as in the paper.
Record = dict[str, Any]


def slots_of(tree: str) -> Record:
    """The words of a TOP tree, with an entity for each slot that holds no intent."""
    words: list[str] = []
    entities = []
    brackets: list[tuple[str, int] | None] = []  # None once a bracket holds another.
    for token in re.findall(r"\S+", tree):
        length = len(" ".join(words))
        if token.startswith(("[IN:", "[SL:")):
            brackets[-1:] = [None] * bool(brackets)
            brackets.append((token[1:], length + bool(words)))
        elif token != "]":
            words.append(token)
        elif (leaf := brackets.pop()) and leaf[0].startswith("SL:") and leaf[1] < length:
            entities.append([leaf[1], length, leaf[0].removeprefix("SL:")])
    return {"text": " ".join(words), "entities": entities}


def distinct_rows(data: DataFolder) -> list[Record]:
    """In a fixed random order. Stale trees may have lost their words, and are left out."""
    by_text = {}
    for tree in data.trees("obstruction", "v1_train.tsv.gz"):
        row = slots_of(tree["label"])
        if row["text"].replace(" ", "") == tree["text"].replace(" ", ""):
            by_text[row["text"].lower()] = row
    rows = list(by_text.values())
    random.Random(1).shuffle(rows)
    return rows


def figures(point: Record) -> Record:
    return {key: point[key] for key in ("alpha", "rows", "correct", "negative_flips", "parts")}


def measure(data: DataFolder, folder: Path) -> Record:
    rows, files = distinct_rows(data), {}
    for name, size in SIZES.items():
        files[name] = folder / f"{name}.jsonl"
        files[name].write_text("".join(json.dumps(row) + "\n" for row in rows[:size]))
        rows = rows[size:]
    with Server(folder / "store", "--threads", 1) as server:
        old = ["--train", files["old_train"], "--dev", files["old_dev"]]
        server.json("train", "slots", "--base", MINILM, *old)
        new = ["--train", files["new_train"], "--dev", files["new_dev"]]
        updates = {"guarded": server.json("update", "slots", *new)}
        candidate = updates["guarded"]["new_checkpoint"]
        paper = ["--blend", "plain", "--alpha-rule", "threshold"]
        updates["plain"] = server.json("pair", "slots", "v1", candidate, *paper)
        result = {}
        for name, update in updates.items():
            alphas = ",".join(map(str, sorted({*ALPHAS, 1, update["proposed_alpha"]})))
            which = ["--update", update["id"], "--alphas", alphas, "--data", files["test"]]
            points = server.json("sweep", "slots", *which)["points"]
            result[name] = {"proposed": update["proposed_alpha"], "points": [*map(figures, points)]}
        return result


def percentages(point: Record) -> list[float]:
    parts = point["parts"]
    return [
        100 * point["correct"] / point["rows"],
        100 * parts["f1"],
        100 * point["negative_flips"] / point["rows"],
        100 * parts["negative_flips"] / parts["expected"],
    ]


def at_target(points: list[Record]) -> list[float]:
    """Between the last alpha that keeps the target's share of the gain, and the next."""
    new, old = points[0]["correct"], points[-1]["correct"]
    target = old + TARGET_SHARE * (new - old)
    last = max(i for i, point in enumerate(points[:-1]) if point["correct"] >= target)
    above, below = points[last : last + 2]
    share = (above["correct"] - target) / (above["correct"] - below["correct"])
    ends = ([point["alpha"], *percentages(point)] for point in (above, below))
    return [a + share * (b - a) for a, b in zip(*ends, strict=True)]


def tagging_table() -> str:
    result = json.loads(RESULT.read_text())
    names = {"plain": "the paper's blend", "guarded": "the default"}

    def at(blend: str, alpha: float) -> list[float]:
        point = next(each for each in result[blend]["points"] if each["alpha"] == alpha)
        return [alpha, *percentages(point)]

    lines = {"old": at("plain", 1), "new alone": at("plain", 0)}
    for blend, name in names.items():
        lines[f"{name}, as proposed"] = at(blend, result[blend]["proposed"])
    for blend, name in names.items():
        lines[f"{name}, at equal accuracy"] = at_target(result[blend]["points"])
    head = ["", "alpha", "rows right", "entity F1", "rows broken", "entities broken"]
    return table(head, *([name, *(f"{x:.2f}" for x in line)] for name, line in lines.items()))


TABLES = {"tagging": tagging_table}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser, required=False)
    if given := parser.parse_args().data:
        with tempfile.TemporaryDirectory() as scratch:
            RESULT.write_text(json.dumps(measure(given, Path(scratch))) + "\n")
    write_tables(TABLES)
