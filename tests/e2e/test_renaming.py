"""--rename and --retire."""

from support.world import OLD_LABELS, make_rows, plain_blends, read_rows, write_rows

RENAMES = {"alarm": "daily", "weather": "daily", "music": "email"}
FLAGS = [word for pair in RENAMES.items() for word in ("--rename", "=".join(pair))]


def answers(server, world, *which):
    return server.json("predict", "m", "--file", world.test, *which)["predictions"]


def test_alpha_one_answers_as_old_renamed_with_retired_labels_masked(pending, world, tmp_path):
    ranked = [answer["top"] for answer in answers(pending, world, "--top-k", 2)]
    best = [top[top[0]["label"] == "billing"]["label"] for top in ranked]
    flags = [*FLAGS, "--retire", "billing"]
    update = pending.json("update", "m", "--train", world.new_train, *flags, "--soup", 1)
    after = answers(pending, world, "--update", update["id"], "--alpha", 1)
    assert [answer["label"] for answer in after] == [RENAMES.get(label, label) for label in best]
    assert [label["label"] for label in update["added_labels"]] == ["orders"]
    pending.json("datasets", "export", update["train_dataset"], tmp_path / "rows.jsonl")
    assert {row["label"] for row in read_rows(tmp_path / "rows.jsonl")} == {
        "daily",
        "email",
        "orders",
    }
    for baseline in ([], ["--baseline", "r1"]):
        measured = pending.json("evaluate", "m", "--data", world.test, "--alpha", 1, *baseline)
        assert measured["negative_flips"] == 0 and measured["correct"] > 200
    pending.json("release", "m")
    assert set(pending.json("status", "m")["models"][0]["labels"]) == {"daily", "email", "orders"}


def test_a_rename_alone_trains_nothing_and_pins_follow_it_both_ways(pending):
    pending.json("pins", "add", "m", "pay my bill", "--label", "alarm", "--override")
    pending.json("pins", "add", "m", "refund my money", "--label", "billing")
    update = pending.json(
        "update", "m", *FLAGS, "--retire", "billing", "--max-nfr", 0, "--auto-release"
    )
    assert update["old_checkpoint"] == update["new_checkpoint"] and update["released"]
    assert pending.json("predict", "m", "pay my bill")["predictions"][0]["label"] == "daily"
    assert pending.json("pins", "show", "m", "p2")["stale"]
    assert "stale" in pending.error("release", "m", "--update", "u1", code=3)
    pending.json("rollback", "m")
    assert pending.json("predict", "m", "pay my bill")["predictions"][0]["label"] == "alarm"


def test_later_updates_keep_the_new_names(pending, world, tmp_path):
    pending.json("update", "m", *FLAGS, "--auto-release")
    more = ["update", "m", "--epochs", 1, "--train"]
    more.append(write_rows(tmp_path / "more.jsonl", make_rows(30, 7, OLD_LABELS)))
    assert not pending.json(*more, *FLAGS)["added_labels"]
    afresh = ["--method", "retrain", "--base", world.encoder]
    assert not pending.json(*more, *FLAGS, *afresh)["added_labels"]
    assert "labels that were renamed or retired" in pending.error(*more)
    assert pending.json(*more, "--conflicts", "mix")["added_labels"]
    assert pending.json("feedback", "m", "wake alarm seven", "--label", "alarm")["correct"] == 1


@plain_blends
def test_pair_renames_both_sides(pending, world):
    update = pending.json("pair", "m", "live", world.u1["new_checkpoint"], *FLAGS)
    for alpha in (0, 0.4, 1):
        before = answers(pending, world, "--update", "u1", "--alpha", alpha)
        after = answers(pending, world, "--update", update["id"], "--alpha", alpha)
        assert [a["label"] for a in after] == [RENAMES.get(a["label"], a["label"]) for a in before]


def test_pair_takes_up_a_rename_that_was_released_meanwhile(pending, world):
    pending.json("update", "m", "--rename", "music=audio", "--auto-release")
    update = pending.json("pair", "m", "live", world.u1["new_checkpoint"])
    assert [label["label"] for label in update["added_labels"]] == ["orders"]
    assert update["points"][0]["correct"] == world.u1["points"][0]["correct"]


def test_a_pin_keeps_its_meaning_when_its_name_is_used_again(pending):
    pending.json("pins", "add", "m", "play music song", "--label", "music")
    for rename in ("music=audio", "weather=music", "email=Email"):
        pending.json("update", "m", "--rename", rename, "--auto-release")
    assert pending.json("pins", "show", "m", "p1")["label"] == "audio"
    assert pending.json("update", "m", "--rename", "email=Email", "--retire", "alarm")["improves"]


def test_a_pin_with_a_retired_label_is_stale_until_a_rollback(pending):
    pending.json("update", "m", "--retire", "weather")
    pending.json("pins", "add", "m", "pay my bill", "--label", "weather", "--override")
    pending.json("release", "m")
    assert pending.json("predict", "m", "pay my bill")["predictions"][0]["label"] == "billing"
    pending.json("rollback", "m")
    assert not pending.json("pins", "show", "m", "p1")["stale"]


def test_at_alpha_one_the_names_are_inherited_and_the_rows_are_not(pending, world):
    pending.json("update", "m", "--train", world.new_train, "--epochs", 1, *FLAGS)
    pending.json("release", "m", "--alpha", 1)
    update = pending.json("update", "m", "--train", world.old_train, "--epochs", 1, *FLAGS)
    assert (update["train_rows"], update["added_rows"], update["added_labels"]) == (150, 0, [])
    assert any("left out" in warning for warning in update["warnings"])


def test_renames_that_cannot_hold_are_refused(pending):
    def refusal(*flags, code=1):
        return pending.error("update", "m", *flags, code=code)

    assert 'the nearest is "alarm"' in refusal("--rename", "alram=daily")
    assert "in two ways" in refusal("--rename", "alarm=daily", "--retire", "alarm")
    assert "its final name" in refusal("--rename", "alarm=email", "--rename", "email=mail")
    assert "at least two labels" in refusal(*(f"--retire={label}" for label in OLD_LABELS[1:]))
    assert "OLD=NEW" in refusal("--rename", "alarm", code=2)
    assert "--train is required" in refusal(code=2)


def test_test_rows_with_a_retired_label_are_left_out(pending, world, tmp_path):
    rows = make_rows(50, 8, OLD_LABELS)
    retired = [row for row in rows if row["label"] == "billing"]
    file = write_rows(tmp_path / "test.jsonl", rows)
    pending.json("update", "m", "--retire", "billing", "--auto-release")
    measured = pending.json("evaluate", "m", "--data", file)
    assert measured["rows"] == len(rows) - len(retired) < len(rows)
    assert f"left out for a retired label: {len(retired)} rows" in measured["warnings"]
    assert pending.json("sweep", "m", "--data", file)["points"][0]["rows"] == measured["rows"]
    only = write_rows(tmp_path / "retired.jsonl", retired)
    assert "every row has a label that was retired" in pending.error(
        "evaluate", "m", "--data", only
    )
