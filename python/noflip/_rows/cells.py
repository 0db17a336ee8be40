"""Turns one cell into a text, an id or a label. A ValueError says what is wrong with the cell."""

import ast
import contextlib
import enum
import math
import re
import reprlib
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any

from noflip._rows import answers
from noflip._rows.table import ABSENT

# What a missing value becomes when a column is cast to strings, or passes through a spreadsheet.
MISSING_WORDS = frozenset(
    ("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "#N/A", "undefined")
)
LITERAL = "if it is a label, give noflip.Rows(data, literal_labels=True)"


def plain(cell: Any) -> Any:
    """Returns a built-in value for one of NumPy or PyTorch, and None for any missing value."""
    if type(cell) is str:
        return cell
    if cell is ABSENT or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, enum.Enum):
        return cell.value if isinstance(cell.value, str) else cell.name
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, float | Decimal):
        if math.isnan(cell):
            return None
        # One missing value turns a whole column of integers into floats.
        return int(cell) if math.isfinite(cell) and cell == int(cell) else cell
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            raise ValueError(f"{reprlib.repr(cell)} is not UTF-8") from None
    return cell


def encodable(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise ValueError(
                f"{reprlib.repr(text)} has half of a character at position {error.start}"
            ) from None
    return text


def text_in(cell: Any) -> str | None:
    if cell is ABSENT:
        raise ValueError("it lacks the key that holds the other rows' texts")
    value = plain(cell)
    if value is None:
        return None
    if isinstance(value, str) or type(value) is int:  # A customer may well write only "4711".
        return encodable(str(value))
    raise ValueError(f"the text must be a string, not {reprlib.repr(value)}")


def id_in(cell: Any) -> str:
    value = plain(cell)
    return "" if value is None else encodable(str(value))


def changed_in(cell: Any) -> bool | None:
    value = plain(cell)
    word = "" if value is None else str(value).strip().lower()
    if word not in ("", "true", "yes", "1", "false", "no", "0"):
        raise ValueError(f"{reprlib.repr(value)} is neither true nor false")
    return word in ("true", "yes", "1") if word else None


def _name_of(number: int, names: Mapping[int, str]) -> str:
    if number in names:
        return encodable(str(names[number]))
    if number == -1:  # Hugging Face datasets mark a row without a label in this way.
        return ""
    raise ValueError(f"the label {number} has no name among the {len(names)} classes")


def label_in(cell: Any, names: Mapping[int, str] | None = None, literal: bool = False) -> str:
    """Returns "" for a row without a label, and `answers.EMPTY_LIST` for an empty list."""
    value = plain(cell)
    if isinstance(value, str) and not literal and re.match(r"\s*\[\s*(['\"\[({\]]|\d+\s*,)", value):
        with contextlib.suppress(ValueError, SyntaxError):  # A table has its lists as text.
            value = ast.literal_eval(value.strip())
    if isinstance(value, Mapping) and list(value) in (["labels"], ["entities"]):
        items = plain(next(iter(value.values())))
        if "entities" in value:
            return answers.entity_list(items)
        return answers.label_set(label_in(item, names, literal) for item in items)
    if isinstance(value, list | tuple | set):
        if any(isinstance(plain(item), list | tuple | Mapping) for item in value):
            return answers.entity_list(value)
        labels = [label_in(item, names, literal) for item in value]
        if len(labels) > 1:
            return answers.label_set(labels)
        return labels[0] if labels else answers.EMPTY_LIST
    if value is None:
        return ""
    if isinstance(value, float | Decimal):
        if not literal:
            raise ValueError(f"the label {value} is no whole number; {LITERAL}")
        return str(value)
    if isinstance(value, int):
        return str(value) if names is None else _name_of(int(value), names)
    if not isinstance(value, str):
        raise ValueError(f"the label must be a string or a number, not {reprlib.repr(value)}")
    label = encodable(value.strip())
    if number := re.fullmatch(r"(-?[0-9]+)(\.00?)?", label):
        is_number = names is not None and label not in names.values()
        return _name_of(int(number[1]), names) if names and is_number else number[1]
    return "" if label in MISSING_WORDS and not literal else label


def doubtful_labels(labels: Collection[str], are_intents: bool) -> set[str]:
    """Returns the labels that may mean that a row has none."""
    doubtful = set() if are_intents else {"None"}  # That is a usual name for no intent.
    if "+" not in labels:
        doubtful |= {"?", "-", "."}
    negative = [label for label in labels if re.fullmatch(r"-[0-9]+", label)]
    is_polarity = len(labels) > 1 and set(labels) <= {"-1", "0", "1"}
    if len(negative) == 1 and not is_polarity:
        doubtful.add(negative[0])
    return doubtful.intersection(labels)
