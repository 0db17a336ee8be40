"""Encoders with random weights, and rows of made-up words. They need no network."""

import json
import random
from pathlib import Path

WORDS = [f"w{number}" for number in range(3000)]
LABELS = 20


def random_encoder(folder: Path, layers: int, width: int) -> Path:
    import transformers

    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        num_hidden_layers=layers,
        hidden_size=width,
        intermediate_size=4 * width,
        num_attention_heads=max(width // 64, 2),
    )
    transformers.set_seed(1)
    transformers.BertModel(config).save_pretrained(folder)
    tokenizer = transformers.BertTokenizer({word: i for i, word in enumerate(vocabulary)})
    tokenizer.save_pretrained(folder)
    return folder


def made_up_rows(count: int, seed: int) -> list[dict[str, str]]:
    """About as long as MASSIVE's. One word of each gives its label away."""
    draw, rows = random.Random(seed), []
    for label in (number % LABELS for number in range(count)):
        words = [*draw.sample(WORDS[LABELS:], draw.randint(2, 10)), WORDS[label]]
        rows.append({"text": " ".join(draw.sample(words, len(words))), "label": f"l{label}"})
    return rows


def write_rows(file: Path, rows: list[dict[str, str]]) -> Path:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file
