"""A folder's tokenizer gives the ids of transformers' AutoTokenizer, even if its files disagree."""

import json
import shutil
import subprocess

import pytest
from support.needs import BUILD, hub_folder
from support.tiny_models import tiny_encoder
from text.test_tokenizers import ODD, REPOS, TRICKY, probe
from transformers import AutoTokenizer

LIMIT = 512
ROOMY_TABLE = 10**6
TEXTS = [
    *TRICKY,
    "Wake me at Seven",
    "zork Zork aZork  <url>  <URL> a<url>b <id> [mask] a[MASK]b <MASK> a<mask>b [PAD] <pad>",
    "playing the alarms ﬁrst",
    "wake me " * 300 + "at seven today",
]
JSON, CONFIG = "tokenizer.json", "tokenizer_config.json"
MAP, ADDED = "special_tokens_map.json", "added_tokens.json"


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    families = ["bert", "roberta", "xlm-roberta"]
    return {family: tiny_encoder(tmp_path_factory.mktemp(family), family) for family in families}


def edited(original, folder, edits):
    shutil.copytree(original, folder)
    for edit in edits:
        edit(folder)
    return folder


def change(name, how):
    def edit(folder):
        path = folder / name
        content = json.loads(path.read_text()) if path.exists() else {}
        how(content)
        path.write_text(json.dumps(content))

    return edit


def put(name=CONFIG, part=None, **fields):
    return change(name, lambda content: (content[part] if part else content).update(fields))


def remove(name):
    return lambda folder: (folder / name).unlink()


def token(content, **switches):
    off = dict.fromkeys(["lstrip", "rstrip", "single_word", "normalized", "special"], False)
    return {"content": content} | off | switches


def add_to_json(number, content, **switches):
    entry = token(content, **switches) | {"id": number}
    return change(JSON, lambda tokenizer: tokenizer["added_tokens"].append(entry))


def as_vocab_txt(folder):
    ids = json.loads((folder / JSON).read_text())["model"]["vocab"]
    lines = [*sorted(ids, key=ids.get), "zork ", "wake"]
    (folder / "vocab.txt").write_text("\n".join(lines) + "\n")
    (folder / JSON).unlink()


def run_resolve(folder, out, *stored, purpose="classifier", rows=ROOMY_TABLE):
    family = json.loads((folder / "config.json").read_text())["model_type"]
    command = [BUILD / "tests/resolve_probe", folder, family, str(rows), purpose, out, *stored]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def resolve(folder, out, *stored, **options):
    """Returns how the tokenizer in `stored` differs, if that is given."""
    result = run_resolve(folder, out, *stored, **options)
    assert result.returncode == 0, result.stderr
    shutil.copy(folder / "config.json", out)
    return result.stdout


def ids_in_transformers(folder, texts):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    limit = min(tokenizer.model_max_length, LIMIT)
    return tokenizer(texts, truncation=True, max_length=limit).input_ids


def ids_in_noflip(folder, texts):
    return [ids for _, ids, _ in probe(folder, texts, mode="ids")[2]]


def assert_resolves_as_transformers(folder, scratch, texts):
    out, again = scratch / "out", scratch / "again"
    resolve(folder, out)
    expected = ids_in_transformers(folder, texts)
    assert ids_in_noflip(out, texts) == expected
    assert ids_in_transformers(out, texts) == expected
    resolve(out, again)
    for name in [JSON, CONFIG]:
        assert (again / name).read_bytes() == (out / name).read_bytes()


