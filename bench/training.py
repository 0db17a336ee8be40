"""Training on the CPU beside transformers' Trainer, with the same recipe and threads."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from inputs import MINILM, ROBERTA, DataFolder
from method_lab import with_stock_head
from pages import table, write_tables
from programs import Server
from speed_lab import THREADS, parse_arguments
from trainer import Recipe, train_here, train_with_trainer

ROWS = "massive/old_less_data"
RECIPES = {"MiniLM": Recipe(MINILM, 5, 5e-5, 1e-2), "roberta-base": Recipe(ROBERTA, 3, 6e-5, 1e-3)}


def measure(data: DataFolder, model: str) -> list[str]:
    recipe = replace(RECIPES[model], base=with_stock_head(str(RECIPES[model].base)))
    test = data.rows("massive/traffic")[:2000]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "test.jsonl"
        file.write_text("".join(json.dumps(row) + "\n" for row in test))
        with Server(Path(scratch) / "data", "--device", "cpu", "--threads", THREADS) as server:
            seconds = train_here(server, "m", recipe, *data.train_flags(ROWS))
            accuracy = server.json("evaluate", "m", "--data", file)["accuracy"]
    theirs = train_with_trainer(recipe, data.rows(f"{ROWS}/train"), test, use_cpu=True)
    sides = [f"{s / recipe.epochs:.1f} s, {a:.1%}" for s, a in ((seconds, accuracy), theirs)]
    return [f"{model}, {recipe.epochs} epochs", *sides, f"{theirs[0] / seconds:.1f}"]


def main() -> None:
    data, models = parse_arguments(__doc__)
    lines = [measure(data, model) for model in models]
    text = table(["an epoch, and the accuracy", "noflip", "Trainer", "ratio"], *lines)
    print(text)
    write_tables({"training": lambda: text})


if __name__ == "__main__":
    main()
