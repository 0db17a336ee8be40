"""The models and public data that the benchmarks use."""

import argparse
import csv
import gzip
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ROBERTA = "FacebookAI/roberta-base"
MODERNBERT = "answerdotai/ModernBERT-base"
MPNET = "sentence-transformers/all-mpnet-base-v2"
HOW_TO_MAKE_DATA = "docs/benchmarks.md says how to make the data folder"

Rows = list[dict[str, str]]


def _refuse(fault: str) -> NoReturn:
    sys.exit(f"{fault}; {HOW_TO_MAKE_DATA}")


@dataclass(frozen=True)
class DataFolder:
    """The folder that --data names. A file that is missing or malformed ends the benchmark."""

    path: Path

    def file(self, split: str) -> Path:
        """The file of a classification split, such as "massive/updated/train"."""
        for suffix in (".jsonl", ".csv"):
            if (path := self.path / (split + suffix)).is_file():
                return path
        _refuse(f"there is no {self.path / split}.jsonl or .csv")

    def rows(self, split: str) -> Rows:
        path = self.file(split)
        with path.open(newline="", encoding="utf-8") as file:
            try:
                rows = list(
                    csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file)
                )
            except ValueError as error:
                _refuse(f"{path} cannot be read ({error})")
        for number, row in enumerate(rows, 1):
            for field in ("text", "label"):
                if not (isinstance(row, dict) and isinstance(row.get(field), str)):
                    _refuse(f'row {number} of {path} has no string under "{field}"')
        return rows

    def texts(self, split: str) -> list[str]:
        return [row["text"] for row in self.rows(split)]

    def train_flags(self, folder: str) -> list[object]:
        return ["--train", self.file(f"{folder}/train"), "--dev", self.file(f"{folder}/dev")]

    def trees(self, update: str, name: str) -> Rows:
        """The rows of one file of a TOP update."""
        path = self.path / "top" / update / name
        if not path.is_file():
            _refuse(f"there is no {path}")
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        lines = [line.split("\t") for line in data.decode().rstrip("\n").split("\n")]
        for number, cells in enumerate(lines, 1):
            if len(cells) != 3:
                _refuse(f"line {number} of {path} does not have three tab-separated columns")
        return [{"text": text, "label": tree} for text, _, tree in lines]

    def check(self, *splits: str) -> None:
        """Reads these splits now, so that a fault in one does not end a long run halfway."""
        for split in splits:
            self.rows(split)


def _existing_folder(name: str) -> DataFolder:
    if not Path(name).is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {name}; {HOW_TO_MAKE_DATA}")
    return DataFolder(Path(name).resolve())


def add_data_flag(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "--data",
        type=_existing_folder,
        required=required,
        metavar="DIR",
        help=f"the folder of public data sets; {HOW_TO_MAKE_DATA}",
    )
