"""Multi-label models, taggers and pairs of texts, through the real programs and both clients."""

import json
import shutil

import pytest
import transformers
from console.browser import browser, firefox  # noqa: F401
from programs import api, python_package
from support.http_calls import call
from support.server import Server, refused
from support.toy_tasks import (
    ADDED_SLOT,
    SLOTS,
    TOPICS,
    listed_rows,
    paired_rows,
    tagged_rows,
    with_mistakes,
)
from support.world import read_rows, write_rows

# By the model's name, which is also the key of its answers in a row.
OLD = {"labels": listed_rows(150, 1), "entities": tagged_rows(150, 1)}
NEW = {"labels": listed_rows(300, 2, TOPICS), "entities": tagged_rows(300, 2, SLOTS | ADDED_SLOT)}
# The test rows' mistakes make some right answers count as wrong, so that updates have flips.
TEST = {
    "labels": with_mistakes(listed_rows(200, 3, TOPICS), "labels", 4),
    "entities": with_mistakes(tagged_rows(200, 3, SLOTS | ADDED_SLOT), "entities", 4),
}
both_tasks = pytest.mark.parametrize("name", OLD)


@pytest.fixture(scope="module")
def trained(world, tmp_path_factory):
    """A store with a model of each task, each of which has an update waiting."""
    folder = tmp_path_factory.mktemp("tasks")
    old = {name: with_mistakes(rows, name, 5) for name, rows in OLD.items()}
    rows = {name: (old[name], NEW[name]) for name in OLD}
    rows["pairs"] = (paired_rows(300, 1), paired_rows(100, 2))
    with Server(folder / "store") as server:
        for name, (first, more) in rows.items():
            train = write_rows(folder / "train.jsonl", first)
            server.json("train", name, "--base", world.encoder, "--train", train)
            server.json("update", name, "--train", write_rows(train, more))
    return folder / "store"


@pytest.fixture
def server(trained, tmp_path):
    with Server(shutil.copytree(trained, tmp_path / "store")) as started:
        yield started


def parts_of(items):
    return {tuple(item) if isinstance(item, list) else item for item in items}


def answers(server, name, file, *which):
    found = server.json("predict", name, "--file", file, *which)["predictions"]
    return [
        {each["label"] for each in one["labels"]}
        | {(each["start"], each["end"], each["label"]) for each in one["entities"]}
        for one in found
    ]


@both_tasks
def test_flips_are_counted_by_rows_and_by_label(server, tmp_path, name):
    trained_on = {row["text"] for row in OLD[name] + NEW[name]}
    rows = [row for row in TEST[name] if row["text"] not in trained_on]
    file = write_rows(tmp_path / "test.jsonl", rows)
    which = ["--update", "u1", "--alpha", 0.1]
    broken_rows, broken = 0, []
    old_answers, new_answers = answers(server, name, file), answers(server, name, file, *which)
    for row, old, new in zip(rows, old_answers, new_answers, strict=True):
        truth = parts_of(row[name])
        lost = (old & truth) - new | (new - truth - old if name == "labels" else set())
        broken += [part if name == "labels" else part[2] for part in lost]
        broken_rows += bool(lost) or old == truth != new
    found = server.json("evaluate", name, "--data", file, *which)
    assert found["negative_flips"] == broken_rows > 0
    assert found["parts"]["negative_flips"] == len(broken)
    assert all(each["negative_flips"] == broken.count(each["label"]) for each in found["labels"])
    assert found["parts"]["f1"] > found["parts"]["old_f1"]
    limit = ["--max-nfr", (broken_rows - 0.5) / len(rows)]
    assert not server.json("evaluate", name, "--data", file, *which, *limit, code=3)["gate"][
        "passed"
    ]


@both_tasks
def test_the_dial_ends_at_old_and_its_guard_keeps_answers(server, tmp_path, name):
    file = write_rows(tmp_path / "test.jsonl", TEST[name])
    update = server.json("updates", "show", name, "u1")
    assert update["blend"] == "BLEND_KIND_GUARDED" and update["improves"]
    [added] = update["added_labels"]
    assert added["correct"][0] > 0.8 * added["rows"] and added["correct"][-1] == 0
    old = answers(server, name, file)
    server.json("release", name, "--alpha", 0.7)
    served = server.json("predict", name, "--file", file)["predictions"]
    kept = [row for row, one in zip(TEST[name], served, strict=True) if one["guarded"]]
    alone = server.json("predict", name, kept[0]["text"])["predictions"]
    assert alone == [served[TEST[name].index(kept[0])]]
    dev = ["--data", update["dev_dataset"], "--alpha", 0.7]
    assert server.json("evaluate", name, *dev)["parts"] == update["points"][14]["parts"]
    server.json("retune", name, "--alpha", 1)
    assert answers(server, name, file) == old
    assert server.metric("noflip_predictions_total", model=name) == 3 * len(old) + 1
    assert server.metric("noflip_predicted_parts_total", model=name, label=added["label"]) >= 0
    assert server.metric("noflip_predicted_parts_total", model=name) >= 2 * sum(map(len, old))


