"""The tables on fixes, reviews, scope and busy jobs in docs/benchmarks.md."""

import json
from collections.abc import Callable
from statistics import mean

from method_lab import RESULTS as FOLDER
from method_lab import Record
from pages import table

RESULTS = FOLDER / "on-call.json"


def result(part: str) -> Record:
    return dict(json.loads(RESULTS.read_text())[part])


def fix_table() -> str:
    run = result("fix")
    rewordings = f"{run['rewordings']:.0%}, from {run['rewordings_before']:.0%}"
    seconds = "{:.1f} s, and at most {:.1f}".format(*run["seconds_for_ten"])
    return table(
        [
            "",
            "complaints fixed",
            "rewordings right",
            "test rows broken by each",
            "time for ten texts",
        ],
        ["`fix`", str(run["fixed"]), rewordings, f"{run['broken']:.2f}", seconds],
        ["`retune`", str(run["retunable"]), "", f"{run['retune_broken']:.1f}", ""],
    )


def review_table() -> str:
    lines = [
        [
            alpha,
            str(run["changed"]),
            f"{100 * run['nfr']:.2f}",
            f"{100 * run['real']['negative_flip_rate']:.2f}",
            f"{run['covered']:.1%} / {run['gain_covered']:.1%}",
            f"{100 * run['width']:.2f}",
            f"{100 * run['random_width']:.2f}",
        ]
        for alpha, run in result("review").items()
    ]
    head = ["alpha", "answers changed", "true NFR", "from a real sheet", "NFR / gain covered"]
    return table([*head, "interval's width", "with 150 random labels"], *lines)


def scope_table() -> str:
    lines = [
        [name, *(f"{100 * mean(shares):.1f}" for shares in zip(*result("scope")[key], strict=True))]
        for name, key in {"the score alone": "score", "`--keep-in-scope 0.9`": "scope"}.items()
    ]
    return table(["", "its own intents", "other banking intents", "MASSIVE"], *lines)


def busy_table() -> str:
    run = result("busy")
    return table(["idle server", "two busy callers"], [f"{run[key]} s" for key in ("idle", "busy")])


TABLES: dict[str, Callable[[], str]] = {
    "fixes": fix_table,
    "reviews": review_table,
    "scope": scope_table,
    "busy job": busy_table,
}
