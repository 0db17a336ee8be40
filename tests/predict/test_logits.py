"""Compares the encoder's logits, in its tuned and its ATen form, with those of transformers."""

import subprocess

import pytest
import torch
from support.needs import BUILD, hub_folder
from support.tiny_models import FAMILIES, MAX_TOKENS, tiny_classifier
from transformers import AutoModelForSequenceClassification, AutoTokenizer

TEXTS = ["wake me at seven", "", "What a dull, lifeless film!", "a <pad> [PAD] b", "naïve 😀 北京"]
TEXTS.append("please cancel the order, and send my money back today. " * 60)


def assert_logits_agree(folder, max_tokens):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    inputs = [
        tokenizer(t, truncation=True, max_length=max_tokens, return_tensors="pt") for t in TEXTS
    ]
    assert inputs[-1].input_ids.numel() == max_tokens
    with torch.no_grad():
        expected = torch.cat([model(**text).logits for text in inputs])
    for form in ["tuned", "aten"]:
        command = [BUILD / "tests/logits_probe", folder, form]
        lines = subprocess.check_output(command, input="\n".join(TEXTS), encoding="utf-8")
        logits = torch.tensor([[float(x) for x in line.split()] for line in lines.splitlines()])
        torch.testing.assert_close(logits, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_tiny_models(tmp_path, family):
    assert_logits_agree(tiny_classifier(tmp_path, ["a", "b", "c"], family), MAX_TOKENS)


def test_settings_in_the_config(tmp_path):
    folder = tiny_classifier(tmp_path, ["a", "b"], hidden_act="relu", layer_norm_eps=0.01)
    assert_logits_agree(folder, MAX_TOKENS)


def test_a_real_model():
    folder = hub_folder("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    assert_logits_agree(folder, 512)
