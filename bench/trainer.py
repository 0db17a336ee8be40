"""One recipe, run by noflip and by transformers' Trainer."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from programs import Server, api

Rows = list[dict[str, str]]
BATCH_SIZE = 16


@dataclass(frozen=True)
class Recipe:
    base: str | Path
    epochs: int
    rate: float
    head_rate: float


def train_here(server: Server, model: str, recipe: Recipe, *rows: object) -> float:
    """The seconds of the job's training stage, with tokenising and saving."""
    rates = ["--learning-rate", recipe.rate, "--head-learning-rate", recipe.head_rate]
    flags = ["--base", recipe.base, "--epochs", recipe.epochs, *rates, "--detach"]
    job = server.json("train", model, *rows, *flags)
    began: dict[str, float] = {}
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        for now in api().JobServiceStub(channel).WatchJob(api().WatchJobRequest(id=job["id"])):
            began.setdefault("done" if now.done else now.progress.stage, time.perf_counter())
    if now.error.message:
        raise RuntimeError(now.error.message)
    return (
        min(moment for moment in began.values() if moment > began["training"]) - began["training"]
    )


def accuracy(model: Any, tokenizer: Any, labels: list[str], test: Rows) -> float:
    """Not by Trainer.predict, which shuffles its answers when texts are grouped by length."""
    import torch

    model.eval()
    test, right = sorted(test, key=lambda row: len(row["text"])), 0
    for start in range(0, len(test), BATCH_SIZE):
        rows = test[start : start + BATCH_SIZE]
        batch = tokenizer([row["text"] for row in rows], padding=True, return_tensors="pt")
        with torch.inference_mode():
            best = model(**batch.to(model.device)).logits.argmax(1).tolist()
        right += sum(labels[i] == row["label"] for i, row in zip(best, rows, strict=True))
    return right / len(test)


def train_with_trainer(
    recipe: Recipe, rows: Rows, test: Rows, **options: object
) -> tuple[float, float]:
    """Its seconds and its accuracy. Fused AdamW, and batches of texts of like length."""
    import torch
    import transformers

    labels = sorted({row["label"] for row in rows})
    tokenizer = transformers.AutoTokenizer.from_pretrained(recipe.base)
    auto = transformers.AutoModelForSequenceClassification
    transformers.set_seed(1)
    model = auto.from_pretrained(recipe.base, num_labels=len(labels))
    head = {id(weight) for weight in list(model.parameters())[-2:]}
    groups = [
        {
            "params": [weight],
            "lr": recipe.head_rate if id(weight) in head else recipe.rate,
            "weight_decay": 0.01 * (weight.ndim > 1),
        }
        for weight in model.parameters()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            num_train_epochs=recipe.epochs,
            per_device_train_batch_size=BATCH_SIZE,
            train_sampling_strategy="group_by_length",
            warmup_steps=0.1,
            max_grad_norm=5,
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
            **options,
        )
        model.to(arguments.device)
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, fused=True)
        start = time.perf_counter()
        encoded: list[Any] = [
            dict(tokenizer(row["text"]), label=labels.index(row["label"])) for row in rows
        ]
        trainer = transformers.Trainer(
            model,
            arguments,
            train_dataset=encoded,
            processing_class=tokenizer,
            optimizers=(optimizer, None),
        )
        trainer.train()
        seconds = time.perf_counter() - start
    return seconds, accuracy(model, tokenizer, labels, test)
