"""Writes measured tables into the docs."""

import re
from collections.abc import Callable, Mapping, Sequence

from programs import ROOT


def table(*lines: Sequence[str]) -> str:
    text = ["| " + " | ".join(line) + " |" for line in lines]
    return "\n".join([text[0], "|---" * len(lines[0]) + "|", *text[1:]])


def write_tables(name: str, tables: Mapping[str, Callable[[], str]]) -> None:
    """In docs/NAME, each table follows a comment that names it."""
    page = ROOT / "docs" / name
    text = page.read_text() + "\n"  # So that a blank line follows a comment at the end too.
    for title, make in tables.items():
        mark = f"<!-- table: {title} -->\n\n"
        text = re.sub(re.escape(mark) + r"((\|.*\n)+\n?)?", mark + make() + "\n\n", text)
    page.write_text(text.rstrip() + "\n")
    print(f"The tables are in {page}")