@pytest.mark.parametrize(
    ("name", "label", "answer"),
    [
        ("labels", '["news", "alarm"]', '{"labels":["alarm","news"]}'),
        ("labels", "[]", '{"labels":[]}'),
        ("entities", '[["song", "THING"]]', '{"entities":[[17,21,"THING"]]}'),
    ],
)
def test_a_complaint_is_explained_fixed_and_pinned(server, tmp_path, name, label, answer):
    text = "please get me my song today"
    server.json("release", name, "--alpha", 0.2)
    explained = server.json("explain", name, text, "--label", label)
    assert (explained["verdict"], explained["label"]) == ("VERDICT_NEVER_RIGHT", answer)
    assert explained["next_command"].startswith("noflip fix")
    assert server.json("feedback", name, text, "--label", label)["correct"] == 0

    server.json("fix", name, text, "--label", label)
    fixed, shouted, other = server.json("predict", name, text, text.upper(), "wake tomorrow")[
        "predictions"
    ]
    assert fixed["label"] == shouted["label"] == answer and fixed["fixed"] and not other["fixed"]
    assert server.json("pins", "show", name, "p1")["held"]
    server.json("rollback", name)
    assert not server.json("pins", "show", name, "p1")["held"]
    server.json("pins", "add", name, text, "--label", label, "--override")
    [forced] = server.json("predict", name, text)["predictions"]
    assert forced["overridden"] and len(forced[name]) == len(json.loads(answer)[name])


@pytest.mark.parametrize(
    ("name", "renamed", "retired"), [("labels", "alarm", "news"), ("entities", "DAY", "THING")]
)
def test_renaming_and_retiring_change_no_other_answer(server, tmp_path, name, renamed, retired):
    file = write_rows(tmp_path / "test.jsonl", TEST[name])
    server.json("release", name, "--alpha", 0.4)
    before = answers(server, name, file)
    server.json("update", name, "--rename", f"{renamed}=other", "--retire", retired)
    server.json("release", name)

    def now(part):
        label = part if name == "labels" else part[2]
        label = {renamed: "other", retired: None}.get(label, label)
        return label if name == "labels" or not label else (*part[:2], label)

    assert answers(server, name, file) == [set(map(now, old)) - {None} for old in before]
    assert "other" in server.json("models", "show", name)["labels"]


@pytest.mark.parametrize("name", [*OLD, "pairs"])
def test_an_export_answers_the_same_in_transformers_and_here(server, tmp_path, name):
    rows = TEST.get(name, paired_rows(40, 3))[:40]
    file = write_rows(tmp_path / "test.jsonl", rows)
    server.json(
        "export", name, tmp_path / "out", "--update", "u1", "--alpha", 0.5, "--without-guard"
    )
    server.json("import", "back", tmp_path / "out")
    ours = server.json("predict", "back", "--file", file)["predictions"]
    if name == "entities":
        pipe = transformers.pipeline("ner", str(tmp_path / "out"), aggregation_strategy="first")
        found = [pipe(row["text"]) for row in rows]
        theirs = [{(e["start"], e["end"], e["entity_group"]) for e in each} for each in found]
    else:
        pipe = transformers.pipeline("text-classification", str(tmp_path / "out"), top_k=None)
        found = pipe([{key: row[key] for key in row if key.startswith("text")} for row in rows])
        theirs = [{one["label"] for one in each if one["score"] > 0.5} for each in found]
    assert theirs == (
        [{one["label"]} for one in ours] if name == "pairs" else answers(server, "back", file)
    )

    server.json("updates", "export", name, tmp_path / "update")
    server.json("updates", "import", "moved", tmp_path / "update")
    asked = ["--file", file, "--update", "u1", "--alpha", 0.5]
    here, there = (
        server.json("predict", model, *asked)["predictions"] for model in (name, "moved")
    )
    assert here == there


