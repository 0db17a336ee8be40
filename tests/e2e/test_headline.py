"""The README's claims, with the real encoder on MASSIVE, whose traffic rows are the test."""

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
