"""Five updates in a row on MASSIVE, each released at its proposed alpha."""

from inputs import MINILM
from method_lab import STORES, Lab, Record, write_rows

SIZES = range(750, 2001, 250)


def measure(lab: Lab, blend: str) -> list[Record]:
    """For the first model and each update: its right test rows, and those that it broke."""
    key = f"chain/{blend}"
    if key not in lab.results:
        server, model = lab.server, f"chain-{blend}"
        rows = lab.inputs.rows("massive/updated/train") + lab.inputs.rows("massive/traffic")
        server.run("models", "delete", model, "--purge")
        steps: list[Record] = []
        before = [False] * len(lab.test_rows)
        for size in SIZES:
            flags = ["--train", write_rows(STORES / lab.name / "train.jsonl", rows[:size])]
            flags += ["--dev", lab.inputs.file("massive/old_less_data/dev"), "--seed", lab.seed]
            if steps:
                server.json("update", model, *flags, "--blend", blend)
                server.json("release", model)
            else:
                server.json("train", model, "--base", MINILM, *flags)
            answers = lab.predict(model)
            right = [a["label"] == r["label"] for a, r in zip(answers, lab.test_rows, strict=True)]
            steps.append(
                {
                    "alpha": server.json("models", "show", model)["alpha"],
                    "rows": len(right),
                    "correct": sum(right),
                    "flips": sum(old and not new for old, new in zip(before, right, strict=True)),
                    "earlier_runs": sum(answer["earlier_models"] for answer in answers),
                }
            )
            before = right
        lab.results[key] = steps
        lab.save()
    return list(lab.results[key])
