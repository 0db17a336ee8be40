"""Compares the encoder's logits, in its tuned and its ATen form, with those of transformers."""

import subprocess
import sys

import pytest
import torch
from support.family_variants import variants
from support.needs import BUILD, hub_folder
from support.tiny_models import FAMILIES, MAX_TOKENS, tiny_classifier
from transformers import AutoModelForSequenceClassification, AutoTokenizer

TEXTS = ["wake me at seven", "", "What a dull, lifeless film!", "a <pad> [PAD] b", "naïve 😀 北京"]
TEXTS.append("please cancel the order, and send my money back today. " * 60)


def assert_logits_agree(folder, max_tokens, texts=TEXTS):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    inputs = [
        tokenizer(t, truncation=True, max_length=max_tokens, return_tensors="pt") for t in texts
    ]
    assert inputs[-1].input_ids.numel() == max_tokens
    with torch.no_grad():
        expected = torch.cat([model(**text).logits for text in inputs])
    for form in ["tuned", "aten"]:
        command = [BUILD / "tests/logits_probe", folder, form]
        lines = subprocess.check_output(command, input="\n".join(texts), encoding="utf-8")
        logits = torch.tensor([[float(x) for x in line.split()] for line in lines.splitlines()])
        torch.testing.assert_close(logits, expected, rtol=0, atol=1e-4)
        if form == "tuned":
            alone = subprocess.check_output(command, input=texts[0], encoding="utf-8")
            assert alone == lines.splitlines(keepends=True)[0]


@pytest.mark.parametrize("family", FAMILIES)
def test_tiny_models(tmp_path, family):
    assert_logits_agree(tiny_classifier(tmp_path, ["a", "b", "c"], family), MAX_TOKENS)


def test_settings_in_the_config(tmp_path):
    folder = tiny_classifier(tmp_path, ["a", "b"], hidden_act="relu", layer_norm_eps=0.01)
    assert_logits_agree(folder, MAX_TOKENS)


@variants
def test_variants(tmp_path, family, settings):
    assert_logits_agree(tiny_classifier(tmp_path, ["a", "b", "c"], family, **settings), MAX_TOKENS)


@pytest.mark.parametrize("family", ["mpnet", "deberta-v2"])
def test_every_distance_finds_its_bucket(tmp_path, family):
    settings = {"position_buckets": 256} if family == "deberta-v2" else {}
    folder = tiny_classifier(tmp_path, ["a", "b"], family, max_position_embeddings=602, **settings)
    assert_logits_agree(folder, 600 + 2 * (family != "mpnet"))


def test_modernbert_reads_8192_tokens_in_memory_that_grows_with_their_number(tmp_path):
    settings = {
        "max_position_embeddings": 8192,
        "local_attention": 128,
        "classifier_pooling": "mean",
    }
    folder = tiny_classifier(tmp_path, ["a", "b"], "modernbert", **settings)
    long = TEXTS[-1] * 12
    assert_logits_agree(folder, 8192, ["wake me", long])

    def peak_mib(text):
        command = [BUILD / "tests/logits_probe", folder, "tuned"]
        # The child of a small process, since a child's peak starts at its parent's size.
        report = (
            "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL);"
        )
        report += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        return (
            int(
                subprocess.check_output(
                    [sys.executable, "-c", report, *command], input=text, text=True
                )
            )
            >> 10
        )

    assert peak_mib(long) - peak_mib("wake me") < 128  # One head's scores would take 256.


@pytest.mark.parametrize(
    "repo", ["answerdotai/ModernBERT-base", "sentence-transformers/all-mpnet-base-v2"]
)
def test_real_encoders_under_a_random_head(tmp_path, repo):
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_pretrained(hub_folder(repo)).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(hub_folder(repo), model_max_length=200).save_pretrained(tmp_path)
    assert_logits_agree(tmp_path, 200)


def test_a_real_model():
    folder = hub_folder("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    assert_logits_agree(folder, 512)
