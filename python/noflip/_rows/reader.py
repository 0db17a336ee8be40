"""Reads a caller's data into checked rows, or into texts."""

import collections
import contextlib
import os
import reprlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from noflip._rows import answers, cells, columns
from noflip._rows.files import from_file
from noflip._rows.options import Data, RowOptions
from noflip._rows.table import Table, from_object
from noflip._warnings import warn
from noflip.errors import RowsError

SAMPLE_CELLS = 100  # This many cells show whether a column holds names.
T = TypeVar("T")


class CheckedRow(NamedTuple):
    id: str
    text: str
    label: str
    changed: bool | None = None
    stale_label: str = ""
    text_pair: str = ""


def describe(data: Data, role: str) -> RowOptions:
    """Wraps bare data, and names it after its file, or else the argument that it came in."""
    rows = data if isinstance(data, RowOptions) else RowOptions(data)
    name = rows.name or (os.fspath(rows.data) if isinstance(rows.data, str | os.PathLike) else role)
    return RowOptions(**vars(rows) | {"name": name})


@contextlib.contextmanager
def _opened(rows: RowOptions) -> Iterator[Table]:
    """Puts the name of the rows before any error about them."""
    try:
        if isinstance(rows.data, str | os.PathLike):
            yield from_file(Path(rows.data).expanduser())
        else:
            yield from_object(rows.data)
    except RowsError as error:
        error.args = (f"{rows.name}: {error}",)
        raise
    except OSError as error:
        raise RowsError(f"cannot read {rows.name}: {error.strerror or error}") from None


def _fault(table: Table, position: int, cause: object) -> RowsError:
    error = RowsError(f"{table.locate(position)}: {cause}")
    error.position = position
    return error


def _read(table: Table, column: Hashable, convert: Callable[[Any], T]) -> list[T]:
    values: list[T] = []
    content = table.read(column)
    try:
        for cell in content:
            values.append(convert(cell))
    except ValueError as cause:
        raise _fault(table, len(values), cause) from None
    return values


def _optional(table: Table, key: str, convert: Callable[[Any], T], blank: list[T]) -> list[T]:
    found = columns.named(table.columns, key)
    if len(found) > 1:
        raise RowsError(f"both {found[0]!r} and {found[1]!r} could be the {key} column; drop one")
    return _read(table, found[0], convert) if found else blank


def _is_number(label: object) -> bool:
    return str(label).removeprefix("-").isdecimal()


def _labels(
    table: Table, rows: RowOptions, others: Sequence[Hashable], column: Hashable
) -> list[str]:
    given = table.class_names.get(column) if rows.label_names is None else rows.label_names
    names = given if given is None or isinstance(given, Mapping) else dict(enumerate(given))
    labels = _read(table, column, lambda cell: cells.label_in(cell, names, rows.literal_labels))
    labels = answers.unified(labels, are_entities=bool(columns.entities([column])))
    if answers.are_indicators(labels):
        raise RowsError(
            f"the lists in {column!r} seem to hold a 0 or 1 for each label; list the labels that"
            " apply, as in ['billing', 'refund']"
        )
    distinct = set(labels) - {""}
    if names is None and rows.label_column is None and all(map(_is_number, distinct)):
        if spelt_out := columns.names_of_numbers(others, column):
            return _labels(table, rows, (), spelt_out[0])
        for rival in columns.synonyms(others, "label"):
            sample = table.read(rival)[:SAMPLE_CELLS] if rival != column else ()
            if any(isinstance(cell, str) and cell and not _is_number(cell) for cell in sample):
                raise columns.ambiguous("label", column, rival)
    if names is None and not rows.literal_labels:
        doubtful = cells.doubtful_labels(distinct, "intent" in columns.key_of(column))
        for position, label in enumerate(labels if doubtful else ()):
            if label in doubtful:
                cause = f"{label!r} may mean that the row has no label; remove the row, or "
                raise _fault(table, position, cause + cells.LITERAL)
    return labels


def _changed(table: Table, name: str, count: int) -> list[bool | None]:
    try:
        return _optional(table, "changed", cells.changed_in, [None] * count)
    except RowsError as error:  # A database's export may have dates in a column of that name.
        warn([f"{name}: {error}, so the column 'changed' is not read"])
        return [None] * count


