"""Beside transformers on a GPU, on random weights of roberta-base's size, with no network."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from engines import load
from made_up import made_up_rows, random_encoder, write_rows
from programs import Server
from speed_lab import in_requests, ratio, send
from trainer import Recipe, train_here, train_with_trainer

ROUNDS = 5
TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def peer(folder: Path, device: str, precision: str) -> Callable[[list[str], int], float]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = load(folder, dtype=TYPES[precision]).to(device)

    def seconds(texts: list[str], size: int) -> float:
        start = time.perf_counter()
        ordered = sorted(texts, key=len)
        for first in range(0, len(texts), size):
            inputs = tokenizer(ordered[first : first + size], padding=True, return_tensors="pt")
            with torch.inference_mode():
                model(**inputs.to(device)).logits.argmax(1).tolist()
        return time.perf_counter() - start

    return seconds


def serving(server: Server, theirs: Callable[[list[str], int], float], texts: list[str]) -> None:
    for title, some, size in (("one at a time", texts[:100], 1), ("in batches", texts, 256)):
        rounds = [
            (theirs(some, size), send(server, in_requests(some, size))["seconds"])
            for _ in range(ROUNDS + 1)
        ]
        print(f"  {title}, ratio to transformers: {ratio(*zip(*rounds[1:], strict=True))}")
    retunes = []
    for step in range(1, 9):
        start = time.perf_counter()
        server.json("retune", "m", "--alpha", step / 10 + 0.01)
        retunes.append(time.perf_counter() - start)
    print(f"  a retune, with the CLI's start: {1000 * statistics.median(retunes):.0f} ms")
    server.json("retune", "m", "--alpha", 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu checks this script itself")
    parser.add_argument("--precisions", nargs="+", choices=TYPES, default=list(TYPES))
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--width", type=int, default=768)
    options = parser.parse_args()
    rows, test = made_up_rows(2000, 1), made_up_rows(2048, 2)
    texts = [row["text"] for row in test]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        recipe = Recipe(
            random_encoder(scratch / "base", options.layers, options.width), 2, 1e-4, 1e-3
        )
        files = ["--train", write_rows(scratch / "train.jsonl", rows)]
        files += ["--dev", write_rows(scratch / "dev.jsonl", made_up_rows(100, 3))]
        first: list[list[str]] = []
        for precision in options.precisions:
            with Server(
                scratch / "data", "--device", options.device, "--precision", precision
            ) as server:
                print(precision)
                ours = train_here(server, precision if first else "m", recipe, *files)
                theirs, _ = train_with_trainer(
                    recipe,
                    rows,
                    test[:16],
                    use_cpu=options.device == "cpu",
                    bf16=precision == "bf16",
                )
                print(f"  training, ratio to Trainer: {theirs / ours:.2f}")
                if not first:
                    server.json("update", "m", *files, "--epochs", 1, "--blend", "plain")
                    server.json("release", "m", "--alpha", 0.5, "--allow", "barrier")
                    server.json("export", "m", scratch / "blend")
                labels = send(server, in_requests(texts))["labels"]
                first = first or labels
                changed = sum(a != b for a, b in zip(first, labels, strict=True))
                print(f"  answers other than in {options.precisions[0]}: {changed} of {len(texts)}")
                serving(server, peer(scratch / "blend", options.device, precision), texts)


if __name__ == "__main__":
    main()
