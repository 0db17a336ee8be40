"""A parser through the real programs, from its first training to a change of meaning."""

import gzip
import json
import shutil
import subprocess

import pytest
import torch
from safetensors.torch import load_file
from support.needs import BUILD
from support.reference_parser import ReferenceParser
from support.server import Server
from support.toy_parsing import LIGHTS, NEWS, parsed_rows
from support.world import read_rows, write_rows

OLD = parsed_rows(480, 1)
TEXT = "please set alarm when meeting this day help"
TREE = "[IN:ALARM [SL:TIME [IN:MEETING [SL:DAY this day ] ] ] ]"
ALSO = "[IN:ALARM [SL:DAY this day ] ]"


@pytest.fixture(scope="module")
def trained(world, tmp_path_factory):
    """A store in which "p" is a parser, trained from a file in TOP's layout."""
    folder = tmp_path_factory.mktemp("parser")
    lines = "".join(f"{row['text']}\t{row['text']}\t{row['label']}\n" for row in OLD)
    (folder / "train.tsv.gz").write_bytes(gzip.compress(lines.encode()))
    with Server(folder / "store") as server:
        made = server.json(
            "train", "p", "--base", world.encoder, "--train", folder / "train.tsv.gz"
        )
    assert made["task"] == "TASK_PARSE" and made["dev"]["accuracy"] > 0.95
    assert not made["warnings"]
    return folder / "store"


@pytest.fixture
def server(trained, tmp_path):
    with Server(shutil.copytree(trained, tmp_path / "store")) as started:
        yield started


def share_right(server, tmp_path, rows, *which):
    data = write_rows(tmp_path / "scored.jsonl", rows)
    return server.json("evaluate", "p", "--data", data, *which)["accuracy"]


def test_predict_gives_the_tree_as_a_string_and_with_offsets(server):
    text = "é  " + TEXT.replace("this day", "This  day")
    answer = server.json("predict", "p", text)["predictions"][0]
    assert answer["label"] == TREE.replace("this", "This")
    outer = answer["tree"]["slots"][0]
    inner = outer["intents"][0]["slots"][0]
    assert (inner["label"], inner["text"]) == ("SL:DAY", "This day")
    assert text[inner["start"] : inner["end"]] == "This  day" == text[outer["start"] : outer["end"]]
    assert server.metric("noflip_predictions_total", label="IN:ALARM") == 1
    assert server.metric("noflip_predictions_total", label="SL:DAY") is None


def test_scores_and_gradients_are_those_of_pytorch(server, tmp_path):
    folder = tmp_path / "exported"
    server.json("export", "p", folder)
    reference = ReferenceParser(folder)
    rows = parsed_rows(12, 2)
    answers = server.json("predict", "p", *(row["text"] for row in rows))["predictions"]
    for row, answer in zip(rows, answers, strict=True):
        expected = (-reference.loss(row["text"], answer["label"])).exp().item()
        assert answer["score"] == pytest.approx(expected, abs=1e-4)

    rows += [
        {"text": TEXT, "label": ALSO},
        {"text": "play it", "label": "[IN:PLAY [SL:TIME [IN:PLAY ] ] ]"},
    ]
    (sum(reference.loss(row["text"], row["label"]) for row in rows) / len(rows)).backward()
    dropouts = ["hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout"]
    (folder / "config.json").write_text(json.dumps(reference.config | dict.fromkeys(dropouts, 0)))
    lines = "".join(f"{row['label']}\t1\t{row['text']}\n" for row in rows)
    for form in ("tuned", "aten"):
        command = [BUILD / "tests/train_probe", folder, tmp_path / form, form, "gradients"]
        subprocess.run(command, input=lines, text=True, check=True)
        measured = load_file(tmp_path / form / "model.safetensors")
        torch.testing.assert_close(measured, reference.gradients(), rtol=1e-3, atol=1e-4)


def test_two_changes_at_once_are_found_learnt_and_remembered(server, tmp_path):
    new = write_rows(
        tmp_path / "new.jsonl", parsed_rows(120, 3, "lights other news music", after=True)
    )
    update = server.json("update", "p", "--train", new)
    conflicts = update["conflicts"]
    found = {change["label"]: change["old_labels"] for change in conflicts["changes"]}
    assert found == {LIGHTS: ["IN:UNSUPPORTED"], NEWS: ["IN:PLAY"]}
    assert {label["label"] for label in update["added_labels"]} == {LIGHTS, NEWS, "SL:STATE"}
    for kinds in ("lights", "news", "other music", "alarm meeting"):
        assert share_right(server, tmp_path, parsed_rows(60, 4, kinds, after=True)) > 0.9, kinds

    server.json("datasets", "export", conflicts["stale_dataset"], tmp_path / "stale.jsonl")
    right = {row["text"]: row["label"] for row in parsed_rows(480, 1, after=True)}
    stale = read_rows(tmp_path / "stale.jsonl")
    assert sum(row["label"] == right[row["text"]] for row in stale) > 0.9 * 160 > len(stale) - 20

    server.json("release", "p", "--confirm", LIGHTS, "--confirm", NEWS)
    assert set(server.json("retune", "p", "--alpha", 1, "--dry-run")["undone_changes"]) == set(
        found
    )
    old = write_rows(tmp_path / "old.jsonl", OLD)
    checked = ["--train", tmp_path / "stale.jsonl"]
    again = server.json("update", "p", "--train", old, "--train", new, *checked, "--epochs", 2)
    assert "conflicts" not in again and again["relabelled_rows"] == 0
    assert (
        share_right(server, tmp_path, parsed_rows(60, 4, "lights news", after=True), "--alpha", 0)
        > 0.9
    )