def _rejected(table: Table) -> set[int]:
    """Finds the rows that a person turned down, in an export of Prodigy."""
    verdicts = table.read("answer") if "answer" in table.columns else ()
    if not all(isinstance(v, str) and v in ("accept", "reject", "ignore") for v in verdicts):
        return set()
    return {position for position, verdict in enumerate(verdicts) if verdict != "accept"}


def _outvoted(rows: Mapping[int, CheckedRow]) -> set[int]:
    """Finds the rows whose text more often has another label. The server settles ties."""
    by_text: dict[tuple[str, str], list[int]] = collections.defaultdict(list)
    for position, row in rows.items():
        by_text[row.text, row.text_pair].append(position)
    outvoted: set[int] = set()
    for group in (group for group in by_text.values() if len(group) > 1):
        votes = collections.Counter(rows[at].label for at in group if rows[at].label)
        most = max(votes.values(), default=0)
        outvoted.update(at for at in group if votes[rows[at].label] < most)
    return outvoted


def _second_texts(table: Table, rows: RowOptions, first: Hashable, count: int) -> list[str]:
    column = columns.second_text(table.columns, first, rows.text_column is not None)
    if column is None:
        return [""] * count
    return [text or "" for text in _read(table, column, cells.text_in)]


def read_rows(rows: RowOptions, labels: str = "required") -> list[CheckedRow]:
    """`labels` is "required", "optional" or "ignored"."""
    with _opened(rows) as table:
        if not table.columns:
            raise RowsError("there are no rows")
        text_column = columns.find(table.columns, "text", rows.text_column, required=True)
        others = [column for column in table.columns if column != text_column]
        texts = [text or "" for text in _read(table, text_column, cells.text_in)]
        blank = [""] * len(texts)
        label_column = None
        if labels != "ignored":
            label_column = columns.find(others, "label", rows.label_column, labels == "required")
        fields = (
            _optional(table, "id", cells.id_in, blank),
            texts,
            blank if label_column is None else _labels(table, rows, others, label_column),
            _changed(table, rows.name, len(texts)),
            _optional(table, "stalelabel", cells.label_in, blank),
            _second_texts(table, rows, text_column, len(texts)),
        )
        kept = dict(enumerate(map(CheckedRow, *fields)))

        def leave_out(positions: set[int], why: str) -> None:
            if positions := positions & kept.keys():
                count = f"{len(positions):,} row{'s' * (len(positions) > 1)}"
                warn([f"{rows.name}: left out {count} {why}, from {table.locate(min(positions))}"])
            for position in positions:
                del kept[position]

        leave_out({at for at, row in kept.items() if not row.text.strip()}, "without a text")
        if label_column not in (None, "answer"):
            leave_out(_rejected(table), "whose 'answer' is reject or ignore")
        leave_out(_outvoted(kept), "whose text more often has another label")
        unlabelled = [position for position, row in kept.items() if not row.label]
        if rows.drop_unlabelled and labels != "ignored":
            for position in unlabelled:
                del kept[position]
        elif unlabelled and labels == "required":
            cause = (
                f"{reprlib.repr(kept[unlabelled[0]].text)} has no label"
                + (f" ({len(unlabelled):,} such rows)" if len(unlabelled) > 1 else "")
                + "; label it, or give noflip.Rows(data, drop_unlabelled=True)"
            )
            raise _fault(table, unlabelled[0], cause)
        if not kept:
            raise RowsError("there are no rows" + (" with a text and a label" if texts else ""))
        return list(kept.values())


def read_texts(data: Data) -> list[tuple[str, str]]:
    """Returns a text and its `text_pair` for every row, so that answers line up with the data.

    A string is one text.
    """
    rows = describe([data] if isinstance(data, str) else data, "texts")

    def text_in(cell: Any) -> str:
        text = cells.text_in(cell)
        if text is None:
            raise ValueError("the text is missing; remove the row, or give it an empty string")
        return text

    with _opened(rows) as table:
        if not table.columns:
            return []
        column = columns.find(table.columns, "text", rows.text_column, required=True)
        texts = _read(table, column, text_in)
        return list(zip(texts, _second_texts(table, rows, column, len(texts)), strict=True))
