"""One batch and a tiny classifier, for the probe and for the same arithmetic in PyTorch."""

import random
import subprocess

import torch
from safetensors.torch import load_file
from support.needs import BUILD
from support.tiny_models import MAX_TOKENS, WORDS, tiny_classifier
from transformers import AutoModelForSequenceClassification, AutoTokenizer

OLD_LABELS = ["a", "b", "c"]
FORMS = ["tuned", "aten"]


def load_model(folder):
    return AutoModelForSequenceClassification.from_pretrained(folder)


class Problem:
    """A classifier without dropout, and one batch of weighted rows, which may add a label."""

    def __init__(self, folder, family="bert", count=8, adds_label=False, words=70, **settings):
        names = ["hidden_dropout_prob", "attention_probs_dropout_prob"]
        if family == "distilbert":
            names = ["dropout", "attention_dropout", "seq_classif_dropout"]
        self.folder = tiny_classifier(
            folder, OLD_LABELS, family, **dict.fromkeys(names, 0.0) | settings
        )
        self.labels = OLD_LABELS + ["d"] * adds_label
        self.adds_label = adds_label
        self.max_tokens = settings.get("max_position_embeddings", MAX_TOKENS)
        rng = random.Random(1)
        self.texts = [
            " ".join(rng.choices(WORDS[:40], k=rng.randint(0, words))) for _ in range(count)
        ]
        self.targets = [rng.randrange(len(OLD_LABELS)) for _ in range(count)]
        self.weights = [rng.choice([0, 1, 2, 6]) for _ in range(count)]
        self.unlabelled = []
        self.old = load_model(folder)
        self.model = load_model(folder)
        if adds_label:  # At a rate of 0, the probe only draws the new row of the head.
            self.targets[0], self.weights[0] = len(OLD_LABELS), 1
            self.probe("tuned", "finetune", 1, 0, 0, 0)
            self.model = load_model(folder / "tuned")

    def encode(self, texts):
        return dict(
            AutoTokenizer.from_pretrained(self.folder)(
                texts,
                padding=True,
                truncation=True,
                max_length=self.max_tokens,
                return_tensors="pt",
            )
        )

    def mean(self, losses):
        return (losses * torch.tensor(self.weights)).mean()

    def loss(self, logits):
        targets = torch.tensor(self.targets)
        return self.mean(torch.nn.functional.cross_entropy(logits, targets, reduction="none"))

    def fisher(self):
        named = dict(self.old.named_parameters())
        sums = dict.fromkeys(named, 0)
        for text in self.texts:
            self.old.zero_grad()
            self.old(**self.encode([text])).logits.log_softmax(-1).max().backward()
            sums = {name: total + named[name].grad.square() for name, total in sums.items()}
        mean = torch.cat([total.flatten() for total in sums.values()]).mean()
        return {name: total / mean for name, total in sums.items()}

    def probe(self, form, *arguments):
        """The tensors that the probe writes. Sets `draws` to its random numbers, by step."""
        rows = zip(self.targets, self.weights, self.texts, strict=True)
        lines = [f"{self.labels[target]}\t{weight}\t{text}\n" for target, weight, text in rows]
        lines += [f"\t1\t{text}\n" for text in self.unlabelled]
        out = self.folder / form
        command = [BUILD / "tests/train_probe", self.folder, out, form, *map(str, arguments)]
        printed = subprocess.check_output(command, input="".join(lines), text=True)
        self.draws = [[int(word) for word in line.split()] for line in printed.splitlines()]
        return load_file(out / "model.safetensors")
