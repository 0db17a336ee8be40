"""The defaults, with the real encoder on public data. MASSIVE's traffic rows serve as the test."""

from inputs import MINILM, DataFolder
from support.needs import hub_folder, shared_data
from support.world import write_rows


def test_the_default_update_keeps_most_of_the_gain_for_under_half_of_the_flips(start, tmp_path):
    hub_folder(MINILM)
    data, server = DataFolder(shared_data()), start(empty=True)
    server.json("train", "m", "--base", MINILM, *data.train_flags("massive/old_less_data"))
    update = server.json("update", "m", *data.train_flags("massive/updated"))
    rows = write_rows(tmp_path / "rows.jsonl", data.rows("massive/traffic")[:3000])
    alphas = f"0,{update['proposed_alpha']}"
    new, served = server.json("sweep", "m", "--data", rows, "--alphas", alphas)["points"]

    # Logistic regression on the frozen encoder gets about 78% of these rows right.
    assert new["old_accuracy"] > 0.805
    assert served["correct"] - new["old_correct"] > 0.5 * (new["correct"] - new["old_correct"]) > 0
    assert served["negative_flips"] < 0.5 * new["negative_flips"]


def test_an_added_topic_that_overlaps_an_old_one_is_no_change_of_meaning(start):
    hub_folder(MINILM)
    data, server = DataFolder(shared_data()), start(empty=True)
    first = data.train_flags("ag_news/old_fewer_classes")
    server.json("train", "m", "--base", MINILM, *first, "--seed", 1)
    update = server.json(
        "update", "m", "--train", data.file("ag_news/updated/train"), "--epochs", 1
    )
    assert "conflicts" not in update
    assert [added["label"] for added in update["added_labels"]] == ["Sci/Tech"]