GENERIC = put(tokenizer_class="PreTrainedTokenizerFast")
CASED = put(JSON, "normalizer", lowercase=False)
LEFT = {"direction": "Left", "max_length": 8, "strategy": "LongestFirst", "stride": 0}
SPLIT = put(split_special_tokens=True)
NFKC = put(JSON, normalizer={"type": "NFKC"})
OTHER_FRAME = put(JSON, post_processor={"type": "BertProcessing", "cls": ["x", 7], "sep": ["y", 8]})
FOR_EVERY_FAMILY = {
    "as saved": [],
    "no settings": [remove(CONFIG)],
    "special tokens split": [SPLIT],
    "only special tokens split": [SPLIT, add_to_json(900, "<url>")],
    "left": [put(truncation_side="left")],
    "left in tokenizer.json": [put(JSON, truncation=LEFT)],
    "right over tokenizer.json": [put(JSON, truncation=LEFT), put(truncation_side="right")],
    "lower limit": [put(model_max_length=7)],
    "lower limit, left": [put(model_max_length=7, truncation_side="left")],
    "max_len": [remove(CONFIG), put(max_len=7)],
    "infinite limit": [put(model_max_length=float("inf"), note='"Infinity'), SPLIT],
    "another normalizer": [NFKC],
    "another pre-tokenizer": [put(JSON, pre_tokenizer={"type": "WhitespaceSplit"})],
    "another post-processor": [OTHER_FRAME],
    "prefix space": [put(add_prefix_space=True)],
    "no prefix space": [put(add_prefix_space=False)],
    "no added tokens": [put(JSON, added_tokens=[])],
    "an id that skips": [add_to_json(900, "Zork", normalized=True), add_to_json(905, "<url>")],
    "decoder": [
        add_to_json(900, "<id>"),
        put(added_tokens_decoder={"901": token("<url>", lstrip=True), "902": {"content": "Zork"}}),
        put(ADDED, alarms=903),
        put(MAP, mask_token="wake"),
    ],
    "decoder with other switches": [
        put(added_tokens_decoder={"4": token("[MASK]", single_word=True, normalized=True)}),
        put(mask_token="[MASK]"),
        SPLIT,
    ],
    "added_tokens.json": [put(ADDED, **{"Zork": 901, "<url>": 900})],
    "special in added_tokens.json": [
        put(ADDED, **{"<url>": 900, "<id>": 901}),
        put(additional_special_tokens=["<url>"]),
        SPLIT,
    ],
    "extra tokens": [put(extra_special_tokens=["<url>", "ing"])],
    "additional tokens": [put(additional_special_tokens=["<url>"], extra_special_tokens={})],
    "additional tokens in the map": [put(MAP, additional_special_tokens=["<url>", "<id>"])],
    "additional tokens in both": [
        put(additional_special_tokens=["<id>"]),
        put(MAP, additional_special_tokens=["<url>"]),
    ],
    "a role of its own": [put(url_token="<url>", extra_special_tokens=["<id>"])],
    "roles in the extra tokens": [put(extra_special_tokens={"url_token": "<url>"})],
    "roles in the map": [
        put(MAP, cls_token="a", bos_token="b", mask_token=token("Zork", rstrip=True))
    ],
    "no mask": [put(JSON, added_tokens=[]), put(mask_token=None)],
    "no effect": [put(add_bos_token=False, do_basic_tokenize=False, never_split=["it's"])],
}
FOR_ONE_FAMILY = {
    "cased in tokenizer.json alone": ["bert", CASED, remove(CONFIG)],
    "accents in tokenizer.json alone": ["bert", put(JSON, "normalizer", strip_accents=False)],
    "unclean": ["bert", put(JSON, "normalizer", clean_text=False, handle_chinese_chars=False)],
    "WordPiece options": ["bert", put(JSON, "model", max_input_chars_per_word=4, unk_token="a")],
    "another unknown token": ["bert", put(unk_token="a")],
    "vocab.txt": ["bert", as_vocab_txt],
    "vocab.txt with settings": ["bert", as_vocab_txt, SPLIT, put(do_lower_case=False)],
    "vocab.txt with added tokens": ["bert", as_vocab_txt, put(extra_special_tokens=["ing"])],
    "BPE options": ["roberta", put(JSON, "model", ignore_merges=True, dropout=0.5)],
    "space in tokenizer.json alone": [
        "roberta",
        put(JSON, "pre_tokenizer", add_prefix_space=True),
        remove(CONFIG),
    ],
    "Unigram options": ["xlm-roberta", put(JSON, "model", unk_id=4, byte_fallback=True)],
    **{
        name: ["bert", CASED, put(tokenizer_class=name)]
        for name in [
            "BertTokenizerFast",
            "DistilBertTokenizerFast",
            "ElectraTokenizer",
            "MobileBertTokenizer",
            "TokenizersBackend",
        ]
    },
}


@pytest.mark.parametrize("generic", [False, True], ids=["own class", "generic class"])
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("case", FOR_EVERY_FAMILY)
def test_follows_a_setting_of_every_family(originals, tmp_path, case, family, generic):
    folder = edited(
        originals[family], tmp_path / "in", FOR_EVERY_FAMILY[case] + [GENERIC] * generic
    )
    assert_resolves_as_transformers(folder, tmp_path, TEXTS)


@pytest.mark.parametrize("case", FOR_ONE_FAMILY)
def test_follows_a_setting_of_one_family(originals, tmp_path, case):
    family, *edits = FOR_ONE_FAMILY[case]
    folder = edited(originals[family], tmp_path / "in", edits)
    assert_resolves_as_transformers(folder, tmp_path, TEXTS)


@pytest.mark.parametrize(
    "repo", [*REPOS, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]
)
def test_a_real_tokenizer_agrees_and_still_pairs_with_its_unresolved_files(repo, tmp_path):
    folder = hub_folder(repo, weights=False)
    assert resolve(folder, tmp_path, folder) == ""
    assert ids_in_noflip(tmp_path, ODD) == ids_in_transformers(folder, ODD)


@pytest.mark.parametrize("family", ["camembert", "electra", "mpnet", "deberta-v2", "modernbert"])
def test_the_other_families_agree(tmp_path, family):
    assert_resolves_as_transformers(tiny_encoder(tmp_path / "in", family), tmp_path, TEXTS)


