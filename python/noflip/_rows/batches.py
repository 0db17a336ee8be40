"""Splits rows or texts into messages of a safe size."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from noflip._rows.reader import CheckedRow

# A character takes up to four bytes, so a batch stays near 4 MiB at worst, of the server's 16.
MAX_CHARACTERS = 1 << 20
ROW_OVERHEAD = 16  # The tags and lengths of a row's fields take about this many bytes.
T = TypeVar("T")


def row_size(row: CheckedRow) -> int:
    fields = (row.id, row.text, row.text_pair, row.label, row.stale_label)
    return sum(map(len, fields)) + ROW_OVERHEAD


def batches(items: Sequence[T], size: Callable[[T], int], max_items: int) -> Iterator[Sequence[T]]:
    """Yields at least one batch, which is empty if `items` is."""
    first, total = 0, 0
    for end, item in enumerate(items):
        total += size(item)
        if end > first and (total > MAX_CHARACTERS or end - first == max_items):
            yield items[first:end]
            first, total = end, size(item)
    yield items[first:]
