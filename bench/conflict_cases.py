"""The rows of the updates in which labels change their meaning."""

import random
from dataclasses import dataclass, replace

from inputs import DataFolder, Rows

PARTS = ("changed", "unchanged", "trivially_unchanged")
TOP_UPDATES = ("arrival", "home", "obstruction", "traffic", "update")
# In the old rows, each of these intents has the label of the one beside it.
MERGED = {
    "calendar_query": "calendar_set",
    "email_sendemail": "email_query",
    "play_radio": "play_music",
}
ROWS_A_SIDE = 50
PARSER_DEV_ROWS = 300
FEW_STALE_ROWS = 50


@dataclass(frozen=True)
class Case:
    old: Rows
    new: Rows
    truth: dict[str, str]  # The right labels of the stale rows, by text.
    tests: dict[str, Rows]
    parses: bool

    def first_rows(self) -> tuple[Rows, Rows]:
        """V1's train and dev rows. The usual fifth of a parser's would make every sweep long."""
        count = PARSER_DEV_ROWS if self.parses else 0
        held = {row["text"] for row in random.Random(2).sample(self.old, count)}
        train = [row for row in self.old if row["text"] not in held]
        return train, [row for row in self.old if row["text"] in held]

    def repeated(self) -> Rows:
        """The old rows that an update trains on again: for a parser, a random half."""
        if not self.parses:
            return self.old
        return random.Random(1).sample(self.old, len(self.old) // 2)

    def corrected(self, rows: Rows) -> Rows:
        return [row | {"label": self.truth.get(row["text"], row["label"])} for row in rows]

    def few_stale(self) -> Rows:
        stale = [row for row in self.old if row["text"] in self.truth]
        return random.Random(1).sample(stale, FEW_STALE_ROWS)

    def without_stale(self) -> "Case":
        return replace(self, old=[row for row in self.old if row["text"] not in self.truth])


def top(folder: DataFolder, update: str) -> Case:
    """The first 50 new rows are changed, and the other 50 are not."""
    return Case(
        old=folder.trees(update, "v1_train.tsv.gz"),
        new=folder.trees(update, "v2_train.tsv"),
        truth={r["text"]: r["label"] for r in folder.trees(update, "oracle_relabelled.tsv.gz")},
        tests={part: folder.trees(update, f"test_{part}.tsv") for part in PARTS},
        parses=True,
    )


def massive_split(folder: DataFolder) -> Case:
    rows = folder.rows("massive/updated/train") + folder.rows("massive/updated/dev")
    known = {row["text"] for row in rows}
    traffic = [row for row in folder.rows("massive/traffic") if row["text"] not in known]
    sides = [[row for row in traffic if row["label"] == s] for s in [*MERGED, *MERGED.values()]]

    def part_of(label: str) -> str:
        return PARTS[0 if label in MERGED else 1 if label in MERGED.values() else 2]

    test = folder.rows("massive/test")
    return Case(
        old=[row | {"label": MERGED.get(row["label"], row["label"])} for row in rows],
        new=[row for side in sides for row in side[:ROWS_A_SIDE]],
        truth={row["text"]: row["label"] for row in rows if row["label"] in MERGED},
        tests={part: [row for row in test if part_of(row["label"]) == part] for part in PARTS},
        parses=False,
    )
