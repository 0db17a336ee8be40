"""The fallback label, and the scope that decides which texts get it."""

import pytest
from support.server import wait_for
from support.world import OLD_LABELS, read_rows, write_rows


def answers(server, file, *which):
    return server.json("predict", "m", "--file", file, *which)["predictions"]


def share_in_scope(server, file):
    got = answers(server, file)
    return sum(each["label"] != "other" for each in got) / len(got)


def test_a_low_score_gives_the_fallback_and_rows_can_expect_it(world, released, tmp_path):
    before = answers(released, world.test)
    least = sorted(each["score"] for each in before)[150]
    released.json("models", "set", "m", "--min-score", least, "--fallback-label", "other")
    for was, now in zip(before, answers(released, world.test), strict=True):
        assert now["label"] == ("other" if was["score"] < least else was["label"])
        assert (now["score"], now["abstained"]) == (was["score"], was["score"] < least)

    rows = write_rows(
        tmp_path / "other.jsonl", [row | {"label": "Other"} for row in read_rows(world.test)]
    )
    assert released.json("evaluate", "m", "--data", rows)["correct"] == 150
    assert released.json("feedback", "m", "--file", rows)["correct"] == 150
    released.json("models", "set", "m", "--min-score", 0, "--fallback-label", "")
    assert answers(released, world.test) == before


def test_each_release_keeps_the_same_share_of_its_dev_rows_in_scope(world, pending):
    assert "needs a fallback_label" in pending.error("models", "set", "m", "--keep-in-scope", 0.9)
    first = pending.json("models", "set", "m", "--keep-in-scope", 0.9, "--fallback-label", "other")
    assert share_in_scope(pending, world.old_dev) == pytest.approx(0.9, abs=0.011)
    thresholds = {first["scope_threshold"]}
    for command in (["release", "--alpha", 0.2], ["retune", "--alpha", 0.6]):
        pending.json(command[0], "m", *command[1:])
        assert share_in_scope(pending, world.u1["dev_dataset"]) == pytest.approx(0.9, abs=0.011)
        model = wait_for(lambda: "dev" in (now := pending.json("models", "show", "m")) and now)
        evaluated = pending.json("evaluate", "m", "--data", world.u1["dev_dataset"])
        assert model["dev"]["correct"] == evaluated["correct"]
        assert model["dev"]["negative_flips"] == evaluated["negative_flips"]
        thresholds.add(model["scope_threshold"])
    assert len(thresholds) == 3

    served = answers(pending, world.test)
    update = pending.json("update", "m", "--train", world.more_train, "--epochs", 1)
    assert answers(pending, world.test, "--update", update["id"], "--alpha", 1) == served
    evaluated = pending.json("evaluate", "m", "--data", update["dev_dataset"])
    assert update["proposed_point"]["correct"] == evaluated["correct"]


def test_a_fix_moves_a_text_into_scope_or_out_of_it(world, released):
    released.json("models", "set", "m", "--keep-in-scope", 0.8, "--fallback-label", "other")
    pairs = list(zip(read_rows(world.test), answers(released, world.test), strict=True))
    outside = next(row for row, got in pairs if got["label"] == "other")
    inside = next(row for row, got in pairs if got["label"] == row["label"])
    found = released.json("explain", "m", outside["text"], "--label", outside["label"])
    assert found["verdict"] == "VERDICT_OUT_OF_SCOPE" and found["next_command"].startswith(
        "noflip fix"
    )
    released.json("fix", "m", outside["text"], "--label", outside["label"])
    released.json("fix", "m", inside["text"], "--label", "other")
    got = released.json("predict", "m", outside["text"], inside["text"])["predictions"]
    assert [(each["label"], each["abstained"]) for each in got] == [
        (outside["label"], False),
        ("other", True),
    ]
    assert released.json("models", "show", "m")["broken_pins"] == 0


def test_a_retired_labels_texts_get_the_fallback(world, released):
    retired = OLD_LABELS[0]
    released.json("models", "set", "m", "--fallback-label", "other")
    before = answers(released, world.test)
    correct = released.json("evaluate", "m", "--data", world.test)["correct"]
    released.json("update", "m", "--retire", retired)
    released.json("release", "m")
    after = answers(released, world.test)
    assert [got["label"] for got in after] == [
        "other" if was["label"] == retired else was["label"] for was in before
    ]
    evaluated = released.json("evaluate", "m", "--data", world.test)
    assert (evaluated["rows"], evaluated["correct"]) == (600, correct)