def test_pairs_stay_two_texts_everywhere(server, tmp_path):
    rows = paired_rows(50, 3)
    file = write_rows(tmp_path / "test.jsonl", rows)
    server.json("models", "set", "pairs", "--keep-texts", 100)
    found = server.json("predict", "pairs", "--file", file)["predictions"]
    assert [one["label"] for one in found] == [row["label"] for row in rows]
    assert "--text-pair" in server.error("predict", "pairs", "one text")
    assert "single texts" in server.error("predict", "labels", "a", "--text-pair", "b")
    assert "reads pairs" in server.error(
        "update",
        "pairs",
        "--train",
        write_rows(tmp_path / "one.jsonl", [{"text": "a", "label": "first"}]),
    )
    request = api().PredictRequest(model="pairs", texts=["a", "b"], text_pairs=["c"])
    assert "one for each" in refused(
        "INVALID_ARGUMENT", server.stub("InferenceService").Predict, request
    )

    pair = ["my money", "--text-pair", "please help", "--label", "second"]
    assert "--text-pair 'please help'" in server.json("explain", "pairs", *pair)["next_command"]
    server.json("fix", "pairs", *pair)
    assert server.json("predict", "pairs", *pair[:3])["predictions"][0]["label"] == "second"
    pin = server.json("pins", "show", "pairs", "p1")
    assert (pin["text"], pin["text_pair"], pin["held"]) == ("my money", "please help", True)

    server.json("feedback", "pairs", *pair)
    assert server.json("models", "forget", "pairs", "please help")["feedback_rows"] == 1
    dataset = server.json("datasets", "add", "pairs", file)["id"]
    server.json("datasets", "export", dataset, tmp_path / "back.jsonl")
    assert read_rows(tmp_path / "back.jsonl") == rows

    inputs = [
        {"name": key, "datatype": "BYTES", "shape": [50], "data": [row[key] for row in rows]}
        for key in ("text_pair", "text")
    ]
    labels = call(server, "POST", "/v2/models/pairs/infer", {"inputs": inputs})["outputs"][0]
    assert labels["data"] == [row["label"] for row in rows]


def test_what_a_task_cannot_do_is_refused(server, world, tmp_path):
    more = ["--train", write_rows(tmp_path / "more.jsonl", tagged_rows(20, 9))]
    assert "not handled for a tagger" in server.error(
        "update", "entities", *more, "--affected", "DAY"
    )
    assert "is for classifiers" in server.error("update", "entities", *more, "--method", "distill")
    assert "multi-label model's answers are lists" in server.error("update", "labels", *more)
    assert "give one label" in server.error("models", "set", "labels", "--fallback-label", "none")
    stray = [row for row in OLD["labels"] if len(row["labels"]) == 1]
    file = write_rows(
        tmp_path / "stray.jsonl", [*stray, {"text": "oops", "labels": ["alarm", "news"]}]
    )
    assert '"oops" has the answer [alarm, news]' in server.error(
        "train", "n", "--base", world.encoder, "--train", file
    )


def test_the_python_client(server):
    python_package()
    import noflip
    import pandas

    with noflip.Client(server.address) as client:
        for name, rows in TEST.items():
            assert client.evaluate(name, pandas.DataFrame(rows)).parts.expected > 100
        text = "please get me my song today"
        client.fix("entities", text, [("song", "THING")])
        assert [each.text for each in client.predict("entities", text)[0].entities] == ["song"]
        assert client.explain("entities", text, []).label == '{"entities":[]}'
        client.fix("labels", text, ["news", "alarm"])
        assert [each.label for each in client.predict("labels", text)[0].labels] == [
            "alarm",
            "news",
        ]
        pairs = paired_rows(20, 3)
        assert client.predict("pairs", pairs).labels == [row["label"] for row in pairs]
        client.release("pairs", "u1", alpha=0.4)
        assert client.feedback("pairs", pairs).correct == 20


@both_tasks
def test_the_console_and_the_report_count_as_the_server_does(server, tmp_path, name, browser):  # noqa: F811
    update = server.json("updates", "show", name, "u1")
    point = next(each for each in update["points"] if each["alpha"] == update["proposed_alpha"])
    server.json("report", name, "--out", tmp_path / "report.html")
    for address in [
        f"http://{server.http_address}/#/models/{name}/dial",
        (tmp_path / "report.html").as_uri(),
    ]:
        browser.open(address)
        browser.expect("#dial-rows-broken", f"{point['negative_flips']} broken")
        browser.expect("#dial-rows-fixed", f"{point['positive_flips']} fixed")
        browser.click("#dial-rows-fixed")
        assert not any("{" in text for text in browser.texts("#dial .label"))
        assert browser.layout_faults() == []
