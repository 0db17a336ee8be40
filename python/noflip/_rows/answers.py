"""Writes lists of labels and of entities as the strings that the API takes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# An empty list is a row without a label, unless other rows of its column have lists.
EMPTY_LIST = "[]"


def label_set(labels: Iterable[str]) -> str:
    return json.dumps({"labels": sorted(set(labels))}, ensure_ascii=False)


def entity_list(entities: Iterable[Any]) -> str:
    """The server checks the entities against their text, and names the row of a faulty one."""

    def built_in(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return value.tolist()
        raise ValueError(f"an entity cannot hold {value!r}")

    items = [dict(each) if isinstance(each, Mapping) else each for each in entities]
    return json.dumps({"entities": items}, ensure_ascii=False, default=built_in)


def has_parts(answer: str) -> bool:
    return answer.startswith(('{"labels":', '{"entities":'))


def unified(answers: Sequence[str], are_entities: bool = False) -> list[str]:
    """Makes each answer of a column a list, if any of them is one."""
    first = next(filter(has_parts, answers), None)
    if are_entities or (first and first.startswith('{"entities":')):
        return [entity_list([]) if each == EMPTY_LIST else each for each in answers]
    if first is None:
        return ["" if each == EMPTY_LIST else each for each in answers]
    return [
        each if not each or has_parts(each) else label_set([] if each == EMPTY_LIST else [each])
        for each in answers
    ]


def are_indicators(answers: Iterable[str]) -> bool:
    """Whether the lists hold a 0 or 1 for each label, where they should hold labels."""
    lists = [json.loads(each)["labels"] for each in answers if each.startswith('{"labels":')]
    labels = {str(label) for each in lists for label in each}
    return any(len(each) > 1 for each in lists) and labels <= {"0", "1", "True", "False"}
