"""A figure that gates a release, or that is shown for it, is true of what would be served."""

import json
import subprocess

import pytest
from e2e.test_on_call import broken_by_update, never_right, pin
from programs import BIN, api
from support.server import refused, wait_for
from support.world import OLD_LABELS, make_rows, read_rows, write_rows


def flips(server, rows, old, new):
    """The negative flips from one list of `predict` flags to another, counted here."""
    texts = [row["text"] for row in rows]
    before, after = (server.json("predict", "m", *texts, *by)["predictions"] for by in (old, new))
    return sum(
        was["label"] == row["label"] != now["label"]
        for row, was, now in zip(rows, before, after, strict=True)
    )


def rows_in(server, dataset):
    return [
        json.loads(row)
        for row in server.run("datasets", "export", dataset, "-").stdout.splitlines()
    ]


def translated(rows):
    return [row | {"label": "das " + row["label"][::-1]} for row in rows]


def test_numbers_for_a_models_names_are_refused_everywhere(world, pending, tmp_path):
    rows = [row | {"label": OLD_LABELS.index(row["label"])} for row in make_rows(50, 8, OLD_LABELS)]
    file = write_rows(tmp_path / "numbered.jsonl", rows)
    pending.json("export", "m", tmp_path / "m")
    for words in (
        ["update", "m", "--train", file, "--max-nfr", 0, "--auto-release"],
        ["import", "other", tmp_path / "m", "--train", file],
        ["evaluate", "m", "--data", file],
        ["feedback", "m", "--file", file],
    ):
        assert "the model's labels are names" in pending.error(*words)
    assert [model["release"] for model in pending.json("status")["models"]] == ["r1"]


def test_numbers_are_the_rows_of_a_head_that_has_no_names(world, pending, tmp_path):
    pending.json("export", "m", tmp_path / "m")
    (tmp_path / "labels.txt").write_text("".join(f"LABEL_{i}\n" for i in range(5)))
    names = world.v1["labels"]
    rows = [row | {"label": names.index(row["label"])} for row in read_rows(world.old_dev)]
    dev = write_rows(tmp_path / "dev.jsonl", rows)
    made = pending.json(
        "import", "n", tmp_path / "m", "--labels", tmp_path / "labels.txt", "--dev", dev
    )
    assert made["dev"]["correct"] == world.v1["dev"]["correct"]


def test_a_flip_gate_says_no_where_old_is_right_on_no_row(world, pending, tmp_path):
    train = write_rows(tmp_path / "train.jsonl", translated(read_rows(world.old_train)))
    dev = write_rows(tmp_path / "dev.jsonl", translated(read_rows(world.old_dev)))
    flags = ["--train", train, "--dev", dev, "--conflicts", "mix", "--max-nfr", 0]
    update = pending.json("update", "m", *flags, "--auto-release", code=3)
    assert "old is right on none" in update["gate"]["reasons"][0] and not update["released"]
    assert "right on none" in pending.error("release", "m", "--alpha", 0, "--max-nfr", 0, code=3)
    assert "right on none" in pending.error("evaluate", "m", "--data", dev, "--max-nfr", 0, code=3)
    alone = ["evaluate", "m", "--data", world.test, "--release", "r1", "--max-nfr", 0.1]
    assert "nothing can flip" in pending.error(*alone, code=3)


def test_dev_rows_that_come_again_with_other_names_still_count(world, pending, tmp_path):
    train = write_rows(tmp_path / "train.jsonl", translated(read_rows(world.old_train)))
    rows = translated(read_rows(world.old_dev)) + make_rows(3, 9, OLD_LABELS)
    dev = write_rows(tmp_path / "dev.jsonl", rows)
    flags = ["--train", train, "--dev", dev, "--max-nfr", 0.05, "--auto-release"]
    update = pending.json("update", "m", *flags, code=3)
    assert update["live_dev_points"][0]["old_correct"] == world.v1["dev"]["correct"]
    mostly_unknown = ["--update", "u1", "--data", dev, "--max-nfr", 0.5]
    assert "neither old nor new has" in pending.error("evaluate", "m", *mostly_unknown, code=3)


