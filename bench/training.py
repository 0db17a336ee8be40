"""Training on the CPU beside transformers' Trainer, with the same recipe and threads."""

import json
import tempfile
from pathlib import Path

from inputs import MINILM, ROBERTA, read_rows, rows_flags
from pages import table, write_tables
from programs import Server
from speed_lab import PAGE, THREADS, chosen_models
from trainer import Recipe, train_here, train_with_trainer

ROWS = "massive/old_less_data"
RECIPES = {"MiniLM": Recipe(MINILM, 5, 5e-5, 1e-2), "roberta-base": Recipe(ROBERTA, 3, 6e-5, 1e-3)}


def measure(model: str) -> list[str]:
    recipe, test = RECIPES[model], read_rows("massive/traffic")[:2000]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "test.jsonl"
        file.write_text("".join(json.dumps(row) + "\n" for row in test))
        with Server(Path(scratch) / "data", "--device", "cpu", "--threads", THREADS) as server:
            seconds = train_here(server, "m", recipe, *rows_flags(ROWS))
            accuracy = server.json("evaluate", "m", "--data", file)["accuracy"]
    theirs = train_with_trainer(recipe, read_rows(f"{ROWS}/train"), test, use_cpu=True)
    sides = [f"{s / recipe.epochs:.1f} s, {a:.1%}" for s, a in ((seconds, accuracy), theirs)]
    return [f"{model}, {recipe.epochs} epochs", *sides, f"{theirs[0] / seconds:.1f}"]


def main() -> None:
    lines = [measure(model) for model in chosen_models(__doc__)]
    text = table(["an epoch, and the accuracy", "noflip", "Trainer", "ratio"], *lines)
    print(text)
    write_tables(PAGE, {"training": lambda: text})


if __name__ == "__main__":
    main()
