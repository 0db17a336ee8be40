"""A move from MiniLM to another encoder, and what a text costs on each encoder."""

import time

from inputs import MINILM
from method_lab import BASES, STORES, Case, Lab, Record, write_rows

ENCODERS = {
    "default": "MiniLM",
    "default_mpnet": "all-mpnet-base-v2",
    "default_roberta": "roberta-base",
    "default_modernbert": "ModernBERT-base",
}
TIMED_TEXTS = 500


def move(case: Case) -> Record:
    """Pairs a live MiniLM with the case's first model, which was trained on the same rows."""
    lab = case.lab
    if "move" not in lab.results:
        server, folder = case.server, STORES / lab.name / "export"
        rows = lab.inputs.train_flags("massive/old_less_data")
        server.run("models", "delete", "move", "--purge")
        server.json("train", "move", "--base", MINILM, *rows, "--seed", lab.seed)
        if not folder.exists():
            server.json("export", case.scenario, folder)
        larger = server.json("import", "move", folder, *rows)
        update = server.json("pair", "move", "live", larger["id"])
        test = write_rows(STORES / lab.name / "test.jsonl", lab.test_rows)
        points = server.json("sweep", "move", "--data", test)["points"]
        counts = ("alpha", "rows", "correct", "negative_flips")
        lab.results["move"] = {
            "proposed_alpha": update["proposed_alpha"],
            "points": [{key: point[key] for key in counts} for point in points],
        }
        lab.save()
    return dict(lab.results["move"])


def speeds(lab: Lab) -> Record:
    """Texts a second for each encoder, the best of three turns. Speed does not depend on the
    weights' values, so each model is trained on only a few rows."""
    if "speeds" not in lab.results:
        server, folder = lab.server, STORES / lab.name
        few = write_rows(folder / "few.jsonl", lab.inputs.rows("massive/old_less_data/train")[:32])
        texts = write_rows(folder / "timed.jsonl", lab.test_rows[:TIMED_TEXTS])
        for name in ENCODERS:
            if server.run("status", name).returncode != 0:
                server.json("train", name, "--base", BASES[name], "--train", few, "--epochs", 1)
        best = dict.fromkeys(ENCODERS, 0.0)
        for name in [*ENCODERS] * 3:
            start = time.perf_counter()
            server.json("predict", name, "--file", texts)
            best[name] = max(best[name], round(TIMED_TEXTS / (time.perf_counter() - start), 1))
        lab.results["speeds"] = best
        lab.save()
    return dict(lab.results["speeds"])
