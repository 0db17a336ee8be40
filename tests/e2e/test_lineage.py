"""What one update hands on to the next, when things do not go in a straight line."""

import json
import shlex
import shutil
from operator import itemgetter

from support.world import ADDED_LABEL, OLD_LABELS, make_rows, read_rows, write_rows


def rows_of(server, dataset, folder):
    file = folder / f"{dataset}.jsonl"
    server.json("datasets", "export", dataset, file)
    return {row["text"]: row["label"] for row in read_rows(file)}


def warns(reply, words):
    return any(words in warning for warning in reply["warnings"])


def test_a_worse_update_passes_no_gate_and_hands_on_no_rows(world, pending, tmp_path):
    wrong = write_rows(
        tmp_path / "wrong.jsonl", [r | {"label": "email"} for r in make_rows(600, 9)]
    )
    update = ["update", "m", "--dev", world.old_dev, "--train"]
    assert pending.json(*update, wrong, "--max-nfr", 0.5, code=3)["proposed_alpha"] == 1
    pending.error("release", "m", code=3)
    pending.json(*update, wrong)
    pending.error("release", "m", "--max-nfr", 0.5, code=3)
    assert pending.json("release", "m")["alpha"] == 1

    clean = pending.json(*update, world.new_train, "--epochs", 1)
    assert clean["train_rows"] == 450
    assert warns(clean, "at alpha 1")


def test_a_stale_update_is_measured_and_paired_against_what_went_live(world, pending, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", make_rows(200, 7, OLD_LABELS))
    stale = pending.json("update", "m", "--train", rows, "--dev", world.old_dev)
    pending.json("release", "m", "--update", "u1", "--alpha", 0)
    corrected = [row | {"label": ADDED_LABEL} for row in read_rows(world.old_train)[:5]]
    pending.json(
        "update", "m", "--train", write_rows(tmp_path / "fix.jsonl", corrected), "--epochs", 1
    )
    pending.json("release", "m", "--alpha", 0.5)

    which = ["m", "--update", "u2", "--alpha", 0]
    assert pending.json("evaluate", *which, "--data", world.test)["baseline"] == "r3"
    forced = pending.json("release", *which, "--allow", "stale", "--dry-run")
    against_live = pending.json(
        "evaluate", *which, "--data", stale["dev_dataset"], "--baseline", "r3"
    )
    counts = itemgetter("old_correct", "negative_flips", "positive_flips")
    assert counts(forced["dev"]) == counts(against_live) != counts(stale["points"][0])

    way_on = pending.error("release", *which, code=3).split("`")[1]
    paired = pending.json(*shlex.split(way_on)[1:])
    assert ADDED_LABEL in rows_of(pending, paired["dev_dataset"], tmp_path).values()
    train = rows_of(pending, paired["train_dataset"], tmp_path)
    assert {train[row["text"]] for row in corrected} == {ADDED_LABEL}


def test_replaced_rows_that_come_back_stay_out_of_dev(world, pending, tmp_path):
    given = ["--train", world.new_train, "--dev", world.new_dev, "--epochs", 1]
    pending.json("update", "m", *given, "--replace")
    pending.json("release", "m", "--alpha", 0)
    update = pending.json("update", "m", "--train", world.old_train, "--epochs", 1)
    assert (update["added_rows"], update["points"][0]["rows"]) == (150, 150)


def test_an_import_takes_the_models_spelling_and_is_not_gated_on_its_train_rows(
    world, pending, tmp_path
):
    pending.json("export", "m", tmp_path / "copy", "--checkpoint", "v2")
    config = json.loads((tmp_path / "copy" / "config.json").read_text())
    config["id2label"] = {i: label.upper() for i, label in config["id2label"].items()}
    config["label2id"] = {label.upper(): i for label, i in config["label2id"].items()}
    (tmp_path / "copy" / "config.json").write_text(json.dumps(config))
    imported = pending.json("import", "m", tmp_path / "copy", "--train", world.old_dev)
    assert imported["labels"] == [*OLD_LABELS, ADDED_LABEL.upper()]
    gated = ["release", "m", "--checkpoint", imported["id"], "--max-nfr", 1]
    assert "no unseen dev rows" in pending.error(*gated, code=3)


def test_a_gate_applies_to_what_is_live_already(released):
    assert "live already" in released.error("release", "m", "--min-accuracy", 1, code=3)


def test_a_retry_may_come_from_another_folder_and_says_if_it_was_undone(world, pending, tmp_path):
    copy = shutil.copy(world.more_train, tmp_path)
    words = ["update", "m", "--request-id", "b1", "--epochs", 1, "--train"]
    assert pending.json(*words, world.more_train)["id"] == pending.json(*words, copy)["id"]
    release = ["release", "m", "--alpha", 0.2, "--request-id", "b2"]
    pending.json(*release)
    pending.json("rollback", "m")
    assert warns(pending.json(*release), "no longer live")


def test_after_a_rollback_nothing_flips_against_what_was_undone(world, released):
    released.json("rollback", "m")
    reply = released.json("feedback", "m", "--file", world.test, "--source", "sample")
    assert reply["negative_flips"] == 0


def test_an_imported_override_starts_with_its_release(released, start, tmp_path):
    def answer():
        return production.json("predict", "m", "play a song")["predictions"][0]

    released.json("pins", "add", "m", "play a song", "--label", ADDED_LABEL, "--override")
    released.json("updates", "export", "m", tmp_path / "update")
    production = start()
    production.json("updates", "import", "m", tmp_path / "update")
    assert not answer()["overridden"]
    production.json("release", "m")
    assert (answer()["label"], answer()["overridden"]) == (ADDED_LABEL, True)