@pytest.mark.parametrize(
    "flags",
    [
        ["--conflicts", "multitask", "--method", "ewc"],
        ["--conflicts", "select-remove", "--blend", "fisher", "--soup", 2],
        ["--conflicts", "mix", "--method", "ia3", "--unlabelled"],
    ],
)
def test_other_recipes_blend_from_old_to_new(server, tmp_path, flags):
    if flags[-1] == "--unlabelled":
        flags = [*flags, write_rows(tmp_path / "texts.jsonl", parsed_rows(30, 5))]
    new = write_rows(tmp_path / "new.jsonl", parsed_rows(60, 3, "lights other", after=True))
    update = server.json("update", "p", "--train", new, "--epochs", 2, *flags)
    asked = ["predict", "p", TEXT, "turn lights off"]
    old = server.json(*asked)["predictions"]
    assert server.json(*asked, "--update", "u1", "--alpha", 1)["predictions"] == old
    fresh = server.json(*asked, "--checkpoint", update["new_checkpoint"])["predictions"]
    assert server.json(*asked, "--update", "u1", "--alpha", 0)["predictions"] == fresh != old


def test_marked_rows_can_take_a_slot_away(server, tmp_path):
    rows = [row | {"label": "[IN:PLAY ]", "changed": True} for row in parsed_rows(20, 6, "news")]
    flags = ["--train", write_rows(tmp_path / "new.jsonl", rows), "--affected", "SL:DAY"]
    change = server.json("update", "p", *flags, "--epochs", 1)["conflicts"]["changes"][0]
    assert (change["label"], change["new_rows"]) == ("IN:PLAY", 20)


def test_pins_feedback_and_explain_take_trees_in_any_spelling(server):
    full = "[in:alarm please set alarm when meeting [SL:DAY THIS day] help]"
    assert server.json("explain", "p", TEXT, "--label", full)["verdict"] == "VERDICT_NEVER_RIGHT"
    assert server.json("feedback", "p", TEXT, "--label", TREE.lower())["correct"] == 1
    assert (
        server.json("pins", "add", "p", TEXT, "--label", full, "--override")["pins"][0]["label"]
        == ALSO
    )
    answer = server.json("predict", "p", TEXT)["predictions"][0]
    assert answer["label"] == ALSO and answer["tree"]["slots"][0]["start"] == TEXT.index("this")


def test_a_pin_with_a_retired_slot_is_stale_until_a_rollback(server):
    server.json("pins", "add", "p", TEXT, "--label", TREE)
    assert server.json("update", "p", "--retire", "SL:DAY", "--auto-release")["released"]
    assert server.json("pins", "show", "p", "p1")["stale"]
    server.json("rollback", "p")
    pin = server.json("pins", "show", "p", "p1")
    assert (pin["label"], pin["stale"]) == (TREE, False)


def test_a_renamed_parser_is_exported_and_imported(server, tmp_path):
    renames = ["--rename", "SL:DAY=SL:TIME", "--retire", "IN:UNSUPPORTED"]
    update = server.json("update", "p", *renames, "--auto-release")
    assert update["points"][0]["accuracy"] > 0.95
    server.json("export", "p", tmp_path / "renamed")
    server.json("import", "copy", tmp_path / "renamed")
    answers = [server.json("predict", model, TEXT)["predictions"] for model in ("p", "copy")]
    assert answers[0] == answers[1] and answers[0][0]["label"] == TREE.replace("DAY", "TIME")


def test_bad_trees_and_the_wrong_task_are_refused_by_name(server, world, tmp_path):
    bad = write_rows(tmp_path / "bad.jsonl", [OLD[0], {"text": "a", "label": "[IN:A [SL:B c ] ]"}])
    assert 'line 2: the words "c" of "SL:B" are not in the text' in server.error(
        "update", "p", "--train", bad
    )
    assert "answers are trees" in server.error("update", "p", "--train", world.new_train)
    assert "answers are trees" in server.error("pins", "add", "p", "a", "--label", "IN:PLAY")
    assert 'no label "SL:WHO"' in server.error(
        "pins", "add", "p", "a", "--label", "[IN:PLAY [SL:WHO a ] ]"
    )
    good = write_rows(tmp_path / "good.jsonl", OLD[:9])
    assert "is for classifiers" in server.error(
        "update", "p", "--train", good, "--method", "varied"
    )
    assert "an intent keeps IN:" in server.error("update", "p", "--rename", "IN:PLAY=SL:PLAY")
    mixed = ["--train", world.old_train, "--train", good]
    assert "gives a text one label" in server.error("train", "q", "--base", world.encoder, *mixed)
