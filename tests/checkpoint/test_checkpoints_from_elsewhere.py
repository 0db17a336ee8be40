"""A folder that other tools saved answers as in transformers, or is refused with nothing stored."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.server import Server, wait_for
from support.tiny_models import FAMILIES, MAX_TOKENS, tiny_classifier
from support.world import make_rows, write_rows
from transformers import AutoModelForSequenceClassification, AutoTokenizer

LABELS = ["alarm", "music", "weather"]
TEXTS = ["Wake me at Seven", "play my música 北京", "what is the weather today"]
TEXTS += ["call [SEP] me </s> today", "play the next song " * 10 + "and cancel my order " * 10]
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("elsewhere") / "data") as server:
        yield server


@pytest.fixture(scope="module")
def copy_of(tmp_path_factory):
    """Gives a fresh copy of a family's classifier, after some edits."""
    clean = {f: tiny_classifier(tmp_path_factory.mktemp(f), LABELS, f) for f in FAMILIES}

    def copy_of(family, *edits):
        folder = shutil.copytree(clean[family], tmp_path_factory.mktemp("copy") / "model")
        for edit in edits:
            edit(folder)
        return folder

    return copy_of


def settings(name, part=None, **fields):
    def edit(folder):
        content = json.loads((folder / name).read_text())
        (content[part] if part else content).update(fields)
        (folder / name).write_text(json.dumps(content))

    return edit


def tokenizer_config(**fields):
    return settings("tokenizer_config.json", **fields)


def tensors(change):
    """`change` gives each tensor's new name and values; no name drops it."""

    def edit(folder):
        changed = [change(k, v.clone()) for k, v in load_file(folder / WEIGHTS).items()]
        save_file({k: v for k, v in changed if k}, folder / WEIGHTS, {"format": "pt"})

    return edit


def config(**fields):
    return settings("config.json", **fields)


def extra_tensor(name):
    def edit(folder):
        weights = {k: v.clone() for k, v in load_file(folder / WEIGHTS).items()}
        save_file(weights | {name: torch.ones(3)}, folder / WEIGHTS, {"format": "pt"})

    return edit


def file(name, text):
    return lambda folder: (folder / name).write_text(text)


def content(name, change):
    return lambda folder: (folder / name).write_bytes(change((folder / name).read_bytes()))


def pointer(name):
    return content(name, lambda _: POINTER.encode())


