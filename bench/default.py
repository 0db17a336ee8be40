"""The default first model and the default update. Writes their tables in docs/benchmarks.md.

Results go to bench/results as they come, and a run that has one there is skipped.
"""

import chains
import default_tables as tables
import first_models
from method_lab import SCENARIOS, Lab
from method_rows import case_of
from method_tables import DATA, SEEDS
from methods import run_labs

PARTS = ("updates", "traffic", "first", "plain-chain", "guarded-chain")


def fill(lab: Lab, parts: list[str]) -> None:
    if lab.encoder == "default_roberta":
        for measure in tables.ROBERTA.values() if "updates" in parts else ():
            measure(case_of(lab, "add-data"))
        return
    on_one_seed = (lab.data, lab.seed) == ("massive", 1)
    for scenario in SCENARIOS:
        if "updates" in parts:
            for measure in [*tables.AS_PROPOSED.values(), *tables.AT_TARGET.values()]:
                measure(case_of(lab, scenario))
        if "traffic" in parts and on_one_seed:
            for measure in tables.WITH_TRAFFIC.values():
                measure(case_of(lab, scenario))
    if "first" in parts and lab.data in tables.INTENTS:
        for size in first_models.SIZES.values():
            first_models.measure(lab, size)
    for blend in ("plain", "guarded"):
        if f"{blend}-chain" in parts and on_one_seed:
            chains.measure(lab, blend)


if __name__ == "__main__":
    labs = [("default", data, seed) for seed in SEEDS for data in DATA]
    labs.append(("default_roberta", "massive", 1))
    run_labs(__doc__, labs, PARTS, fill, tables.TABLES)
