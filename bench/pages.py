"""Writes measured tables into docs/benchmarks.md."""

import re
from collections.abc import Callable, Mapping, Sequence

from programs import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"


def table(*lines: Sequence[str]) -> str:
    text = ["| " + " | ".join(line) + " |" for line in lines]
    return "\n".join([text[0], "|---" * len(lines[0]) + "|", *text[1:]])


def write_tables(tables: Mapping[str, Callable[[], str]]) -> None:
    """Replaces each table of the page, which follows a comment that names it."""
    text = PAGE.read_text() + "\n"  # So that a blank line follows a comment at the end too.
    for title, make in tables.items():
        mark = f"<!-- table: {title} -->\n\n"
        if mark not in text:
            raise LookupError(f"{PAGE} lacks the comment {mark.strip()}")
        text = re.sub(re.escape(mark) + r"((\|.*\n)+\n?)?", mark + make() + "\n\n", text)
    PAGE.write_text(text.rstrip() + "\n")
    print(f"The tables are in {PAGE}")