def truncated(name):
    return content(name, lambda whole: whole[: len(whole) // 2].rstrip())


def vocab_txt(folder):
    ids = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "vocab.txt").write_text("\n".join(sorted(ids, key=ids.get)), newline="\r\n")
    (folder / "tokenizer.json").unlink()


def one_shard(folder):
    names = load_file(folder / WEIGHTS)
    (folder / INDEX).write_text(json.dumps({"weight_map": dict.fromkeys(names, "a.safetensors")}))
    (folder / WEIGHTS).rename(folder / "a.safetensors")


def pickled(folder):
    torch.save(load_file(folder / WEIGHTS), folder / "pytorch_model.bin")
    (folder / WEIGHTS).unlink()


def broken_link(folder):
    (folder / WEIGHTS).unlink()
    (folder / WEIGHTS).symlink_to("../../blobs/0123")


NO_POOLER = tensors(lambda k, v: ("pooler" not in k and k, v))
CASED_JSON = settings("tokenizer.json", "normalizer", lowercase=False)


def assert_answers_as(server, words, model, folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    limit = min(tokenizer.model_max_length, MAX_TOKENS)
    batch = tokenizer(TEXTS, padding=True, truncation=True, max_length=limit, return_tensors="pt")
    reply = server.json("predict", *words, "--top-k", len(LABELS), *TEXTS)
    for answer, scores in zip(reply["predictions"], model(**batch).logits.softmax(-1), strict=True):
        expected = {model.config.id2label[i]: score for i, score in enumerate(scores.tolist())}
        assert {t["label"]: t["score"] for t in answer["top"]} == pytest.approx(expected, abs=1e-5)


READ = {
    "no-roberta-prefix": ["roberta", tensors(lambda k, v: (k.removeprefix("roberta."), v))],
    "no-distil-prefix": ["distilbert", tensors(lambda k, v: (k.removeprefix("distilbert."), v))],
    "vocab-txt": ["bert", vocab_txt],
    "cased-vocab-txt": ["distilbert", vocab_txt, tokenizer_config(do_lower_case=False)],
    "cased-by-its-settings": ["bert", tokenizer_config(do_lower_case=False)],
    "uncased-by-its-settings": ["bert", CASED_JSON],
    "generic-class": ["bert", CASED_JSON, tokenizer_config(tokenizer_class="TokenizersBackend")],
    "accents-kept": ["bert", tokenizer_config(strip_accents=False)],
    "ideographs-joined": ["bert", tokenizer_config(tokenize_chinese_chars=False)],
    "space-added": ["roberta", tokenizer_config(add_prefix_space=True)],
    "no-space-added": ["xlm-roberta", tokenizer_config(add_prefix_space=False)],
    "uncased-by-its-class": ["bert", CASED_JSON, file("tokenizer_config.json", "{}")],
    "class-in-the-config": [
        "distilbert",
        CASED_JSON,
        file("tokenizer_config.json", '{"pad_token": "[PAD]"}'),
        config(tokenizer_class="PreTrainedTokenizerFast"),
    ],
    "special-tokens-split": ["roberta", tokenizer_config(split_special_tokens=True)],
    "truncated-on-the-left": ["xlm-roberta", tokenizer_config(truncation_side="left")],
    "lower-limit": ["bert", tokenizer_config(model_max_length=6)],
    "distil-aliases": ["distilbert", config(num_hidden_layers=1, num_attention_heads=2)],
    "inert-tensors": [
        "roberta",
        *map(extra_tensor, ["roberta.pooler.dense.bias", "lm_head.bias", "loss_fct.weight"]),
    ],
    "sigmoid-overruled": [
        "bert",
        config(function_to_apply="sigmoid", problem_type="single_label_classification"),
    ],
    "sigmoid-as-a-label": ["bert", config(id2label={"0": "sigmoid", "1": "b", "2": "c"})],
}


@pytest.mark.parametrize("name", READ)
def test_answers_as_transformers_does_and_so_does_its_export(server, copy_of, name, tmp_path):
    folder = copy_of(*READ[name])
    server.json("import", name, folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    assert_answers_as(server, [name], model, folder)
    out = tmp_path / "out"
    server.json("export", name, out)
    assert_answers_as(server, [name], AutoModelForSequenceClassification.from_pretrained(out), out)


def test_a_model_keeps_the_settings_of_its_base(server, copy_of, rows, tmp_path):
    base = copy_of("bert", tokenizer_config(model_max_length=6, truncation_side="left"))
    trained = server.json("train", "left", "--base", base, "--train", rows, "--epochs", 1)
    assert trained["max_tokens"] == 6
    server.json("export", "left", tmp_path / "out")
    model = AutoModelForSequenceClassification.from_pretrained(tmp_path / "out")
    assert_answers_as(server, ["left"], model, base)


REFUSED = {
    "model.safetensors is a Git LFS pointer": [pointer(WEIGHTS)],
    "tokenizer.json is a Git LFS pointer": [pointer("tokenizer.json")],
    "index.json: a Git LFS pointer": [one_shard, pointer(INDEX)],
    "model.safetensors: truncated": [truncated(WEIGHTS)],
    "a.safetensors: truncated": [one_shard, truncated("a.safetensors")],
    "index.json: truncated": [one_shard, truncated(INDEX)],
    "config.json: malformed or truncated": [truncated("config.json")],
    "tokenizer.json: malformed or truncated": [truncated("tokenizer.json")],
    "vocab.txt seems truncated": [vocab_txt, truncated("vocab.txt")],
    "model.safetensors is a link to a file that is not there": [broken_link],
    "only weights are pickled": [pickled],
    "classifier.bias: it holds NaN": [
        tensors(lambda k, v: (k, v * torch.nan if k == "classifier.bias" else v))
    ],
    "thresholds is not supported": [
        config(problem_type="multi_label_classification", thresholds=[0.3, 0.5, 0.6])
    ],
    "auto_map takes the answers": [config(auto_map={"AutoModelForSequenceClassification": "a.B"})],
    'auto_map takes "AutoModel"': [config(auto_map={"AutoModel": "a.B"})],
    "custom_pipelines takes the answers": [config(custom_pipelines={"mine": {"impl": "a.B"}})],
    'architectures names "MeanBertForSequenceClassification"': [
        config(architectures=["MeanBertForSequenceClassification"])
    ],
    'architectures is "BertForMultiLabelSequenceClassification", so it seems to have a multi': [
        config(architectures=["BertForMultiLabelSequenceClassification"])
    ],
    'function_to_apply is "sigmoid", so it seems to have a multi-label head': [
        config(task_specific_params={"text-classification": {"function_to_apply": "sigmoid"}})
    ],
    "is_multi_label is true": [config(is_multi_label=True)],
    'problem_type "ordinal" is not supported': [config(problem_type="ordinal")],
    '"loss_fct.pos_weight" shows a multi-label head': [extra_tensor("loss_fct.pos_weight")],
    "is_causal is not supported": [config(is_causal=True)],
    "quantization_config is not": [config(quantization_config={"quant_method": "fp8"})],
    "transformers_weights is not": [config(transformers_weights="other.safetensors")],
    "configuration_files is not": [config(configuration_files=["config.5.0.0.json"])],
    "per_layer_config is not": [config(per_layer_config={"1": {"hidden_act": "relu"}})],
    "no adapter_model.safetensors": [file("adapter_config.json", "{}")],
    "belongs to a LoRA adapter": [extra_tensor("classifier.lora_A.default.weight")],
    '"pre_classifier.weight" is no part of a bert classifier': [
        extra_tensor("pre_classifier.weight")
    ],
    "is no part of a bert encoder": [extra_tensor("bert.encoder.layer.1.output.adapters.up")],
    "the weights have empty tensors": [tensors(lambda k, v: (k, torch.empty(0)))],
    "empty tensors: classifier.weight has the shape [0]": [
        tensors(lambda k, v: (k, torch.empty(0) if k == "classifier.weight" else v))
    ],
    "a model_max_length of 2 leaves no room": [tokenizer_config(model_max_length=2)],
    "has no model_type": [settings("config.json", model_type=None)],
    "lack bert.pooler.dense.weight, so the pooler": [NO_POOLER],
    "not on a wrapper": [tensors(lambda k, v: ("module." + k, v))],
    '"BertJapaneseTokenizer", which is not supported': [
        vocab_txt,
        tokenizer_config(tokenizer_class="BertJapaneseTokenizer"),
    ],
}


def assert_refused(server, words, cause):
    def models():
        return server.json("status")["models"]

    def blobs():
        return set((server.data / "blobs").iterdir())

    models_before, blobs_before = models(), blobs()
    assert cause in server.error(*words)
    assert models() == models_before
    wait_for(lambda: blobs() <= blobs_before, seconds=20)


@pytest.mark.parametrize("cause", REFUSED)
def test_is_refused_by_name(server, copy_of, cause):
    assert_refused(server, ["import", "refused", copy_of("bert", *REFUSED[cause])], cause)


@pytest.fixture
def rows(tmp_path):
    return write_rows(tmp_path / "rows.jsonl", make_rows(60, 1, LABELS))


def test_a_pair_that_cannot_be_blended_is_refused_by_name(server, copy_of, rows, tmp_path):
    swapped = content("vocab.txt", lambda tokens: tokens.replace(b"wake", b"woke"))
    server.json("import", "unlike", copy_of("bert"))
    server.json("models", "set", "unlike", "--blend", "plain")
    for folder, cause in [
        (tiny_classifier(tmp_path / "wide", LABELS, hidden_size=48), "hidden size (32 and 48)"),
        (copy_of("bert", vocab_txt, swapped), "differ in vocabulary"),
        (copy_of("bert", tokenizer_config(do_lower_case=False)), "or casing"),
        (copy_of("bert", tokenizer_config(model_max_length=9)), "model_max_length is 64 and 9"),
        (copy_of("bert", tokenizer_config(split_special_tokens=True)), "split_special_tokens"),
    ]:
        checkpoint = server.json("import", "unlike", folder)["id"]
        assert_refused(server, ["pair", "unlike", "v1", checkpoint, "--dev", rows], cause)
    assert server.json("updates", "list", "unlike")["updates"] == []


def test_labels_in_another_order_are_blended_by_name(server, copy_of, rows, tmp_path):
    folders = [copy_of("bert"), tiny_classifier(tmp_path / "new", LABELS[::-1], seed=2)]
    for folder in folders:
        server.json("import", "reordered", folder)
    server.json("pair", "reordered", "v1", "v2", "--dev", rows, "--blend", "plain")
    model, new = map(AutoModelForSequenceClassification.from_pretrained, folders)
    aligned = {k: v.flip(0) if "classifier" in k else v for k, v in new.state_dict().items()}
    model.load_state_dict({k: 0.4 * v + 0.6 * aligned[k] for k, v in model.state_dict().items()})
    assert_answers_as(server, ["reordered", "--update", "u1", "--alpha", 0.4], model, folders[0])


def test_new_rows_with_only_some_labels_retire_none(server, copy_of, rows, tmp_path):
    server.json("import", "some", copy_of("bert"))
    some = write_rows(tmp_path / "some.jsonl", make_rows(20, 2, ["weather"]))
    given = ["--train", some, "--dev", rows, "--replace", "--epochs", 1]
    candidate = server.json("update", "some", *given)["new_checkpoint"]
    assert server.json("checkpoints", "show", "some", candidate)["labels"] == LABELS


def test_a_base_loses_an_unknown_head_but_not_a_part_of_its_encoder(server, copy_of, rows):
    def train(model, tensor):
        base = copy_of("bert", extra_tensor(tensor))
        return ["train", model, "--base", base, "--train", rows, "--epochs", 1]

    assert sorted(server.json(*train("headless", "crf.transitions"))["labels"]) == LABELS
    assert_refused(server, train("adapted", "bert.encoder.adapter.up"), "no part of a bert encoder")


def test_a_base_without_a_pooler_learns(server, copy_of, rows, tmp_path):
    trained = server.json("train", "bare", "--base", copy_of("bert", NO_POOLER), "--train", rows)
    file = tmp_path / "train.jsonl"
    server.json("datasets", "export", trained["train_dataset"], file)
    labels = [json.loads(line)["label"] for line in file.read_text().splitlines()]
    answers = server.json("predict", "bare", "--file", file)["predictions"]
    right = sum(answer["label"] == label for answer, label in zip(answers, labels, strict=True))
    assert right > 0.9 * len(labels)


def test_training_that_diverges_fails_its_job_and_says_why(server, copy_of, rows):
    base = copy_of("bert", tensors(lambda k, v: (k, v * 1e30)))
    assert_refused(server, ["train", "diverged", "--base", base, "--train", rows], "diverged")
    assert "diverged" in json.dumps(server.json("jobs", "list")["jobs"][0]["error"])