@pytest.mark.parametrize("merge", [[], ["--replace"]])
def test_other_dev_rows_neither_replace_nor_outnumber_the_live_models_own(
    world, pending, tmp_path, merge
):
    train = write_rows(tmp_path / "train.jsonl", translated(make_rows(900, 7, OLD_LABELS)))
    rows = translated(make_rows(1500, 8, OLD_LABELS)) + make_rows(10, 9, OLD_LABELS)
    dev = write_rows(tmp_path / "dev.jsonl", rows)
    flags = ["--train", train, "--dev", dev, "--conflicts", "mix", "--max-nfr", 0.1, *merge]
    update = json.loads(pending.run("--json", "update", "m", *flags).stdout)
    own = read_rows(world.old_dev)
    broken = flips(pending, own, ["--release", "r1"], ["--update", "u2", "--alpha", 0])
    assert update["points"][0]["negative_flip_rate"] < 0.1 < broken / len(own)
    assert update["live_dev_points"][0]["negative_flips"] == broken
    assert flips(pending, own, ["--release", "r1"], ["--update", "u2"]) <= 0.1 * len(own)
    for which in (["--update", "u2", "--alpha", 0], ["--checkpoint", update["new_checkpoint"]]):
        said = pending.error("release", "m", *which, "--max-nfr", 0.1, code=3)
        assert f"own dev rows is {broken}.00% ({broken} of 100 rows)" in said


def shouted(path):
    return [row | {"text": row["text"].upper().replace(" ", "  ")} for row in read_rows(path)]


def test_trained_rows_are_left_out_however_they_are_spelt(world, pending, tmp_path):
    unseen = read_rows(world.test)
    clean = pending.json("evaluate", "m", "--data", world.test, "--alpha", 0)
    mixed = write_rows(tmp_path / "mixed.jsonl", shouted(world.new_train) + unseen)
    measured = pending.json("evaluate", "m", "--data", mixed, "--alpha", 0)
    assert measured["trained_rows"] == 300 + clean["trained_rows"]
    for count in ("rows", "correct", "negative_flips"):
        assert measured[count] == clean[count]
    for row in measured["negative_flip_rows"]:
        assert unseen[row["row"] - 301]["text"] == row["text"]
    swept = pending.json("sweep", "m", "--data", mixed, "--alphas", 0)
    assert (swept["trained_rows"], swept["points"][0]["rows"]) == (
        measured["trained_rows"],
        clean["rows"],
    )

    few = write_rows(tmp_path / "few.jsonl", shouted(world.new_train) + unseen[:5])
    assert "too few rows" in pending.error(
        "evaluate", "m", "--data", few, "--min-accuracy", 0, code=3
    )
    assert "every row was trained on" in pending.error("evaluate", "m", "--data", world.new_train)


def test_copies_of_train_rows_do_not_become_dev_rows(world, pending, tmp_path):
    copies = write_rows(tmp_path / "copies.jsonl", shouted(world.old_train))
    flags = ["--train", world.more_train, "--dev", copies, "--epochs", 1]
    update = pending.json("update", "m", *flags)
    assert (update["trained_rows"], update["points"][0]["rows"]) == (150, 100)
    again = pending.json("update", "m", "--train", copies, "--epochs", 1)
    assert again["points"][0]["rows"] == 100


def test_an_alpha_between_steps_has_figures_of_its_own(world, released, start, tmp_path):
    dev = rows_in(released, world.u1["dev_dataset"])
    texts = [row["text"] for row in dev]

    def right(alpha):
        answers = released.json("predict", "m", *texts, "--alpha", alpha)["predictions"]
        return sum(
            row["label"] == answer["label"] for row, answer in zip(dev, answers, strict=True)
        )

    on_grid = [point["correct"] for point in world.u1["points"]]
    between = (round(step / 20 + 0.024, 3) for step in range(20))
    alpha = next(a for a in between if right(a) != on_grid[round(20 * a)])
    expected = {"alpha": alpha, "correct": right(alpha)}
    assert (
        expected.items()
        <= released.json("retune", "m", "--alpha", alpha, "--dry-run")["dev"].items()
    )
    retuned = released.json("retune", "m", "--alpha", alpha)
    history = released.json("history", "m")["releases"][0]
    for point in (retuned["dev"], history["dev"], released.json("models", "show", "m")["dev"]):
        assert expected.items() <= point.items()
    assert released.metric("noflip_accuracy") == pytest.approx(right(alpha) / len(dev))

    released.json("updates", "export", "m", tmp_path / "u1")
    imported = start(empty=True).json("updates", "import", "m", tmp_path / "u1")
    assert expected.items() <= imported["proposed_point"].items()
    assert expected.items() <= released.json("retune", "m", "--alpha", 0.3)["previous_dev"].items()
    assert expected.items() <= released.json("rollback", "m")["dev"].items()


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ("billing,music", 'is made of "billing" and "music"'),
        ("Billing / Music", "is made of"),
        ("biling", 'nearly spelt as "billing"'),
        ("waether", 'nearly spelt as "weather"'),
    ],
)
def test_a_mistyped_label_is_refused(world, pending, tmp_path, label, cause):
    odd = {"text": "what is this bill", "label": label}
    rows = {
        "rows": [
            {"text": row["text"], "label": row["label"]}
            for row in [*make_rows(20, 8, OLD_LABELS), odd]
        ]
    }
    job = pending.stub("JobService").TrainUpdate(
        api().TrainUpdateRequest(model="m", train=[{"rows": rows}])
    )
    assert cause in pending.error("jobs", "watch", job.id)
    feedback = api().SendFeedbackRequest(model="m", rows=[odd])
    assert cause in refused(
        "INVALID_ARGUMENT", pending.stub("InferenceService").SendFeedback, feedback
    )
    assert pending.json("models", "show", "m")["feedback_rows"] == 0
    assert pending.json("feedback", "m", "lights on", "--label", "lights")["rows"] == 1
    meant = api().SendFeedbackRequest(model="m", rows=[odd, odd | {"text": "a second text"}])
    for request in (meant, feedback):
        assert pending.stub("InferenceService").SendFeedback(request).rows


