"""Compares multi-label models, taggers and pairs of texts with transformers and PyTorch."""

import json
import random
import subprocess

import pytest
import torch
import transformers
from safetensors.torch import load_file
from support.needs import BUILD, hub_folder
from support.server import Server
from support.tiny_models import FAMILIES, MAX_TOKENS, WORDS, tiny_classifier, tiny_tagger
from support.world import write_rows
from torch.nn import functional

FORMS = ["tuned", "aten"]
LABELS = ["a", "b", "c"]
TAGS = ["B-X", "O", "I-X", "B-Y", "I-Y"]
MULTI_LABEL = {"problem_type": "multi_label_classification"}
NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
LONG = "please cancel the order, and send my money back today. " * 60
TEXTS = ["wake me at seven", "", "What a dull,  lifeless film!", "a <pad> [PAD] b", "naïve 😀 北京"]
# Either text may be the one that is cut, and the odd token may go to either.
PAIRS = [(a, b) for a in [*TEXTS[2:], LONG, LONG + "a"] for b in ["stop", TEXTS[3], LONG]]
SEPARATOR = "\ufdd0"  # The probes take a pair as core/ does.


def load(folder, kind="Sequence"):
    model = getattr(transformers, f"AutoModelFor{kind}Classification").from_pretrained(folder)
    return transformers.AutoTokenizer.from_pretrained(folder), model


def assert_logits_agree(folder, inputs, kind="Sequence", max_tokens=MAX_TOKENS, forms=FORMS):
    tokenizer, model = load(folder, kind)
    limits = {"truncation": True, "max_length": max_tokens, "return_tensors": "pt"}
    with torch.no_grad():
        expected = [model(**tokenizer(*texts, **limits)).logits.flatten() for texts in inputs]
    for form in forms:
        lines = "\n".join(SEPARATOR.join(texts) for texts in inputs)
        command = [BUILD / "tests/logits_probe", folder, form]
        printed = subprocess.check_output(command, input=lines, encoding="utf-8").splitlines()
        logits = [torch.tensor([float(x) for x in line.split()]) for line in printed]
        torch.testing.assert_close(logits, expected, rtol=0, atol=1e-4)


def assert_gradients_agree(folder, model, rows):
    """`model` has the gradients of the mean loss of `rows`, which are (answer, text)."""
    expected = {name: weight.grad for name, weight in model.named_parameters()}
    lines = "".join(f"{answer}\t1\t{text}\n" for answer, text in rows)
    for form in FORMS:
        command = [BUILD / "tests/train_probe", folder, folder / form, form, "gradients"]
        subprocess.run(command, input=lines, text=True, check=True)
        found = load_file(folder / form / "model.safetensors")
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=2e-5)


def random_texts(count):
    rng = random.Random(1)
    return [" ".join(rng.choices([*WORDS, "unwaked"], k=rng.randint(2, 8))) for _ in range(count)]


@pytest.mark.parametrize("family", FAMILIES)
def test_logits(tmp_path, family):
    singles = [(text,) for text in [*TEXTS, LONG]]
    forms = FORMS if family == "bert" else ["tuned"]  # tests/predict has each encoder in both.
    assert_logits_agree(
        tiny_tagger(tmp_path / "tagger", TAGS, family), singles, "Token", forms=forms
    )
    multi_label = tiny_classifier(tmp_path / "multi", LABELS, family, **MULTI_LABEL)
    assert_logits_agree(multi_label, singles + PAIRS, forms=forms)


@pytest.mark.parametrize(
    "settings",
    [
        {"truncation_side": "left"},
        {"model_input_names": ["input_ids", "attention_mask"]},
        {"tokenizer_class": "DistilBertTokenizer"},
        {"tokenizer_class": "PreTrainedTokenizerFast"},
    ],
    ids=str,
)
def test_tokenizer_settings_that_change_a_pair(tmp_path, settings):
    file = tiny_classifier(tmp_path, LABELS) / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    assert_logits_agree(tmp_path, PAIRS, forms=["tuned"])


def test_gradients_of_a_multi_label_model_of_pairs(tmp_path):
    tiny_classifier(tmp_path, LABELS, **MULTI_LABEL, **NO_DROPOUT)
    tokenizer, model = load(tmp_path)
    firsts, seconds = random_texts(16)[:8], random_texts(16)[8:]
    targets = torch.tensor([[row >> bit & 1 for bit in range(3)] for row in range(8)]).float()
    logits = model(**tokenizer(firsts, seconds, padding=True, return_tensors="pt")).logits
    functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum").div(8).backward()
    answers = [[label for label, on in zip(LABELS, row, strict=True) if on] for row in targets]
    rows = zip(answers, firsts, seconds, strict=True)
    lines = [(json.dumps({"labels": answer}), a + SEPARATOR + b) for answer, a, b in rows]
    assert_gradients_agree(tmp_path, model, lines)


