"""What the Python package reads from the frames, datasets and files that people have."""

import datasets
import noflip
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from noflip import Rows

TEXTS, NAMES = ["wake me", "pay it", "play on"], ["alarm", "billing", "music"]
COLUMNS = {"text": TEXTS, "label": NAMES}
PAIRS = list(zip(TEXTS, NAMES, strict=True))


def pairs(data, **options):
    return [(row.text, row.label) for row in Rows(data, **options).read()]


def frame(labels, **columns):
    return pd.DataFrame({"text": TEXTS, "label": labels, **columns}, index=[7, 8, 9])


def numbered(numbers):
    features = {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=NAMES)}
    columns = {"text": TEXTS, "label": numbers}
    return datasets.Dataset.from_dict(columns, datasets.Features(features))


SAME_ROWS = {
    "dicts": lambda: [{"text": text, "label": label} for text, label in PAIRS],
    "a generator of pairs": lambda: iter(PAIRS),
    "named tuples": lambda: frame(NAMES).itertuples(),
    "columns": lambda: COLUMNS,
    "pandas": lambda: frame(NAMES, embedding=list(np.eye(3))),
    "categorical": lambda: frame(pd.Categorical(NAMES, categories=NAMES[::-1])),
    "Arrow-backed": lambda: frame(NAMES).convert_dtypes(dtype_backend="pyarrow"),
    "synonyms": lambda: pd.DataFrame({"Utterance": TEXTS, "intent_name": NAMES}),
    "spelt out": lambda: frame([2, 0, 1], label_text=NAMES),
    "lists of one": lambda: frame([np.array([name]) for name in NAMES]),
    "padded": lambda: frame([f" {name}\n" for name in NAMES]),
    "Polars": lambda: pl.DataFrame(COLUMNS).cast({"label": pl.Enum(NAMES[::-1])}),
    "lazy Polars": lambda: pl.LazyFrame(COLUMNS),
    "Arrow": lambda: pa.table(COLUMNS),
    "ClassLabel": lambda: numbered([0, 1, 2]),
    "reordered": lambda: numbered([0, 1, 2]).select([2, 0, 1]).sort("label").with_format("numpy"),
    "streamed": lambda: numbered([0, 1, 2]).to_iterable_dataset(),
}


@pytest.mark.parametrize("kind", SAME_ROWS)
def test_every_kind_of_data_gives_the_same_rows(kind):
    assert pairs(SAME_ROWS[kind]()) == PAIRS


def test_files_give_the_same_rows_and_parquet_keeps_its_class_names(tmp_path):
    numbered([0, 1, 2]).to_parquet(tmp_path / "hub.parquet")
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "no-suffix")
    frame(NAMES).to_parquet(tmp_path / "parts", partition_cols=["label"])
    frame(NAMES).to_csv(tmp_path / "rows.csv", encoding="utf-8-sig")
    frame(NAMES).to_csv(tmp_path / "rows.tsv", sep="\t", index=False)
    frame(NAMES).to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    assert {file.name: pairs(str(file)) for file in tmp_path.iterdir()} == dict.fromkeys(
        ["hub.parquet", "no-suffix", "parts", "rows.csv", "rows.tsv", "rows.jsonl"], PAIRS
    )


@pytest.mark.parametrize(
    "labels", [[3, 0, 12], [3.0, 0.0, 12.0], np.float32([3, 0, 12]), ["3.0", "0", "12.00"]]
)
def test_a_number_is_one_label_however_it_is_stored(labels):
    rows = Rows(frame(labels, id=[1.0, np.nan, 3.0])).read()
    assert [(row.id, row.label) for row in rows] == [("1", "3"), ("", "0"), ("3", "12")]


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, "", "nan", "<NA>", []])
def test_a_missing_label_is_refused_by_its_index_or_dropped_on_request(missing):
    data = frame(["alarm", missing, "music"])
    with pytest.raises(noflip.RowsError, match=r"index 8 .*'pay it' has no label") as refusal:
        pairs(data)
    assert refusal.value.position == 1
    assert pairs(data, drop_unlabelled=True) == [PAIRS[0], PAIRS[2]]


def test_minus_one_is_no_label_only_where_the_classes_have_names():
    with pytest.raises(noflip.RowsError, match="index 1: 'pay it' has no label"):
        pairs(numbered([0, -1, 2]))
    assert pairs(frame([0, -1, 2]), label_names=NAMES, drop_unlabelled=True) == PAIRS[::2]
    with pytest.raises(noflip.RowsError, match="'-1' may mean that the row has no label"):
        pairs(frame([0, -1, 2]))
    assert pairs(frame([0, -1, 2]), literal_labels=True)[1] == ("pay it", "-1")
    assert pairs(frame([0, -1, 1]))[1] == ("pay it", "-1")


