"""Trains a classifier that `noflip export` wrote further, for `noflip import` and `noflip pair`.

Any training loop will do, if it starts from the exported weights and keeps the tokenizer, and
config.json names the labels.
"""

import argparse
import json
import math
import random
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

BATCH_ROWS = 16
POOLED_HEAD_SCALE = 128


def read_rows(paths: list[Path]) -> list[tuple[str, str]]:
    rows = []
    for path in paths:
        with path.open(encoding="utf-8-sig") as file:
            rows += [json.loads(line) for line in file if line.strip()]
    return [(row["text"], str(row["label"])) for row in rows]


def add_labels(model: Any, wanted: set[str]) -> Any:
    """Gives the head a row for each new label, keeps the rows that it has, and returns it."""
    config = model.config
    labels = [config.id2label[i] for i in range(config.num_labels)]
    added = sorted(wanted - set(labels))
    head = getattr(model.classifier, "out_proj", model.classifier)  # RoBERTa's has two layers.
    fresh = torch.randn(len(added), head.in_features) * config.initializer_range
    head.weight = torch.nn.Parameter(torch.cat([head.weight, fresh]))
    head.bias = torch.nn.Parameter(torch.cat([head.bias, torch.zeros(len(added))]))
    config.id2label = dict(enumerate(labels + added))
    config.label2id = {label: i for i, label in config.id2label.items()}
    return head


def freeze_pooling(model: Any) -> float:
    """Freezes what computes an exported pooled head. Returns by how much its rows are scaled up."""
    hidden = ("pooler.dense.", "classifier.dense.", "pre_classifier.")
    weight = next(w for n, w in model.named_parameters() if any(part in n for part in hidden))
    if not torch.equal(weight, torch.eye(len(weight)) / POOLED_HEAD_SCALE):
        return 1
    last = model.config.num_hidden_layers - 1
    norms = (f"layer.{last - 1}.output.LayerNorm.", f"layer.{last - 1}.output_layer_norm.")
    for name, parameter in model.named_parameters():
        if any(part in name for part in (*hidden, *norms, f"layer.{last}.")):
            parameter.requires_grad = False
    return POOLED_HEAD_SCALE


def train(model: Any, tokenizer: Any, rows: list[tuple[str, str]], args: Any) -> None:
    head = add_labels(model, {label for _, label in rows})
    scale = freeze_pooling(model)
    body = [p for p in model.parameters() if p is not head.weight and p is not head.bias]
    optimizer = torch.optim.AdamW(
        [
            {"params": body},
            {"params": [head.weight], "lr": args.head_learning_rate * scale, "weight_decay": 0},
            {"params": [head.bias], "lr": args.head_learning_rate},
        ],
        lr=args.learning_rate,
    )
    steps = args.epochs * math.ceil(len(rows) / BATCH_ROWS)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    model.train()
    for epoch in range(args.epochs):
        random.shuffle(rows)
        total = 0.0
        for first in range(0, len(rows), BATCH_ROWS):
            texts, labels = zip(*rows[first : first + BATCH_ROWS], strict=True)
            inputs = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
            targets = torch.tensor([model.config.label2id[label] for label in labels])
            loss = torch.nn.functional.cross_entropy(model(**inputs).logits, targets)
            loss.backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            total += loss.item() * len(texts)
        print(f"epoch {epoch + 1}: loss {total / len(rows):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exported", type=Path, help="the folder that noflip export wrote")
    parser.add_argument("out", type=Path, help="where to save the result")
    parser.add_argument("--train", type=Path, action="append", required=True, help="JSON Lines")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--learning-rate", type=float, default=5e-5)
    parser.add_argument("--head-learning-rate", type=float, default=1e-2)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not (args.exported / "config.json").exists():
        parser.error(f"{args.exported} has no config.json; write it with noflip export")

    random.seed(args.seed)
    torch.manual_seed(args.seed)
    tokenizer = AutoTokenizer.from_pretrained(args.exported)
    model = AutoModelForSequenceClassification.from_pretrained(args.exported)
    train(model, tokenizer, read_rows(args.train), args)
    model.save_pretrained(args.out)
    tokenizer.save_pretrained(args.out)


if __name__ == "__main__":
    main()
