"""Which rows real vocabularies are refused for, and that the bases in the refusal read them."""

import csv
import json
import subprocess
import unicodedata

import pytest
from support.needs import BUILD, hub_folder, shared_data
from support.tiny_models import FAMILIES, tiny_encoder
from support.toy_parsing import parsed_rows
from support.world import make_rows
from tokenizers import Tokenizer

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
THAI = ["ฉันลืมรหัสผ่าน", "ขอยกเลิกคำสั่งซื้อ", "ร้านเปิดกี่โมง", "สินค้าชำรุด"]
EMOJI = ["👍", "🥳", "🤮", "🫠"]


def verdict(folder, rows):
    pairs = json.dumps([[row["text"], row["label"]] for row in rows])
    command = [BUILD / "tests/vocabulary_probe", folder]
    return subprocess.check_output(command, input=pairs, encoding="utf-8")


@pytest.mark.parametrize(
    ("texts", "base"),
    [
        (THAI, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
        (EMOJI, "FacebookAI/roberta-base"),
    ],
)
def test_the_base_that_a_refusal_names_reads_the_rows(texts, base):
    rows = [{"text": text, "label": "a"} for text in texts]
    refusal = verdict(hub_folder(ENGLISH, weights=False), rows)
    assert "100% of all their tokens are unknown" in refusal
    assert base in refusal

    folder = hub_folder(base, weights=False)
    assert verdict(folder, rows) == "OK"
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    decoded = [tokenizer.decode(tokenizer.encode(text).ids) for text in texts]
    assert decoded == [unicodedata.normalize("NFKC", text) for text in texts]


@pytest.mark.parametrize("name", ["ag_news", "banking77", "massive"])
def test_accepts_public_data_with_emoji_added(name):
    [path] = (shared_data() / name / "updated").glob("train.*")
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))
    for row in rows[::3]:
        row["text"] += " 👍🎉"
    assert verdict(hub_folder(ENGLISH, weights=False), rows) == "OK"


@pytest.mark.parametrize("family", FAMILIES)
def test_accepts_the_made_up_tasks_on_the_tiny_encoders(tmp_path, family):
    folder = tiny_encoder(tmp_path, family)
    assert verdict(folder, make_rows(300, 1)) == "OK"
    assert verdict(folder, parsed_rows(300, 1, after=True)) == "OK"
