"""Updates that change what a label means. Writes their tables in docs/benchmarks.md.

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
from inputs import DataFolder, add_data_flag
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


def fill(folder: DataFolder, name: str, case: cases.Case) -> None:
    lab = Lab("minilm", f"conflicts-{name}", 1, folder)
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
    add_data_flag(parser, required=False)
    parser.add_argument("--cases", nargs="*", choices=NAMES, default=NAMES, help="none: only write")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    folder = options.data
    if options.cases and not folder:
        parser.error("--data is required, unless an empty --cases asks only to write the tables")
    chosen = {
        name: cases.massive_split(folder) if name == "massive" else cases.top(folder, name)
        for name in options.cases
    }
    with ThreadPoolExecutor(options.jobs) as pool:
        for done in [pool.submit(fill, folder, name, case) for name, case in chosen.items()]:
            done.result()
    write_tables(TABLES)


if __name__ == "__main__":
    main()