FAULTS = [
    (frame([0.0, 0.7, 1.0]), r"index 8 \(position 1\): the label 0.7 is no whole number"),
    (frame([[1, 0], [1, 1], [0, 1]]), "a 0 or 1 for each label"),
    (frame(["a", None, "b"]).astype(str), "'None' may mean that the row has no label"),
    (frame([0, 1, 2], category=NAMES), "both 'label' and 'category' could be the label"),
    (frame(NAMES, label_2=NAMES), "both 'label' and 'label_2'"),
    (pd.concat([frame(NAMES), frame(NAMES)], axis=1), "two columns are named 'text'"),
    (pd.DataFrame({"text": TEXTS, "team": NAMES}), r"no label column among \['team'\].*label_col"),
    (pd.DataFrame({"query": TEXTS, "body": TEXTS, "label": NAMES}), "both 'query' and 'body'"),
    ([{"text": "a", "label": "x"}, {"query": "b", "label": "y"}], "index 1: it lacks the key"),
    ([("half \ud83d", "x")], "index 0: .* has half of a character"),
    ([(["wake", "me"], "x")], "index 0: the text must be a string"),
    ({"text": TEXTS, "label": NAMES[:2]}, "the columns differ in length"),
    (datasets.DatasetDict(train=numbered([0, 1, 2])), r"has the splits \['train'\]"),
    (frame(NAMES).iloc[:0], "there are no rows"),
    ([], "there are no rows"),
    (17, "cannot read rows from int"),
]


@pytest.mark.parametrize(("data", "cause"), FAULTS)
def test_doubtful_data_is_refused_with_its_cause(data, cause):
    with pytest.raises(noflip.RowsError, match=f"^rows: .*{cause}"):
        pairs(data)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b'text,label\n"two\nlines",x\nb,c,d\n', "line 4 has 3 cells"),
        ("a.csv", b'text,label\n"open,x\nb,c\n', "line 2: .* stray quote"),
        ("a.csv", b"text,label\ncaf\xe9,x\n", "byte 14 is not UTF-8"),
        ("a.jsonl", b'{"text": "a", "label": "x"}\n\n{"text": "b"}\n', "line 3: 'b' has no label"),
        ("a.jsonl", b'{"text": "a", "label": "x"}\n{"text', "line 2 is not JSON"),
        ("a.parquet", b"version https://git-lfs", "not Parquet"),
        ("a.yml", b"nlu:", "noflip datasets add"),
    ],
)
def test_a_faulty_file_is_refused_by_its_line(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(noflip.RowsError, match=f"{name}: .*{cause}"):
        pairs(tmp_path / name)


def test_other_columns_can_be_named():
    unnamed = pd.DataFrame(zip(NAMES, TEXTS, strict=True))
    assert pairs(unnamed, text_column=1, label_column=0) == PAIRS
    with pytest.raises(noflip.RowsError, match="the label 5 has no name among the 3 classes"):
        pairs(frame([0, 5, 1]), label_names=NAMES)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        ([(None, "y"), (" ", "y"), ("a", "x")], "2 rows without a text, from index 0"),
        ([("a", "x"), ("a", "x"), ("a", "y")], "1 row whose text more often has another label"),
        ({"text": ["a", "b"], "label": ["x", "x"], "answer": ["accept", "reject"]}, "is reject"),
    ],
)
def test_rows_are_left_out_with_a_warning_at_the_callers_line(data, why):
    with pytest.warns(noflip.NoflipWarning, match=why) as caught:
        assert set(pairs(data)) == {("a", "x")}
    assert caught[0].filename == __file__


def test_a_table_larger_than_a_message_arrives_whole(client):
    texts = [f"{i} " + "wäke me " * 250 for i in range(9000)]
    assert sum(len(text.encode()) for text in texts) > 16 << 20
    stored = client.datasets.add("m", pl.DataFrame({"text": texts}))
    assert [row.text for row in client.datasets.rows(stored.id)] == texts


def test_several_sources_are_joined_and_a_fault_names_its_source(client):
    first = client.datasets.add("m", PAIRS[:1])
    assert client.evaluate("m", [first, pd.DataFrame(COLUMNS)[1:]]).rows == 3
    with pytest.raises(noflip.RowsError, match=r"^data\[1\]: index 8"):
        client.evaluate("m", [first.id, frame(["alarm", None, "music"])])
