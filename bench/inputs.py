"""The models and public data that the benchmarks use."""

import csv
import json
import sys
from pathlib import Path

from programs import ROOT

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ROBERTA = "FacebookAI/roberta-base"
DATA = ROOT.parent / "shared" / "data"


def data_file(name: str) -> Path:
    """The file of a split, such as "massive/updated/train"."""
    for suffix in (".jsonl", ".csv"):
        if (path := DATA / (name + suffix)).exists():
            return path
    sys.exit(f"{DATA / name} is missing; docs/methods.md says which data the benchmarks need")


def read_rows(name: str) -> list[dict[str, str]]:
    path = data_file(name)
    with path.open(newline="") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


def rows_flags(folder: str) -> list[object]:
    return ["--train", data_file(f"{folder}/train"), "--dev", data_file(f"{folder}/dev")]
