"""The tables on encoders in docs/benchmarks.md."""

from collections.abc import Callable
from contextlib import suppress

import encoder_runs
import method_rows as rows
from default_tables import AS_PROPOSED, AT_TARGET
from method_lab import Case, Lab, MissingResultError
from method_tables import Measure, cell, known
from pages import table

MODERNBERT: dict[str, Measure] = {
    "old": rows.old_row,
    "new alone": lambda case: rows.at(rows.default(case), 0),
    "guarded, as proposed": AS_PROPOSED["guarded"],
    "plain, at equal accuracy": AT_TARGET["plain"],
    "guarded, at equal accuracy": AT_TARGET["guarded"],
}


def case_on(encoder: str) -> Case:
    return rows.case_of(Lab(encoder, "massive", 1), "add-data")


def choice_table() -> str:
    lines = []
    for encoder, name in encoder_runs.ENCODERS.items():
        with suppress(MissingResultError):
            speeds = encoder_runs.speeds(case_on("default_mpnet").lab)
            accuracy = rows.old_row(case_on(encoder)).accuracy
            lines.append([name, f"{accuracy:.1f}", f"{speeds['default'] / speeds[encoder]:.1f}"])
    return table(["", "accuracy", "time for a text, over MiniLM's"], *lines)


def modernbert_table() -> str:
    found = known([case_on("default_modernbert")], *MODERNBERT.values())
    return table(list(MODERNBERT), *([list(map(cell, found))] if found[-1] else []))


def move_table() -> str:
    lines = []
    with suppress(MissingResultError):
        move = encoder_runs.move(case_on("default_mpnet"))
        points = move["points"]
        as_accurate = [point for point in points if point["correct"] >= points[0]["correct"]]
        chosen = {
            "MiniLM, live": points[-1],
            "MPNet alone": points[0],
            "guarded, as proposed": next(p for p in points if p["alpha"] == move["proposed_alpha"]),
            "guarded, at the highest alpha that is as accurate as MPNet alone": as_accurate[-1],
        }
        for name, point in chosen.items():
            shares = (100 * point[key] / point["rows"] for key in ("correct", "negative_flips"))
            lines.append([name, f"{point['alpha']:g}", *(f"{share:.2f}" for share in shares)])
    return table(["", "alpha", "accuracy", "NFR"], *lines)


TABLES: dict[str, Callable[[], str]] = {
    "encoders": choice_table,
    "default on ModernBERT": modernbert_table,
    "from MiniLM to MPNet": move_table,
}