@pytest.mark.parametrize("family", ["bert", "modernbert"])
def test_gradients_of_a_tagger(tmp_path, family):
    tokenizer, model = load(tiny_tagger(tmp_path, TAGS, family, **NO_DROPOUT), "Token")
    rows, texts = [], random_texts(8)
    for text in texts:
        # All but the first word are one entity.
        start, label = text.index(" ") + 1, "XY"[len(text) % 2]
        rows.append((json.dumps({"entities": [[start, len(text), label]]}), text))
        encoded = tokenizer(text, return_offsets_mapping=True, return_tensors="pt")
        offsets = encoded.pop("offset_mapping")[0].tolist()
        logits = model(**encoded).logits[0]
        for at, token in list(enumerate(encoded.tokens()))[1:-1]:
            begin, end = offsets[at]
            tag = "O" if end <= start else f"{'B' if begin == start else 'I'}-{label}"
            if not token.startswith("##"):
                (-logits[at].log_softmax(0)[TAGS.index(tag)] / len(texts)).backward(
                    retain_graph=True
                )
    assert_gradients_agree(tmp_path, model, rows)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("tasks") / "store") as started:
        yield started


def assert_entities_agree(server, tmp_path, name, folder, texts, strategy):
    server.json("import", name, folder)
    file = write_rows(tmp_path / "texts.jsonl", [{"text": text} for text in texts])
    ours = server.json("predict", name, "--file", file)["predictions"]
    server.json("export", name, tmp_path / "out")
    pipe = transformers.pipeline("ner", str(tmp_path / "out"), aggregation_strategy=strategy)
    assert sum(len(answer["entities"]) for answer in ours) > len(texts)
    for text, answer in zip(texts, ours, strict=True):
        theirs = [each for each in pipe(text) if text[each["start"] : each["end"]].strip()]
        assert [(each["label"], each["text"]) for each in answer["entities"]] == [
            (each["entity_group"], text[each["start"] : each["end"]].strip()) for each in theirs
        ]
        for one, other in zip(answer["entities"], theirs, strict=True):
            assert text[one["start"] : one["end"]] == one["text"]
            assert other["start"] <= one["start"] and one["end"] <= other["end"]
            assert one["score"] == pytest.approx(other["score"], abs=1e-4)
    assert server.json("predict", name, texts[-1])["predictions"] == ours[-1:]


@pytest.mark.parametrize(("family", "strategy"), [("bert", "first"), ("roberta", "simple")])
def test_entities_of_tiny_taggers(server, tmp_path, family, strategy):
    folder = tiny_tagger(tmp_path / "in", TAGS, family)
    assert_entities_agree(server, tmp_path, family, folder, random_texts(30), strategy)


def test_a_real_tagger(server, tmp_path):
    texts = [
        "My name is Wolfgang and I live in Berlin.",
        "Hugging Face Inc. is based in New York City, near the Manhattan Bridge",
        "😀 Zoë Saldaña met  Jean-Luc O'Brien\nin São Paulo [SEP] and 北京",
        "nothing to see here",
        "Angela Merkel, Emmanuel Macron and the EU's Ursula von der Leyen",
    ]
    folder = hub_folder("dslim/bert-base-NER")
    assert_entities_agree(server, tmp_path, "ner", folder, texts, "first")
    assert_logits_agree(folder, [(t,) for t in TEXTS + texts[:2]], "Token", 512, ["tuned"])


def test_a_real_cross_encoder():
    pairs = [("A man is eating pizza", "A man eats something"), (TEXTS[4], TEXTS[3]), (LONG, LONG)]
    folder = hub_folder("cross-encoder/nli-MiniLM2-L6-H768")
    assert_logits_agree(folder, pairs, max_tokens=512, forms=["tuned"])


@pytest.mark.parametrize(
    ("tags", "cause"),
    [(["O", "B-X", "E-X", "S-X"], 'the tag "E-X"'), (["LABEL_0", "LABEL_1"], 'needs the tag "O"')],
)
def test_other_tags_are_refused(server, tmp_path, tags, cause):
    assert cause in server.error("import", "other", tiny_tagger(tmp_path, tags))
