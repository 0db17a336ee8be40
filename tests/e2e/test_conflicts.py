"""A classifier whose label "email" is split: requests about meetings get a label of their own."""

import csv
import random
import shutil

import pytest
from support.server import Server
from support.world import FILLERS, read_rows, write_rows

WORDS = {
    "email": "email send list",
    "meetings": "meeting book time",
    "music": "music play song",
    "billing": "bill pay card",
    "weather": "weather today day",
    "lights": "light lights turn",
}
PINNED = "please book my meeting time"


def rows_of(count, seed, labels, merged=False):
    draw = random.Random(seed)
    labels = labels.split()
    rows = {}
    while len(rows) < count:
        label = labels[len(rows) % len(labels)]
        words = draw.sample(WORDS[label].split(), 3) + draw.sample(FILLERS, 3)
        draw.shuffle(words)
        old_label = "email" if merged and label == "meetings" else label
        rows.setdefault(" ".join(words), {"text": " ".join(words), "label": old_label})
    return list(rows.values())


OLD = rows_of(400, 1, "email meetings music billing weather", merged=True)
NEW = rows_of(40, 2, "email meetings")
STALE = {row["text"] for row in OLD if "meeting" in row["text"]}


@pytest.fixture(scope="module")
def trained(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("merged")
    with Server(folder / "store") as server:
        old = write_rows(folder / "old.jsonl", OLD)
        server.json("train", "m", "--base", world.encoder, "--train", old)
    return folder / "store"


@pytest.fixture
def server(trained, tmp_path):
    with Server(shutil.copytree(trained, tmp_path / "store")) as started:
        yield started


@pytest.fixture
def update(server, tmp_path):
    def update(rows, *flags):
        file = write_rows(tmp_path / "new.jsonl", rows)
        return server.json("update", "m", "--train", file, *flags)

    return update


@pytest.fixture
def accuracy(server, tmp_path):
    def accuracy(labels, *which):
        file = write_rows(tmp_path / "test.jsonl", rows_of(100, 3, labels))
        return server.json("evaluate", "m", "--data", file, *which)["accuracy"]

    return accuracy


def test_a_split_is_found_with_no_flags_where_mixing_fails(server, update, accuracy, tmp_path):
    assert "conflicts" not in update(NEW, "--conflicts", "mix")
    assert accuracy("meetings", "--alpha", 0) < 0.5
    made = update(NEW)
    conflicts = made["conflicts"]
    assert conflicts["strategy"] == "CONFLICT_STRATEGY_RELABEL"
    assert (conflicts["affected_labels"], conflicts["changes"][0]["label"]) == (
        ["email"],
        "meetings",
    )
    assert min(map(accuracy, ["meetings", "email", "music billing weather"])) > 0.95
    parts = [conflicts[part] for part in ("changed", "unchanged", "trivially_unchanged")]
    for i, point in enumerate(made["points"]):
        for count in ("rows", "correct", "negative_flips"):
            assert sum(part[i][count] for part in parts) == point[count]
    assert conflicts["changed"][-1]["correct"] == 0 < conflicts["suggested_dev_rows"]
    shown = server.run("updates", "show", "m", made["id"]).stdout
    assert 'the change from "email" to "meetings"' in shown and "trivially unchanged" in shown

    server.json("datasets", "export", conflicts["stale_dataset"], tmp_path / "stale.csv")
    stale = list(csv.DictReader((tmp_path / "stale.csv").read_text().splitlines()))
    assert len({row["text"] for row in stale} ^ STALE) <= 2
    assert {(row["label"], row["stale_label"]) for row in stale} == {("meetings", "email")}
    confidences = [float(row["confidence"]) for row in stale]
    assert confidences == sorted(confidences)


@pytest.mark.parametrize(
    "strategy", ["upsample", "two-stage", "multitask", "select-remove", "select-intent"]
)
def test_each_strategy_learns_more_of_the_change_than_old_knew(update, accuracy, strategy):
    conflicts = update(NEW, "--conflicts", strategy, "--affected", "EMAIL")["conflicts"]
    assert conflicts["strategy"].endswith(strategy.upper().replace("-", "_"))
    assert accuracy("meetings", "--alpha", 0) > (0.1 if strategy == "upsample" else 0.9)
    assert accuracy("email music", "--alpha", 0) > 0.9


def test_changed_rows_alone_are_enough(update, accuracy):
    assert update(rows_of(20, 2, "meetings"))["conflicts"]["affected_labels"] == ["email"]
    assert min(map(accuracy, ["meetings", "email"])) > 0.9


def test_a_change_that_takes_all_of_a_labels_old_rows_is_found(server, world, tmp_path):
    file = write_rows(tmp_path / "old.jsonl", rows_of(400, 1, "meetings music", merged=True))
    server.json("train", "most", "--base", world.encoder, "--train", file, "--epochs", 3)
    for seed in range(2, 12):
        file = write_rows(tmp_path / "new.jsonl", rows_of(40, seed, "email meetings"))
        made = server.json("update", "most", "--train", file, "--epochs", 1)
        [change] = made["conflicts"]["changes"]
        assert (change["old_labels"], change["label"]) == (["email"], "meetings")


def test_three_marked_rows_are_taken_at_their_word(update):
    few = NEW[:6]
    assert "conflicts" not in update(few, "--epochs", 1)
    marked = [row | {"changed": "yes" if row["label"] == "meetings" else "no"} for row in few]
    assert update(marked, "--epochs", 1)["conflicts"]["changes"][0]["new_rows"] == 3


def test_added_rows_added_classes_and_wrong_labels_are_no_change(update):
    noisy = rows_of(200, 4, "email music billing weather")
    for row in noisy[1:40:4]:
        row["label"] = "billing"
    for rows in (rows_of(60, 4, "lights"), rows_of(90, 4, "lights email music")):
        assert "conflicts" not in update(rows, "--epochs", 1)
    assert "conflicts" not in update(noisy, "--epochs", 1)
    insisted = update(rows_of(20, 4, "music"), "--conflicts", "two-stage", "--epochs", 1)
    assert any("no change of meaning" in warning for warning in insisted["warnings"])


def test_on_call_is_told_of_an_alpha_that_undoes_the_change(server, update):
    update(NEW)
    assert not server.json("release", "m", "--confirm", "meetings")["undone_changes"]
    explained = server.json("explain", "m", PINNED, "--label", "email")
    assert explained["cost"]["undone_changes"] == ["meetings"] and "undoes" in explained["summary"]
    assert "noflip fix" in explained["next_command"]
    back = server.json("rollback", "m", "--dry-run")
    assert back["undone_changes"] == ["meetings"]
    assert any("before u1 it undoes the change" in warning for warning in back["warnings"])
    retuned = server.json("retune", "m", "--alpha", 1)
    assert retuned["undone_changes"] == ["meetings"]
    assert any("alpha 1 undoes the change" in warning for warning in retuned["warnings"])


def test_a_guessed_change_is_released_only_once_it_is_confirmed(server, tmp_path):
    file = write_rows(tmp_path / "new.jsonl", NEW)
    made = server.json("update", "m", "--train", file, "--max-nfr", 0.01, "--auto-release", code=3)
    assert not made["released"] and "nobody has confirmed" in made["gate"]["reasons"][-1]
    assert "release with --confirm meetings;" in server.error("release", "m", code=3)
    assert not made["conflicts"]["changes"][0]["confirmed"]

    server.json(
        "datasets",
        "export",
        server.json("history", "m")["releases"][0]["dev_dataset"],
        tmp_path / "dev.jsonl",
    )
    dev = [row for row in read_rows(tmp_path / "dev.jsonl") if row["text"] in STALE]
    answers = server.json("predict", "m", *(row["text"] for row in dev), "--checkpoint", "v2")
    broken = sum(answer["label"] != "email" for answer in answers["predictions"])
    assert made["conflicts"]["by_given_labels"][0]["negative_flips"] == broken > 10
    assert made["points"][0]["negative_flips"] == 0
    assert f"({broken})" in server.run("updates", "show", "m", "u1").stdout

    server.json("pair", "m", "live", "v2", "--auto-release", code=3)
    gate = ["--data", made["dev_dataset"], "--max-nfr", 0]
    assert "nobody has confirmed" in server.error("evaluate", "m", *gate, code=3)
    for guesses in (made["train_dataset"], made["conflicts"]["stale_dataset"]):
        said = server.error("update", "m", "--train", file, "--train", guesses, "--auto-release")
        assert "only as a model's suggestion" in said
    for which in (
        ["--update", "u1"],
        ["--update", "u2"],
        ["--checkpoint", "v2"],
        ["--alpha", 1],
        ["--confirm", "email"],
    ):
        said = server.error("release", "m", *which, "--allow", "stale,pins,barrier", code=3)
        assert "nobody has confirmed" in said
    assert server.json("release", "m", "--update", "u1", "--confirm", "meetings")["id"] == "r2"
    assert server.json("updates", "show", "m", "u1")["conflicts"]["changes"][0]["confirmed"]


def test_a_declared_change_needs_no_second_step(update):
    assert update(NEW, "--affected", "email", "--max-nfr", 0.01, "--auto-release")["released"]


def test_a_pin_keeps_its_force_through_a_change(server, update):
    server.json("pins", "add", "m", PINNED, "--label", "email")
    made = update(NEW)
    assert not made["pins"][0]["stale"]
    assert any("may be meant for the texts of p1" in warning for warning in made["warnings"])
    assert not made["pins"][0]["held"][0]
    release = ["release", "m", "--alpha", 0, "--confirm", "meetings"]
    assert "would break 1 pin" in server.error(*release, code=3)
    assert server.json(*release, "--allow", "pins")["broken_pins"] == ["p1"]
    assert [server.metric("noflip_pins", state=state) for state in ("held", "broken")] == [0, 1]


def test_a_label_that_is_sent_later_beats_a_suggested_one(server, update, tmp_path):
    feedback = rows_of(30, 5, "meetings", merged=True)
    server.json("feedback", "m", "--file", write_rows(tmp_path / "feedback.jsonl", feedback))
    made = update(NEW, "--affected", "email", "--auto-release")
    assert made["conflicts"]["stale_rows"] >= len(STALE) + 25

    again = update(OLD, "--conflicts", "mix", "--epochs", 1)
    stored = {}
    for side in ("train", "dev"):
        server.json("datasets", "export", again[f"{side}_dataset"], tmp_path / f"{side}.jsonl")
        stored |= {row["text"]: row["label"] for row in read_rows(tmp_path / f"{side}.jsonl")}
    assert {stored[text] for text in STALE} == {"email"}


def test_labels_that_a_person_replaced_do_not_come_back_either(update):
    fixes = [{"text": text, "label": "meetings"} for text in sorted(STALE)[::2]]
    assert update(fixes, "--affected", "email", "--auto-release")["relabelled_rows"] == len(fixes)
    stale_again = [row | {"label": "email"} for row in fixes]
    assert update(stale_again, "--epochs", 1)["relabelled_rows"] == 0


def test_a_person_s_check_overrules_the_suggestion(server, update, tmp_path):
    stale = update(NEW, "--affected", "email", "--auto-release")["conflicts"]["stale_dataset"]
    server.json("datasets", "export", stale, tmp_path / "stale.jsonl")
    checked = read_rows(tmp_path / "stale.jsonl")
    checked[0]["label"] = "email"
    again = update(OLD + checked, "--epochs", 1)
    stored = {}
    for side in ("train", "dev"):
        server.json("datasets", "export", again[f"{side}_dataset"], tmp_path / f"{side}.jsonl")
        stored |= {row["text"]: row for row in read_rows(tmp_path / f"{side}.jsonl")}
    assert [stored[row["text"]]["label"] for row in checked] == [row["label"] for row in checked]
    assert not any("confidence" in row for row in stored.values())


def test_corrections_that_were_never_released_are_named_by_the_next_update(update):
    fixed = update([row | {"label": "billing"} for row in OLD[2:15:5]], "--epochs", 1)
    assert (fixed["relabelled_rows"], fixed["added_rows"]) == (3, 0)
    warnings = update(OLD, "--epochs", 1)["warnings"]
    assert any(f"left out: 3 rows of {fixed['id']}" in warning for warning in warnings)


def test_pair_renames_the_change_and_drops_one_that_is_merged_again(server, update):
    made = update(NEW)
    pair = ["pair", "m", "live", made["new_checkpoint"], "--dev", made["dev_dataset"]]
    renamed = server.json(*pair, "--rename", "meetings=diary", "--rename", "email=mail")[
        "conflicts"
    ]
    assert 'the change from "mail" to "diary"' in renamed["summary"]
    assert renamed["affected_labels"] == ["mail"]
    assert renamed["unchanged"][0]["rows"] == made["conflicts"]["unchanged"][0]["rows"]
    assert "conflicts" not in server.json(*pair, "--rename", "meetings=email")


def test_the_change_is_kept_by_pair_and_on_another_server(server, update, start, tmp_path):
    made = update(NEW)
    paired = server.json("pair", "m", "live", made["new_checkpoint"], "--dev", made["dev_dataset"])
    assert paired["conflicts"] == made["conflicts"]
    assert paired["proposed_alpha"] == made["proposed_alpha"]
    server.json("updates", "export", "m", tmp_path / "bundle")
    other = start(empty=True)
    imported = other.json("updates", "import", "m", tmp_path / "bundle")["conflicts"]
    assert imported["changes"] == made["conflicts"]["changes"]
    assert (
        other.json("datasets", "show", imported["stale_dataset"])["rows"] == imported["stale_rows"]
    )


def test_flags_that_cannot_be_followed_are_refused(server, tmp_path):
    update = ["update", "m", "--train", write_rows(tmp_path / "new.jsonl", NEW)]
    assert 'no label "meetings"' in server.error(*update, "--affected", "meetings")
    assert "no effect" in server.error(*update, "--affected", "email", "--conflicts", "mix")
    assert "--conflicts" in server.error(*update, "--conflicts", "guess", code=2)
