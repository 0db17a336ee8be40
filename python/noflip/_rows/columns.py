"""Finds a table's columns by the names that the CLI knows."""

import re
from collections.abc import Hashable, Sequence

from noflip.errors import RowsError

SYNONYMS = {
    "text": "texts utterance utterances utt sentence query question message input content body"
    " phrase review comment tweet prompt",
    "label": "labels intent category class target topic tag sentiment labeltext labelname"
    " intentname tree parse semanticparse",
}
# What data sets call the two texts of a pair.
PAIRS = {
    "premise": "hypothesis",
    "sentence1": "sentence2",
    "question1": "question2",
    "text1": "text2",
}
MAX_LISTED = 20


def key_of(column: Hashable) -> str:
    return re.sub(r"[\s_-]", "", str(column)).casefold()


def named(columns: Sequence[Hashable], *keys: str) -> list[Hashable]:
    return [column for column in columns if key_of(column) in keys]


def synonyms(columns: Sequence[Hashable], role: str) -> list[Hashable]:
    return named(columns, *SYNONYMS[role].split())


def entities(columns: Sequence[Hashable], required: bool = True) -> list[Hashable]:
    """Where labels are optional, such a column may be something else, as in an export of tweets."""
    return named(columns, "entities", "spans") if required else []


def second_text(columns: Sequence[Hashable], first: Hashable, first_was_named: bool) -> Hashable:
    """Returns the column that makes a pair with `first`, or None."""
    found = named(columns, "textpair")
    if not found and not first_was_named and key_of(first) in PAIRS:
        found = named(columns, PAIRS[key_of(first)])
    return next((column for column in found if column != first), None)


def names_of_numbers(columns: Sequence[Hashable], numbers: Hashable) -> list[Hashable]:
    """Finds the columns that spell out another's numbers, as "label_text" does for "label"."""
    stems = (key_of(numbers), key_of(numbers).removesuffix("s"))
    endings = ("text", "name", "names", "str", "string")
    return named(columns, *(stem + ending for stem in stems for ending in endings))


def ambiguous(role: str, first: Hashable, second: Hashable) -> RowsError:
    return RowsError(
        f"both {first!r} and {second!r} could be the {role} column; name one with"
        f" noflip.Rows(data, {role}_column=name)"
    )


def find(columns: Sequence[Hashable], role: str, given: Hashable, required: bool) -> Hashable:
    """Returns the one column for `role`, or None if there is none and none is required."""
    if given is not None:
        found = [column for column in columns if column == given] or named(columns, key_of(given))
    else:
        found = named(columns, role) or synonyms(columns, role)
        found = found or (named(columns, *PAIRS) if role == "text" else entities(columns, required))
    if role == "label" and given is None:
        spelt_out = [name for column in found for name in names_of_numbers(columns, column)]
        found = [column for column in found if column not in spelt_out]
        # A column such as "label_2" may hold a second person's labels.
        copies = [re.escape(key_of(column)) + r"[.\d]+" for column in found]
        found += [c for c in columns if any(re.fullmatch(copy, key_of(c)) for copy in copies)]
    if len(found) > 1 and found[0] == found[1]:
        raise RowsError(f"two columns are named {found[0]!r}; drop one")
    if len(found) > 1:
        raise ambiguous(role, found[0], found[1])
    if not found and (required or given is not None):
        wanted = "" if given is None else f" {given!r}"
        raise RowsError(
            f"there is no {role} column{wanted} among {list(columns[:MAX_LISTED])}; name one with"
            f" noflip.Rows(data, {role}_column=name)"
        )
    return found[0] if found else None