def test_texts_that_the_encoder_cannot_read_are_refused(world, pending, tmp_path):
    rows = [{"text": "ไทย" * (i + 1), "label": OLD_LABELS[i % 2]} for i in range(12)]
    file = write_rows(tmp_path / "thai.jsonl", rows)
    for words in (["train", "t", "--base", world.encoder], ["update", "m"]):
        assert "multilingual" in pending.error(*words, "--train", file)


@pytest.mark.parametrize("ends_override", [False, True])
def test_a_retune_in_the_middle_of_a_file_leaves_its_overrides(
    world, released, tmp_path, ends_override
):
    row, alpha = (
        broken_by_update(released, world) if ends_override else (never_right(released, world), 0.5)
    )
    pin(released, row, "--override")
    (tmp_path / "texts.txt").write_text(f"{row['text']}\n" * 60_000)
    command = [
        BIN / "noflip",
        "--server",
        released.address,
        "--json",
        "predict",
        "m",
        "--file",
        tmp_path / "texts.txt",
    ]
    with (tmp_path / "out.json").open("w") as out, subprocess.Popen(command, stdout=out) as client:
        wait_for(lambda: released.metric("noflip_overrides_total"))
        released.json("retune", "m", "--alpha", alpha)
    assert client.returncode == 0 and released.metric("noflip_preview_texts_total") > 10_000
    answers = json.loads((tmp_path / "out.json").read_text())["predictions"]
    assert len(answers) == 60_000 and all(answer["overridden"] for answer in answers)


def test_an_override_comes_back_when_its_text_is_wrong_again(world, released):
    row, alpha = broken_by_update(released, world)
    pin(released, row, "--override")
    released.json("retune", "m", "--alpha", alpha)
    assert not released.json("pins", "show", "m", "p1")["override"]
    released.json("rollback", "m")
    answer = released.json("predict", "m", row["text"])["predictions"][0]
    assert (answer["label"], answer["overridden"]) == (row["label"], True)


def test_explain_looks_behind_any_number_of_retunes(world, released):
    row, _ = broken_by_update(released, world)
    stub = released.stub("ModelService")
    released.json("release", "m", "--checkpoint", "v2")
    released.json(
        "update",
        "m",
        "--train",
        world.new_train,
        "--epochs",
        1,
        "--learning-rate",
        0,
        "--head-learning-rate",
        1e-6,
    )
    released.json("release", "m", "--alpha", 0.5)
    for step in range(250):
        stub.Retune(api().RetuneRequest(model="m", alpha=step % 2))
    explained = released.json("explain", "m", row["text"], "--label", row["label"])
    assert (explained["last_right_release"], explained["broken_by"]) == ("r1", "r2")


def test_a_stale_update_is_not_shown_as_the_one_to_release(world, pending, tmp_path):
    pending.json("release", "m", "--checkpoint", "v2")
    assert "u1 (stale)" in pending.run("status").stdout
    assert "is stale" in pending.error("report", "m", "--out", tmp_path / "report.html", code=0)
    assert pending.json("updates", "show", "m", "u1")["stale"]
    measured = pending.json("evaluate", "m", "--data", world.test, "--alpha", 1)
    live = pending.json("evaluate", "m", "--data", world.test, "--release", "r2")
    assert (measured["baseline"], measured["old_correct"]) == ("r2", live["correct"])
