"""The runs behind each row of the tables, and how a row's figures follow from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from inputs import MINILM
from method_lab import PAPER_RATES, STORES, Case, Lab, Record, Run, write_rows

# From the weakest hold on old to the strongest. Those without a strength have rates to try.
SETTINGS: dict[str, tuple[str, list[float]]] = {
    "prior-wd": ("--strength", [100, 300, 1000]),
    "mixout": ("--strength", [0.5, 0.9]),
    "ewc": ("--strength", [0.01, 0.1, 1]),
    "distill": ("--strength", [0.03, 0.1, 0.3]),
    "bitfit": ("--learning-rate", [3e-3, 1e-3]),
    "ia3": ("--learning-rate", [1e-2, 3e-3]),
}


@dataclass(frozen=True)
class Row:
    """Figures on the test split, in percent."""

    accuracy: float
    nfr: float
    added_accuracy: float
    alpha: float = 0
    seconds: float = 0
    note: str = ""
    models: float = 1  # How many ran for a text, on average.


@cache
def case_of(lab: Lab, scenario: str) -> Case:
    return Case(lab, scenario)


@cache
def run_of(case: Case, name: str, *flags: object) -> Run:
    return Run(case, name, *flags)


def default(case: Case) -> Run:
    return run_of(case, "default")


def with_traffic(case: Case) -> Run:
    traffic = case.lab.folder and case.lab.folder.file("massive/traffic")
    return run_of(case, "default, self-trained", "--unlabelled", traffic)


@cache
def finetune(case: Case) -> Run:
    if case.lab.encoder.startswith("default"):  # The default's candidate is a plain fine-tune.
        return Run(case, "finetune", "--blend", "plain", pairs=default(case))
    paper = ["--epochs", 6, *PAPER_RATES] if case.lab.encoder == "roberta" else []
    return run_of(case, "finetune", "--method", "finetune", *paper)


def varied(case: Case) -> Run:
    return run_of(case, "varied", "--method", "varied")


def self_trained(case: Case) -> Run:
    traffic = case.lab.folder and case.lab.folder.file("massive/traffic")
    return run_of(case, "varied, self-trained", "--method", "varied", "--unlabelled", traffic)


def fisher(case: Case) -> Run:
    return Run(case, "fisher", "--blend", "fisher", pairs=finetune(case))


def soup(case: Case, size: int) -> Run:
    return run_of(case, f"soup {size}", "--method", "finetune", "--soup", size)


def only(case: Case) -> Run:
    file = STORES / f"{case.lab.name}-new-rows.jsonl"
    if folder := case.lab.folder:
        had = set(folder.texts(f"{case.lab.data}/old_less_data/train"))
        new = [
            row for row in folder.rows(f"{case.lab.data}/updated/train") if row["text"] not in had
        ]
        write_rows(file, new)
    return run_of(case, "only", "--method", "finetune", "--only", "--train", file)


def percentages(case: Case, counts: Record) -> Row:
    old = case.old()
    return Row(
        accuracy=100 * counts["correct"] / old["rows"],
        nfr=100 * counts["flips"] / old["rows"],
        added_accuracy=100 * counts["added_correct"] / max(old["added"], 1),
        models=1 + counts.get("earlier_runs", 0) / old["rows"],
    )


def old_row(case: Case) -> Row:
    return replace(percentages(case, case.old()), alpha=1)


def retrain_row(case: Case) -> Row:
    """Both scenarios have the same rows after the update, so they share this run."""
    first = case_of(case.lab, "add-data")
    run = run_of(first, "retrain", "--method", "retrain", "--epochs", 10, "--base", MINILM)
    return percentages(case, run.test(0, against=None if case is first else case))


def at(run: Run, alpha: float) -> Row:
    row = percentages(run.case, run.test(alpha))
    return replace(row, alpha=alpha, seconds=run.record["seconds"])


def as_proposed(run: Run) -> Row:
    return at(run, run.record["proposed_alpha"])


def target_of(case: Case, measure: Callable[[float], float]) -> float:
    """What the paper's blend aims for, by a measure of finetune's accuracy at an alpha."""
    return measure(1) + case.share * (measure(0) - measure(1))


def at_equal_accuracy(run: Run) -> Row:
    """Where the run's curve on the test split falls through the accuracy that the paper aims for.

    This reads a curve, and chooses nothing. From a guess, it steps by 0.1 of alpha to the two
    points on either side, and interpolates.
    """
    target = target_of(run.case, lambda alpha: at(finetune(run.case), alpha).accuracy)
    if target <= old_row(run.case).accuracy:  # Finetune gains nothing, so old itself will do.
        return replace(old_row(run.case), seconds=run.record["seconds"])
    step = 4 if run.name == "finetune" or run.key == "add-classes/varied" else 5
    if run.case.lab.encoder == "default" and run.key == "add-classes/finetune":
        step = 8
    elif run.name.startswith("default"):
        step = 4
    while step < 9 and at(run, step / 10).accuracy >= target:
        step += 1
    while at(run, step / 10).accuracy < target:
        if step == 0:
            return replace(at(run, 0), note="not reached")
        step -= 1
    above, below = at(run, step / 10), at(run, (step + 1) / 10)
    part = (above.accuracy - target) / (above.accuracy - below.accuracy)
    return Row(
        accuracy=target,
        nfr=above.nfr + part * (below.nfr - above.nfr),
        added_accuracy=above.added_accuracy + part * (below.added_accuracy - above.added_accuracy),
        alpha=above.alpha + part / 10,
        seconds=above.seconds,
        models=above.models + part * (below.models - above.models),
    )


def chosen_on_dev(case: Case, method: str) -> Row:
    """The paper's choice: the firmest setting that reaches the target on dev, else the best."""
    flag, values = SETTINGS[method]
    runs = {v: run_of(case, f"{method} {v:g}", "--method", method, flag, v) for v in values}
    correct = {value: run.record["dev_correct"][0] for value, run in runs.items()}
    target = target_of(case, lambda alpha: finetune(case).record["dev_correct"][-int(alpha)])
    reaching = [value for value in values if correct[value] >= target]
    value = reaching[-1] if reaching else max(values, key=correct.__getitem__)
    return replace(at(runs[value], 0), note=f"`{flag} {value:g}`")
