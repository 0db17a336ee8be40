"""ModernBERT's update, a move to MPNet, and each encoder's speed. Writes their tables in
docs/benchmarks.md.

Results go to bench/results as they come, and a run that has one there is skipped. The part `speeds`
needs an idle machine.
"""

import encoder_runs
import encoder_tables as tables
from method_lab import Lab
from method_rows import case_of
from methods import run_labs

PARTS = ("updates", "speeds")


def fill(lab: Lab, parts: list[str]) -> None:
    case = case_of(lab, "add-data")
    if lab.encoder == "default_modernbert":
        for measure in tables.MODERNBERT.values() if "updates" in parts else ():
            measure(case)
        return
    if "updates" in parts:
        case.old()
        encoder_runs.move(case)
    if "speeds" in parts:
        encoder_runs.speeds(lab)


if __name__ == "__main__":
    labs = [("default_modernbert", "massive", 1), ("default_mpnet", "massive", 1)]
    run_labs(__doc__, labs, PARTS, fill, tables.TABLES)
