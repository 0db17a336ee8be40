"""`review`, and the flip rate that its labelled sheet gives."""

import csv

import pytest
from support.world import read_rows, write_rows

WHICH = ["--update", "u1", "--alpha", 0]


def predictions(server, file, *which):
    return server.json("predict", "m", "--file", file, *which)["predictions"]


def read_sheet(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def fill(path, world, rows=None):
    truths = {row["text"]: row["label"] for row in read_rows(world.test)}
    rows = rows or read_sheet(path)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": truths[row["text"]]} for row in rows)
    return path


@pytest.fixture
def server(world, pending):
    """It has kept the test rows' texts, and u1 waits."""
    pending.json("models", "set", "m", "--keep-texts", 1000)
    predictions(pending, world.test)
    assert pending.json("models", "show", "m")["kept_texts"] == 600
    return pending


def test_the_live_sheet_has_the_least_sure_texts_without_copies(world, server, tmp_path):
    scores = [each["score"] for each in predictions(server, world.test, "--release", "r1")]
    texts = [
        row["text"]
        for _, row in sorted(zip(scores, read_rows(world.test), strict=True), key=lambda p: p[0])
    ]
    server.json("predict", "m", texts[0].upper())
    server.json("feedback", "m", texts[1], "--label", "email")
    out = tmp_path / "sheet.csv"
    server.json("review", "m", "--out", out, "--limit", 20)
    sheet = read_sheet(out)
    assert len(sheet) == 20 and {row["label"] for row in sheet} == {""}
    assert (sheet[0]["text"].lower(), sheet[0]["requests"]) == (texts[0], "3")
    assert texts[1] not in {row["text"] for row in sheet}
    assert {row["text"] for row in sheet[1:]} <= set(texts[2:30])
    assert "exists" in server.error("review", "m", "--out", out)

    fill(out, world, sheet[1:])
    assert "no random sample" in server.error("feedback", "m", "--file", out, "--source", "sample")
    assert server.json("feedback", "m", "--file", out)["rows"] == 19
    assert server.json("update", "m", "--train", out, "--epochs", 1)["added_rows"] > 10


def test_a_sheet_of_every_changed_text_gives_the_true_rate(world, server, tmp_path):
    repeated = server.json("evaluate", "m", "--data", world.test, *WHICH)
    server.json("predict", "m", *[repeated["negative_flip_rows"][0]["text"]] * 10)
    out = tmp_path / "sheet.csv"
    drawn = server.json("review", "m", "--out", out, *WHICH, "--limit", 1000)
    assert drawn["requests"] == 610 and all(row["live"] != row["update"] for row in read_sheet(out))
    estimate = server.json("evaluate", "m", "--data", fill(out, world), *WHICH)["estimate"]
    assert repeated["rows"] == 600
    assert estimate["negative_flip_rate"] == (repeated["negative_flips"] + 10) / 610
    assert estimate["gain"] == (repeated["correct"] - repeated["old_correct"] - 10) / 610


def test_evaluate_and_release_gate_on_the_upper_bound_from_a_sample(world, server, tmp_path):
    truth = server.json("evaluate", "m", "--data", world.test, *WHICH)["negative_flip_rate"]
    out = tmp_path / "sheet.csv"
    drawn = server.json("review", "m", "--out", out, *WHICH, "--limit", 60)
    assert len(drawn["items"]) == 60 < drawn["changed_requests"]
    result = server.json("evaluate", "m", "--data", fill(out, world), *WHICH, "--max-nfr", 0.9)
    interval, bound = result["negative_flip_rate_interval"], result["gate"]["nfr_upper_bound"]
    assert interval["low"] <= truth <= interval["high"] and result["negative_flip_rate"] < bound

    low, high = bound - 0.001, bound + 0.001
    server.json("evaluate", "m", "--data", out, *WHICH, "--max-nfr", low, code=3)
    assert "upper bound" in server.error(
        "release", "m", *WHICH, "--review", out, "--max-nfr", low, code=3
    )
    assert "drawn for u1 at alpha 0," in server.error(
        "release", "m", "--alpha", 0.5, "--review", out
    )
    assert "keep its column of ids" in server.error("release", "m", *WHICH, "--review", world.test)
    # A fix of the sheet's own flips says nothing of the flips that they stand for.
    flipped = result["negative_flip_rows"][0]
    server.json("fix", "m", flipped["text"], "--label", flipped["label"])
    made = server.json("release", "m", *WHICH, "--review", out, "--max-nfr", high)
    assert made["estimate"] == result["estimate"]


def test_an_update_says_when_its_dev_rows_cannot_show_the_budget(world, server, tmp_path):
    server.json("models", "set", "m", "--max-nfr", 0.5)
    assert not server.json("pair", "m", "v1", "v2")["needs_review"]
    server.json("models", "set", "m", "--max-nfr", 0.01)
    done = server.run("pair", "m", "v1", "v2")
    update = server.json("updates", "show", "m", "u3")
    assert "250 dev rows cannot show a flip rate below 1.19%" in update["proposal"]
    assert "review m --update u3" in done.stdout
    sheet = server.json("review", "m", "--update", "u3", "--out", tmp_path / "sheet.csv")
    assert update["traffic"] == {"texts": 600, "changed": sheet["changed_requests"]}
    assert sheet["changed_requests"] > 0


def test_a_sheet_runs_no_formula_and_needs_kept_texts(pending, tmp_path):
    out = tmp_path / "sheet.csv"
    assert "--keep-texts" in pending.error("review", "m", "--out", out)
    pending.json("models", "set", "m", "--keep-texts", 10)
    pending.json("predict", "m", '=HYPERLINK("x")')
    pending.json("review", "m", "--out", out)
    rows = read_sheet(out)
    assert rows[0]["text"] == """'=HYPERLINK("x")"""
    pending.json("review", "m", "--out", tmp_path / "sheet.jsonl")
    filled = [row | {"label": "email"} for row in read_rows(tmp_path / "sheet.jsonl")]
    assert (
        pending.json("feedback", "m", "--file", write_rows(tmp_path / "filled.jsonl", filled))[
            "rows"
        ]
        == 1
    )


def test_feedback_and_kept_texts_become_datasets(server):
    server.json("feedback", "m", "wake me", "--label", "alarm")
    made = [server.json("datasets", "add", "m", "--from", what) for what in ("traffic", "feedback")]
    assert [(each["rows"], each["labelled_rows"]) for each in made] == [(600, 0), (1, 1)]


def test_a_sheet_carries_a_canary_to_its_promotion_but_not_to_other_weights(
    world, server, tmp_path
):
    out = tmp_path / "sheet.csv"
    server.json("review", "m", "--out", out, *WHICH)
    canary = server.json("release", "m", *WHICH, "--review", fill(out, world), "--share", 0.1)
    assert server.json("release", "m", "--share", 1)["estimate"] == canary["estimate"]
    assert server.json("evaluate", "m", "--data", out)["estimate"] == canary["estimate"]
    server.json("retune", "m", "--alpha", 0.5)
    for command in (["evaluate", "m", "--data", out], ["release", "m", "--review", out]):
        assert "review the update again" in server.error(*command, *WHICH)
