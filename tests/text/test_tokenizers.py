"""Compares core/text with Hugging Face's tokenizers, on real checkpoints and on edited ones."""

import csv
import functools
import gzip
import json
import random
import shutil
import subprocess

import pytest
from support.needs import BUILD, hub_folder, shared_data
from tokenizers import Tokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CASED = "google-bert/bert-base-cased"
DISTILBERT = "distilbert/distilbert-base-uncased"
ROBERTA = "FacebookAI/roberta-base"
XLMR = "FacebookAI/xlm-roberta-base"
REPOS = [MINILM, CASED, DISTILBERT, ROBERTA, XLMR]
NO_LIMIT = 10**6

TRICKY = [
    *["", " ", "   ", "\n", "a", " a", "a ", "  two  spaces  ", "tab\tand\r\nlines\n\n"],
    *["Café déjà vu", "Cafe\u0301 de\u0301ja\u0300", "\u0301a", "a\u0301\u0323\u0334b"],
    *["İstanbul ΟΔΟΣ Straße ǅ", "ﬁne ½ ㍿ ＡＢＣ ｶﾞ ™ \ufdfa", "Tiếng Việt", "क्षत्रिय ไทยน้ำ"],
    *["😀", "ok 👍🏽!", "👨\u200d👩\u200d👧", "🇫🇷🇩🇪🇯", "❤\ufe0f 1\ufe0f\u20e3", "🫠🫨"],
    *[
        "北京欢迎你",
        "a中b文c",
        "東京タワーへ行く",
        "한국어 \u1112\u1161\u11ab",
        "𠀀𫠠",
        "مرحبا שלום",
    ],
    *["\x00", "a\x00b", "\x01a\x7fb\x85c\x9f", "a\ufffdb", "\ufeffa\u200bb\u00adc\u202e", "\ue000"],
    *["a\u00a0b\u2003c\u3000d\u2028e\u180ef\x0bg\x0ch\x1ci", "▁", "▁▁a▁ b", "Ġa Ġ", "##ing a##b"],
    *["it's I'LL we've ''s", "$5.00, 100000% <a+b=c> ^_^ `~|", "!!!!!!! ..... 0000000 aaaaaaa"],
    *["[SEP]", "a[SEP]b", "a [SEP] [CLS][MASK] b", "[sep] [SEP", "[UNK]", "[S\u200bEP]"],
    *["<mask>", "a <mask> b", "a \t <mask>  b", " <mask><mask> ", "</s>", "a</s> <s>b", "<unk>"],
    *["＜unk＞ ＜s＞ 𫠠＜unk＞", "a" * 99, "a" * 100, "a" * 101, "é" * 100, "é" * 101],
]
LONG = [
    unit * (50_000 // len(unit)) for unit in ["a", "ab", "é", "中", " ", "\u0301\u0323", "<mask"]
]


def random_texts(count):
    rng = random.Random(1)
    blocks = [(0, 0x7F), (0x20, 0x7E), (0x80, 0x36F), (0x300, 0x36F), (0x370, 0x1FFF)]
    blocks += [(0x2000, 0x33FF), (0x3400, 0xD7FF), (0xE000, 0xFFFF), (0x1F000, 0x1FAFF)]
    blocks += [(0x10000, 0x1EFFF), (0x20000, 0x10FFFF)]

    def part():
        if rng.random() < 0.3:
            return rng.choice([" ", " ", "the ", "Ing", rng.choice(TRICKY)[:20]])
        first, last = rng.choice(blocks)
        return "".join(chr(rng.randint(first, last)) for _ in range(rng.randint(1, 3)))

    return ["".join(part() for _ in range(rng.randint(1, 10))) for _ in range(count)]


ODD = TRICKY + random_texts(2000)


@functools.cache
def shared_texts():
    texts = set()
    for path in shared_data().rglob("*.*"):
        opener = gzip.open if path.suffix == ".gz" else open
        with opener(path, "rt", encoding="utf-8", newline="") as file:
            if path.suffix == ".csv":
                texts.update(row["text"] for row in csv.DictReader(file))
            elif path.suffix == ".jsonl":
                texts.update(json.loads(line)["text"] for line in file)
            elif ".tsv" in path.suffixes:
                texts.update(text for line in file for text in line.split("\t")[:2])
    return sorted(texts)


def run_probe(folder, texts=(), limit=NO_LIMIT, mode="offsets"):
    encoded = [text.encode() if isinstance(text, str) else text for text in texts]
    return subprocess.run(
        [BUILD / "tests" / "tokenizer_probe", folder, str(limit), mode],
        input=b"".join(b"%d\n%s" % (len(text), text) for text in encoded),
        capture_output=True,
    )


def probe(folder, *args, **kwargs):
    """The fingerprint, the largest id, and [truncated, ids, offsets] for each text."""
    result = run_probe(folder, *args, **kwargs)
    assert result.returncode == 0, result.stderr
    head, *lines = result.stdout.decode().splitlines()
    fingerprint, max_id = head.split()
    return fingerprint, int(max_id), json.loads(f"[{','.join(lines)}]")


def folder_of(repo):
    return hub_folder(repo, weights=False)


@functools.cache
def reference_in(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def assert_agrees(folder, texts, reference=None, limit=NO_LIMIT, mode="offsets"):
    reference = reference or reference_in(folder)
    reference.enable_truncation(limit)
    encode = reference.encode_batch if mode == "offsets" else reference.encode_batch_fast
    fingerprint, max_id, results = probe(folder, texts, limit, mode)
    assert max_id == max(reference.get_vocab().values())
    wrong = []
    for text, ours, theirs in zip(texts, results, encode(texts), strict=True):
        offsets = [list(span) for span in theirs.offsets] if mode == "offsets" else []
        if ours[1:] != [theirs.ids, offsets]:
            wrong.append(f"{text!a:.200}: {ours[1:]!s:.400}, not {[theirs.ids, offsets]!s:.400}")
    assert not wrong, "\n".join([f"{len(wrong)} texts differ", *sorted(wrong, key=len)[:5]])
    return fingerprint, results


def edited(repo, folder, edit):
    content = json.loads((folder_of(repo) / "tokenizer.json").read_text())
    edit(content)
    (folder / "tokenizer.json").write_text(json.dumps(content))
    return folder


def setting(component, **fields):
    return lambda content: content[component].update(fields)


def replacing(**components):
    return lambda content: content.update(components)


@pytest.mark.parametrize("repo", REPOS)
def test_agrees_on_every_shared_text(repo):
    texts = shared_texts()
    assert len(texts) > 50_000
    assert_agrees(folder_of(repo), texts, mode="ids")
    assert_agrees(folder_of(repo), texts[::50])


@pytest.mark.parametrize("repo", REPOS)
def test_agrees_on_odd_and_very_long_texts(repo):
    assert_agrees(folder_of(repo), ODD + LONG)


@pytest.mark.parametrize("repo", [MINILM, CASED, ROBERTA, XLMR])
def test_agrees_on_every_assigned_character(repo):
    codes = [*range(0xD800), *range(0xE000, 0x33480), *range(0xE0000, 0xE01F0)]
    texts = ["a".join(map(chr, codes[at : at + 16])) for at in range(0, len(codes), 16)]
    assert_agrees(folder_of(repo), texts, mode="ids")


@pytest.mark.parametrize("repo", REPOS)
def test_truncates_only_past_the_limit(repo):
    texts = [" ".join(["the"] * count) for count in (5, 6, 7, 8)]
    texts += ["the the the the the unpronounceable", "the the the the the the </s> [SEP]"]
    _, results = assert_agrees(folder_of(repo), texts + TRICKY, limit=8)
    assert [(cut, len(ids)) for cut, ids, _ in results[:6]] == [(0, 7), (0, 8)] + [(1, 8)] * 4


@pytest.mark.parametrize("limit", [2, 0, -1])
def test_keeps_the_special_tokens_under_any_limit(limit):
    _, _, results = probe(folder_of(MINILM), ["", "a b"], limit, "ids")
    assert results == [[0, [101, 102], []], [1, [101, 102], []]]


def test_reads_invalid_utf8_as_replacement_characters():
    texts = [b"a\xffb\xed\xa0\x80 \xe4\xb8", "a\ufffdb\ufffd\ufffd\ufffd \ufffd\ufffd"]
    _, _, (broken, replaced) = probe(folder_of(ROBERTA), texts)
    assert broken == replaced


@pytest.mark.parametrize("repo", REPOS)
def test_agrees_with_transformers_and_keeps_its_fingerprint_when_saved_again(repo, tmp_path):
    from transformers import AutoTokenizer

    auto = AutoTokenizer.from_pretrained(folder_of(repo))
    auto.save_pretrained(tmp_path)
    auto.backend_tokenizer.no_padding()
    fingerprint, _ = assert_agrees(tmp_path, ODD, auto.backend_tokenizer)
    assert fingerprint == probe(folder_of(repo))[0]


@pytest.mark.parametrize("repo", [MINILM, CASED])
def test_vocab_txt_is_the_same_tokenizer(repo, tmp_path):
    ignore = shutil.ignore_patterns("tokenizer.json")
    shutil.copytree(folder_of(repo), tmp_path, ignore=ignore, dirs_exist_ok=True)
    fingerprint, _ = assert_agrees(tmp_path, ODD, reference_in(folder_of(repo)))
    assert fingerprint == probe(folder_of(repo))[0]


def test_vocab_txt_follows_its_settings(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\r\n<s>\r\n[SEP]\r\né\r\ne\r\n##e\r\n")
    config = {"strip_accents": False, "added_tokens_decoder": {"6": {"content": "Ex"}}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    (tmp_path / "special_tokens_map.json").write_text('{"cls_token": {"content": "<s>"}}')
    (tmp_path / "added_tokens.json").write_text('{"why": 7}')
    _, max_id, [(_, ids, _)] = probe(tmp_path, ["Ée EX why z"])
    assert (max_id, ids) == (7, [1, 3, 5, 6, 7, 0, 2])


def add_tokens(content):
    switches = ["lstrip", "rstrip", "single_word", "normalized"]
    words = ["<L>", "<R>", "Zork", "Zébra", "<L>R"]
    first_id = len(content["model"]["vocab"])
    for at, word in enumerate(words):
        token = {name: at == place for place, name in enumerate(switches)}
        content["added_tokens"].append(
            {"id": first_id + at, "content": word, "special": False} | token
        )


@pytest.mark.parametrize("spell", [" ".join, list], ids=["strings", "pairs"])
def test_reads_merges_in_either_form(spell, tmp_path):
    vocab = {token: at for at, token in enumerate(["a", "b", "c", "ab", "bc"])}
    model = {"type": "BPE", "vocab": vocab, "merges": [spell("bc"), spell("ab")]}
    (tmp_path / "tokenizer.json").write_text(json.dumps(SMALL | {"model": model}))
    _, _, [(_, ids, _)] = probe(tmp_path, ["abcab"])
    assert ids == [101, vocab["a"], vocab["bc"], vocab["ab"], 102]


def test_ignores_saved_padding_and_truncation(tmp_path):
    def edit(content):
        content["padding"]["strategy"] = {"Fixed": 8}
        content["truncation"]["max_length"] = 8

    _, _, results = probe(edited(MINILM, tmp_path, edit), ["the", "the " * 200])
    assert [(cut, len(ids)) for cut, ids, _ in results] == [(0, 3), (0, 202)]


def add_prefix_space(content):
    content["pre_tokenizer"]["add_prefix_space"] = True
    content["post_processor"]["add_prefix_space"] = True


def normalizers(*steps):
    steps = [{"type": step} if isinstance(step, str) else step for step in steps]
    return replacing(normalizer={"type": "Sequence", "normalizers": steps})


def as_converted_from_sentencepiece(scheme, split):
    def edit(content):
        strip = {"type": "Strip", "strip_left": False, "strip_right": True}
        squeeze = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"}
        normalizers(content["normalizer"], strip, squeeze)(content)
        metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme}
        content["pre_tokenizer"] = metaspace | {"split": split}
        content["added_tokens"][-1].update(lstrip=True, id=20_000)
        del content["model"]["vocab"][20_000:-1]

    return edit


QUOTES = {"type": "Replace", "pattern": {"String": "''"}, "content": '"'}
BERT_FRAME = {"type": "BertProcessing", "cls": ["[CLS]", 101], "sep": ["[SEP]", 102]}
VARIANTS = {
    "added tokens, WordPiece": (MINILM, add_tokens),
    "added tokens, BPE": (ROBERTA, add_tokens),
    "prefix space": (ROBERTA, add_prefix_space),
    "untrimmed offsets": (ROBERTA, setting("post_processor", trim_offsets=False)),
    "whole words first": (ROBERTA, setting("model", ignore_merges=True)),
    "accents kept": (MINILM, setting("normalizer", strip_accents=False)),
    "BertProcessing": (CASED, replacing(post_processor=BERT_FRAME)),
    "NFC": (ROBERTA, normalizers("NFC", QUOTES)),
    "NFKC": (ROBERTA, normalizers("NFKC", "Lowercase")),
    "NFKD": (ROBERTA, normalizers("NFKD")),
    "Metaspace always": (XLMR, as_converted_from_sentencepiece("always", True)),
    "Metaspace first": (XLMR, as_converted_from_sentencepiece("first", False)),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_agrees_on_other_settings(variant, tmp_path):
    repo, edit = VARIANTS[variant]
    added = ["a  <L>  b  <R>  c", "<R> <L><L>R", "Zork aZork Zork_ (Zork) zork", "ZEBRA aZébras"]
    assert_agrees(edited(repo, tmp_path, edit), ODD + added)


@pytest.mark.parametrize(
    ("repo", "edit"),
    [
        (MINILM, setting("normalizer", lowercase=False)),
        (MINILM, setting("normalizer", strip_accents=False)),
        (
            MINILM,
            lambda content: content["model"]["vocab"].update({"[unused0]": 2, "[unused1]": 1}),
        ),
        (MINILM, add_tokens),
        (ROBERTA, lambda content: content["model"]["merges"].pop()),
        (ROBERTA, add_prefix_space),
    ],
)
def test_fingerprint_tells_tokenizers_apart(repo, edit, tmp_path):
    assert probe(edited(repo, tmp_path, edit))[0] != probe(folder_of(repo))[0]


def refusal(folder):
    result = run_probe(folder)
    assert result.returncode == 1
    assert result.stderr.startswith(b"INVALID_ARGUMENT")
    return result.stderr.decode()


SMALL = {
    "model": {"type": "BPE", "vocab": {"a": 0, "aa": 1}, "merges": ["a a"]},
    "post_processor": BERT_FRAME,
}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"normalizer": {"type": "Nmt"}}, 'normalizer "Nmt" is not supported'),
        ({"pre_tokenizer": {"type": "Digits"}}, 'pre-tokenizer "Digits" is not supported'),
        ({"post_processor": {"type": "ByteLevel"}}, 'post-processor "ByteLevel" is not supported'),
        ({"post_processor": None}, "no post_processor"),
        ({"post_processor": {"type": "TemplateProcessing"}}, "must hold the text once"),
        ({"model": {"type": "WordLevel"}}, 'model "WordLevel" is not supported'),
        ({"model": SMALL["model"] | {"byte_fallback": True}}, '"byte_fallback" is not supported'),
        ({"model": SMALL["model"] | {"dropout": 0.1}}, '"dropout" is not supported'),
        ({"model": SMALL["model"] | {"merges": ["a b"]}}, 'merge of "a" and "b"'),
        ({"model": SMALL["model"] | {"merges": [["a"]]}}, 'a pair in "merges"'),
        ({"model": SMALL["model"] | {"vocab": {"a": -1}}}, "a whole number"),
        ({"model": SMALL["model"] | {"vocab": {"a": 2**32}}}, "a whole number"),
        ({"model": {"vocab": [], "unk_id": 0}}, "unk_id is not in the vocabulary"),
        ({"model": None}, 'a string in "unk_token"'),
        ({"added_tokens": [7]}, 'an object in "added_tokens"'),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "////AAAA"}}, "cut short"),
        ({"normalizer": QUOTES | {"pattern": {"Regex": "("}}}, "malformed"),
        ({"normalizer": QUOTES | {"content": "a" * 65}}, "long replacement"),
        (
            {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "ByteLevel"}] * 40}},
            'repeated pre-tokenizer "ByteLevel"',
        ),
    ],
)
def test_refuses_by_name(change, words, tmp_path):
    (tmp_path / "tokenizer.json").write_text(json.dumps(SMALL | change))
    assert words in refusal(tmp_path)


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b'{"model": {', b"\xff", b'{"model":' + b"[" * 200_000 + b"]" * 200_000 + b"}"],
    ids=["empty", "array", "cut short", "binary", "deep"],
)
def test_refuses_malformed_json(content, tmp_path):
    (tmp_path / "tokenizer.json").write_bytes(content)
    assert "tokenizer.json" in refusal(tmp_path)


def test_a_chain_of_replacements_cannot_grow_a_text_without_end(tmp_path):
    content = dict(SMALL)
    normalizers(*[{"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}] * 60)(content)
    (tmp_path / "tokenizer.json").write_text(json.dumps(content))
    _, _, [(_, ids, _)] = probe(tmp_path, ["a"])
    assert ids == [101, *[1] * 16, 102]


def test_refuses_a_folder_with_no_tokenizer(tmp_path):
    assert "no tokenizer.json or vocab.txt" in refusal(tmp_path)