@pytest.mark.parametrize(
    "repo", ["answerdotai/ModernBERT-base", "sentence-transformers/all-mpnet-base-v2"]
)
def test_their_real_tokenizers_agree(repo, tmp_path):
    folder = hub_folder(repo, weights=False)
    resolve(folder, tmp_path)
    assert ids_in_noflip(tmp_path, ODD) == ids_in_transformers(folder, ODD)


@pytest.mark.parametrize("family", ["camembert", "deberta-v2"])
def test_a_real_table_of_replacements_is_applied_as_their_classes_do(tmp_path, family):
    real = json.loads((hub_folder("FacebookAI/xlm-roberta-base", weights=False) / JSON).read_text())
    folder = tiny_encoder(tmp_path / "in", family)
    put(JSON, normalizer=real["normalizer"])(folder)
    assert_resolves_as_transformers(folder, tmp_path, TEXTS)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_pairs_of_texts_and_decoding_survive_an_export(originals, tmp_path, family):
    resolve(originals[family], tmp_path)
    before, after = map(AutoTokenizer.from_pretrained, [originals[family], tmp_path])
    stored = type(before.backend_tokenizer).from_file(str(tmp_path / JSON))
    pair = ["wake me", "at seven"]
    assert after(*pair) == before(*pair)
    ours, theirs = stored.encode(*pair), before.backend_tokenizer.encode(*pair)
    assert (ours.ids, ours.type_ids) == (theirs.ids, theirs.type_ids)
    assert stored.decode(ours.ids) == before.backend_tokenizer.decode(theirs.ids)


def test_leaves_out_a_named_token_that_the_table_has_no_row_for(originals, tmp_path):
    folder = edited(originals["bert"], tmp_path / "in", [put(mask_token="<url>")])
    rows = json.loads((folder / "config.json").read_text())["vocab_size"]
    resolve(folder, tmp_path / "out", rows=rows)
    assert probe(tmp_path / "out")[1] == rows - 1


REFUSED = {
    "auto_map names a tokenizer": [put(auto_map={"AutoTokenizer": ["own.Tokenizer", None]})],
    "fast_tokenizer_files is not supported": [put(fast_tokenizer_files=["tokenizer.5.0.0.json"])],
    "fix_mistral_regex is not supported": [put(fix_mistral_regex=True)],
    'tokenizer_class "T5Tokenizer" is not supported': [put(tokenizer_class="T5Tokenizer")],
    'cannot read the "WordPiece" model': [put(tokenizer_class="RobertaTokenizer")],
    "truncation_side must be left or right": [put(truncation_side="both")],
    "model_max_length must be a positive number": [put(model_max_length="128")],
    "do_lower_case must be true or false": [put(do_lower_case="no")],
    "tokenizer_config.json: malformed": [lambda folder: (folder / CONFIG).write_text('{"do_lo')],
    "added_tokens_decoder must map ids to tokens": [put(added_tokens_decoder={"x": {}})],
    '"Zork" has no id': [put(ADDED, Zork="one")],
    '"zork" has no id of its own': [put(ADDED, Zork=900, zork=900)],
    "lacks its cls_token": [put(cls_token=None)],
    "no file gives ids to the special tokens": [put(url_token="<url>", id_token="<id>")],
    "tokenizer.json is malformed": [put(JSON, "model", vocab={"a": "b"})],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refuses_by_name(originals, tmp_path, cause):
    result = run_resolve(
        edited(originals["bert"], tmp_path / "in", REFUSED[cause]), tmp_path / "out"
    )
    assert result.stderr.startswith("INVALID_ARGUMENT")
    assert cause in result.stderr


def test_a_base_of_another_class_keeps_its_tokenizer_json(originals, tmp_path):
    folder = edited(originals["bert"], tmp_path / "in", [CASED, put(tokenizer_class="Own")])
    resolve(folder, tmp_path / "out", purpose="base")
    expected = ids_in_transformers(edited(folder, tmp_path / "generic", [GENERIC]), TEXTS)
    assert ids_in_noflip(tmp_path / "out", TEXTS) == expected
    assert ids_in_transformers(tmp_path / "out", TEXTS) == expected


def lower_last_score(tokenizer):
    tokenizer["model"]["vocab"][-1][1] -= 0.5


RARE_WORD = {"type": "Replace", "pattern": {"String": "zork"}, "content": "a"}


@pytest.mark.parametrize(
    ("family", "edit", "difference"),
    [
        ("roberta", NFKC, "different tokens"),
        ("roberta", put(JSON, normalizer=RARE_WORD), "a Replace normalizer"),
        ("bert", put(JSON, "normalizer", clean_text=False), "different tokens"),
        ("bert", put(JSON, "model", max_input_chars_per_word=200), "options"),
        ("xlm-roberta", change(JSON, lower_last_score), "scores"),
    ],
)
def test_finds_a_difference_that_few_texts_show(originals, tmp_path, family, edit, difference):
    folder = edited(originals[family], tmp_path / "in", [edit, GENERIC])
    assert difference in resolve(folder, tmp_path / "out", originals[family])
