"""Writes a documented dataclass for each message that the server returns.

noflip/_result.py fills them in, and must agree with this file on how each type is represented.
"""

import os
import textwrap
from collections.abc import Iterator

from google.protobuf.descriptor_pb2 import DescriptorProto as Message
from google.protobuf.descriptor_pb2 import EnumDescriptorProto as Enum
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

HEADER = '''"""What the server returns. This file is generated from proto/noflip/v1."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from noflip._curve import HasCurve
from noflip._result import Result
'''
PACKAGE = ".noflip.v1."
WITH_CURVE = ("Update", "Sweep")
SCALARS = {
    Field.TYPE_BOOL: "bool",
    Field.TYPE_BYTES: "bytes",
    Field.TYPE_DOUBLE: "float",
    Field.TYPE_FLOAT: "float",
    Field.TYPE_STRING: "str",
}
Comments = dict[tuple[int, ...], str]


def definitions(scope: str, message: Message) -> Iterator[tuple[str, Message | Enum]]:
    """Yields a message and every type within it, by their full names."""
    name = scope + message.name
    yield name, message
    yield from ((f"{name}.{enum.name}", enum) for enum in message.enum_type)
    for nested in message.nested_type:
        yield from definitions(name + ".", nested)


def docstring(comment: str) -> list[str]:
    return [repr(" ".join(comment.split()))] if comment else []


class Writer:
    def __init__(self, files: list[FileDescriptorProto]) -> None:
        self.types: dict[str, Message | Enum] = {}
        for file in files:
            self.types |= {PACKAGE + enum.name: enum for enum in file.enum_type}
            for message in file.message_type:
                self.types.update(definitions(PACKAGE, message))

    def item_type(self, field: Field) -> str:
        if not field.type_name:
            return SCALARS.get(field.type, "int")
        target = self.types.get(field.type_name)
        if isinstance(target, Enum):
            names = [value.name for value in target.value]
            prefix = os.path.commonprefix(names).rfind("_") + 1
            return f"Literal{[name[prefix:].lower() for name in names]}"
        if target:
            return field.type_name.removeprefix(PACKAGE)
        return "datetime" if field.type_name == ".google.protobuf.Timestamp" else "Any"

    def field_type(self, field: Field) -> str:
        target = self.types.get(field.type_name)
        if isinstance(target, Message) and target.options.map_entry:
            return f"dict[{', '.join(map(self.item_type, target.field))}]"
        if field.label == Field.LABEL_REPEATED:
            return f"list[{self.item_type(field)}]"
        may_be_unset = field.type == Field.TYPE_MESSAGE or field.HasField("oneof_index")
        return self.item_type(field) + (" | None" if may_be_unset else "")

    def dataclass(self, message: Message, path: tuple[int, ...], comments: Comments) -> str:
        body = docstring(comments.get(path, ""))
        for i, nested in enumerate(message.nested_type):
            if not nested.options.map_entry:
                within = (*path, Message.NESTED_TYPE_FIELD_NUMBER, i)
                body.append(self.dataclass(nested, within, comments))
        for i, field in enumerate(message.field):
            body.append(f"{field.name}: {self.field_type(field)}")
            body += docstring(comments.get((*path, Message.FIELD_FIELD_NUMBER, i), ""))
        bases = "HasCurve, Result" if message.name in WITH_CURVE else "Result"
        head = f"@dataclass(frozen=True, repr=False)\nclass {message.name}({bases}):\n"
        return head + textwrap.indent("\n".join(body) or "pass", "    ") + "\n"


def render(descriptor_set: bytes) -> str:
    files = [
        f for f in FileDescriptorSet.FromString(descriptor_set).file if f.package == "noflip.v1"
    ]
    writer, parts = Writer(files), [HEADER]
    for file in files:
        comments = {tuple(at.path): at.leading_comments for at in file.source_code_info.location}
        for i, message in enumerate(file.message_type):
            if not message.name.endswith("Request"):
                path = (FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER, i)
                parts.append(writer.dataclass(message, path, comments))
    return "\n\n".join(parts)
