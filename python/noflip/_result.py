"""Turns the server's messages into the dataclasses of noflip.v1.results."""

import dataclasses
import functools
import importlib
import os
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any, TypeVar

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

MAX_ITEMS_SHOWN, MAX_LIST_CHARACTERS = 12, 400
R = TypeVar("R", bound="Result")


@dataclasses.dataclass(frozen=True, repr=False)
class Result:
    """Something that the server returned. A field that it left unset is None."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the fields as JSON would hold them, with times in ISO 8601."""
        return dataclasses.asdict(self, dict_factory=_json_object)

    def __repr__(self) -> str:
        # An update has thousands of numbers, so empty fields and long lists are left out.
        values = ((field.name, getattr(self, field.name)) for field in dataclasses.fields(self))
        shown = [f"{name}={_brief(value)}" for name, value in values if not _is_empty(value)]
        return f"{type(self).__qualname__}({', '.join(shown)})"


def _json_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: item.isoformat() if isinstance(item, datetime) else item for key, item in fields}


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def _brief(value: object) -> str:
    if isinstance(value, list):
        fits = len(value) <= MAX_ITEMS_SHOWN and len(repr(value)) <= MAX_LIST_CHARACTERS
        return repr(value) if fits else f"<list of {len(value)}>"
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return f"{value:.4g}" if isinstance(value, float) else repr(value)


def enum_words(enum: Any) -> dict[int, str]:
    """Names the values of an enum as the package does: BLEND_KIND_PLAIN is "plain"."""
    prefix = os.path.commonprefix([value.name for value in enum.values]).rfind("_") + 1
    return {value.number: value.name[prefix:].lower() for value in enum.values}


def _item_reader(field: Any) -> Callable[[Any], Any]:
    if field.enum_type:
        words = enum_words(field.enum_type)
        return lambda number: words.get(number, str(number))  # A later server may add values.
    if not field.message_type:
        return lambda value: value
    if field.message_type.full_name == "google.protobuf.Timestamp":
        return lambda time: time.ToDatetime(timezone.utc)
    package, _, name = field.message_type.full_name.partition(".v1.")
    if package != "noflip":
        return MessageToDict
    kind: Any = importlib.import_module("noflip.v1.results")
    for part in name.split("."):
        kind = getattr(kind, part)
    return functools.partial(convert, kind)


def _field_reader(field: Any) -> Callable[[Message], Any]:
    name = field.name
    if field.message_type and field.message_type.GetOptions().map_entry:
        value = _item_reader(field.message_type.fields_by_name["value"])
        return lambda message: {k: value(v) for k, v in sorted(getattr(message, name).items())}
    item = _item_reader(field)
    if field.has_presence:
        return lambda message: item(getattr(message, name)) if message.HasField(name) else None
    # protobuf 7 has only `is_repeated`, and protobuf 5 only `label`.
    if field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED:
        return lambda message: [item(each) for each in getattr(message, name)]
    return lambda message: item(getattr(message, name))


@functools.cache
def _readers(descriptor: Any) -> list[tuple[str, Callable[[Message], Any]]]:
    return [(field.name, _field_reader(field)) for field in descriptor.fields]


def convert(kind: type[R], message: Message) -> R:
    return kind(**{name: read(message) for name, read in _readers(message.DESCRIPTOR)})
