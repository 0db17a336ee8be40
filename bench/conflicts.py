"""Updates that change what a label means. Writes the tables of docs/conflict-results.md.

It takes two hours. Results go to bench/results as they come, and a run that has one there is
skipped. Delete a line there to have that run done again.
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import conflict_cases as cases
from conflict_runs import Model
from conflict_tables import CURVE, STRATEGIES, TABLES
from method_lab import Lab
from pages import write_tables

NAMES = (*cases.TOP_UPDATES, "massive")


def main_runs(model: Model) -> None:
    case = model.case
    model.first()
    model.update("default", case.repeated() + case.new)
    model.update("mix", case.repeated() + case.new, "mix")
    model.update("oracle", case.corrected(case.repeated()) + case.new, "mix")


def curve(lab: Lab, case: cases.Case) -> None:
    """As in the paper, all new rows are changed ones, and V1 has 50 stale rows at most."""
    old = case.without_stale()
    model = Model(lab, "few", replace(case, old=old.old + case.few_stale()))
    model.first()
    for count in CURVE:
        new = case.new[:count]
        model.update(f"clean {count}", old.repeated() + new, "mix")
        model.update(f"mix {count}", old.repeated() + case.few_stale() + new, "mix")
        model.update(f"default {count}", old.repeated() + case.few_stale() + new)


def fill(name: str) -> None:
    lab = Lab("minilm", f"conflicts-{name}", 1, computes=True)
    case = cases.massive_split() if name == "massive" else cases.top(name)
    model = Model(lab, "all", case)
    try:
        main_runs(model)
        if name == "arrival":
            for strategy in STRATEGIES:
                model.update(strategy, case.repeated() + case.new, strategy)
            curve(lab, case)
    finally:
        lab.close(discard=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="*", choices=NAMES, default=NAMES, help="none: only write")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(fill, options.cases))
    write_tables("conflict-results.md", TABLES)


if __name__ == "__main__":
    main()
