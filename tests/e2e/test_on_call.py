"""From a complaint to a fix: explain, pins, retune and rollback."""

import shlex
import threading

import grpc
import pytest
from programs import api
from support.world import ADDED_LABEL, read_rows

GRID = [step / 20 for step in range(21)]


def right_at(server, world):
    """For each test row, the row and the grid's alphas of u1 that get it right."""
    rows = read_rows(world.test)
    stub = server.stub("InferenceService")
    alphas = [[] for _ in rows]
    for alpha in GRID:
        texts = [row["text"] for row in rows]
        request = api().PredictRequest(model="m", texts=texts, update="u1", alpha=alpha)
        for row, found, answer in zip(rows, alphas, stub.Predict(request).predictions, strict=True):
            found += [alpha] * (answer.label == row["label"])
    return list(zip(rows, alphas, strict=True))


def broken_by_update(server, world):
    """A row that is right only above the live alpha of 0.3, and the alpha that it needs."""
    found = [(row, at[0]) for row, at in right_at(server, world) if at and at[0] > 0.3 and 1 in at]
    return max(found, key=lambda item: item[1])


def never_right(server, world):
    return next(row for row, at in right_at(server, world) if not at)


def pin(server, row, *flags):
    return server.json("pins", "add", "m", row["text"], "--label", row["label"], *flags)["pins"][0]


def predict(server, row):
    return server.json("predict", "m", row["text"])["predictions"][0]


def follow(server, explanation):
    program, *words = shlex.split(explanation["next_command"])
    assert program == "noflip"
    return server.json(*words)


def test_explain_gives_the_nearest_alpha_its_cost_and_a_command_that_works(world, released):
    row, needed = broken_by_update(released, world)
    guessed = released.json("explain", "m", row["text"])
    assert guessed["label_assumed"] and guessed["label"] != guessed["live"]["label"]
    found = released.json("explain", "m", row["text"], "--label", row["label"])
    assert (found["verdict"], found["suggested_alpha"]) == ("VERDICT_FIXABLE_BY_ALPHA", needed)
    now, then = (world.u1["points"][GRID.index(alpha)] for alpha in (0.3, needed))
    cost = found["cost"]
    assert (cost["dev_now"], cost["dev_then"]) == (now, then)
    assert cost["fixes_lost"] >= now["positive_flips"] - then["positive_flips"]

    follow(released, found)
    assert predict(released, row)["label"] == row["label"]
    after = released.json("explain", "m", row["text"], "--label", row["label"])
    assert (after["verdict"], after["next_command"]) == ("VERDICT_RIGHT_NOW", "")


def test_explain_names_the_release_that_broke_it(world, released):
    row, _ = broken_by_update(released, world)
    hardly = ["--epochs", 1, "--learning-rate", 0, "--head-learning-rate", 1e-6]
    released.json("update", "m", "--train", world.more_train, *hardly)
    released.json("release", "m", "--alpha", 0.5)
    found = released.json("explain", "m", row["text"], "--label", row["label"])
    assert found["verdict"] == "VERDICT_BROKEN_BY_EARLIER_RELEASE"
    assert (found["last_right_release"], found["broken_by"]) == ("r1", "r2")


def test_a_text_that_was_never_right_is_overridden_until_an_update_learns_it(world, released):
    row = never_right(released, world)
    found = released.json("explain", "m", row["text"], "--label", row["label"])
    assert found["verdict"] == "VERDICT_NEVER_RIGHT"
    released.json("pins", "add", "m", row["text"], "--label", row["label"], "--override")
    answer = predict(released, row)
    assert (answer["label"], answer["overridden"]) == (row["label"], True)
    assert not predict(released, {"text": row["text"] + " please"})["overridden"]
    assert released.metric("noflip_pins", state="overridden") == 1

    update = released.json("update", "m", "--train", world.more_train)
    assert update["pins"][0]["held_at_proposed_alpha"]
    assert released.json("release", "m")["fixed_pins"] == ["p1"]
    answer = predict(released, row)
    assert (answer["label"], answer["overridden"]) == (row["label"], False)


def test_a_next_command_keeps_hostile_text_as_text(released):
    text = "--x $(touch a) 'b' \"c\" !d"
    label = released.json("predict", "m", "--", text)["predictions"][0]["label"]
    tops = released.json("predict", "m", "--top-k", 9, "--", text)["predictions"][0]["top"]
    found = released.json("explain", "m", "--label", tops[-1]["label"], "--", text)
    assert tops[-1]["label"] != label
    assert any(text in word for word in shlex.split(found["next_command"]))
    follow(released, found)
    assert released.json("predict", "m", "--", text)["predictions"][0]["label"] != label


def test_fix_pins_finds_the_nearest_alpha_or_names_the_conflict(world, released):
    row, needed = broken_by_update(released, world)
    assert not pin(released, row)["held"]
    assert released.metric("noflip_pins", state="broken") == 1
    retuned = released.json("retune", "m", "--fix-pins")
    assert (retuned["alpha"], retuned["fixed_pins"]) == (needed, ["p1"])
    assert released.metric("noflip_pins", state="broken") == 0

    opposed = next(r for r, at in right_at(released, world) if at and at[-1] < needed)
    pin(released, opposed)
    said = released.error("retune", "m", "--fix-pins", code=3)
    assert row["text"] in said and opposed["text"] in said
    pin(released, opposed, "--override")
    assert released.json("retune", "m", "--fix-pins")["id"] == retuned["id"]


def test_release_refuses_to_break_a_pin_but_retune_and_rollback_only_warn(world, pending):
    row, _ = broken_by_update(pending, world)
    assert pin(pending, row)["held"]
    assert row["text"] in pending.error("release", "m", "--alpha", 0.3, code=3)
    assert pending.json("release", "m", "--alpha", 0.3, "--allow", "pins")["broken_pins"] == ["p1"]
    pending.json("retune", "m", "--alpha", 1)
    for words in [("rollback", "m", "--dry-run"), ("retune", "m", "--alpha", 0.3)]:
        release = pending.json(*words)
        assert release["broken_pins"] == ["p1"]
        assert any(row["text"] in warning for warning in release["warnings"])


def test_dry_run_and_retune_both_name_the_labels_that_they_silence(world, released):
    preview = released.json("retune", "m", "--alpha", 0.95, "--dry-run")
    assert released.json("status", "m")["models"][0]["alpha"] == 0.3
    done = released.json("retune", "m", "--alpha", 0.95, "--etag", preview["etag"])
    for release in (preview, done):
        assert release["silenced_labels"] == [ADDED_LABEL]
        assert any(ADDED_LABEL in warning for warning in release["warnings"])
        assert (release["previous_dev"], release["dev"]) == (
            world.u1["points"][6],
            world.u1["points"][19],
        )
    assert released.json("rollback", "m")["silenced_labels"] == []
    assert released.json("rollback", "m")["silenced_labels"] == [ADDED_LABEL]


def test_rollback_steps_back_and_never_toggles(released):
    released.json("retune", "m", "--alpha", 0.6, "--reason", "ticket 7", "--caller", "first-shift")
    assert [released.json("rollback", "m")["restores"] for _ in range(2)] == ["r2", "r1"]
    assert "nothing further back" in released.error("rollback", "m")
    assert released.json("predict", "m", "hi", "--alpha", 0.3)["warnings"]
    assert released.json("rollback", "m", "--to", "r3")["alpha"] == 0.6
    r3 = released.json("history", "m")["releases"][-3]
    assert (r3["id"], r3["caller"], r3["reason"]) == ("r3", "first-shift", "ticket 7")
    assert r3["create_time"] and r3["dev"]["rows"]


def test_of_retunes_from_one_state_only_one_wins(released):
    stub = released.stub("ModelService")
    etag = stub.GetModel(api().GetModelRequest(name="m")).etag
    calls = [
        stub.Retune.future(api().RetuneRequest(model="m", alpha=0.4 + i / 100, etag=etag))
        for i in range(8)
    ]
    codes = [call.code() for call in calls]
    assert sorted(code.name for code in codes) == ["ABORTED"] * 7 + ["OK"]
    winner = calls[codes.index(grpc.StatusCode.OK)].result()
    assert released.metric("noflip_alpha") == pytest.approx(winner.alpha)
    later = released.json("retune", "m", "--alpha", 0.9, "--caller", "second-shift")
    assert any(f"replaces {winner.id}" in warning for warning in later["warnings"])


def test_an_update_is_stale_after_a_retune_and_the_refusal_gives_the_way_on(world, released):
    released.json("update", "m", "--train", world.more_train)
    released.json("retune", "m", "--alpha", 0.5)
    live = released.json("predict", "m", "--file", world.test)["predictions"]
    said = released.error("release", "m", "--alpha", 0.4, code=3)
    paired = released.json(*shlex.split(said.split("`")[1])[1:])
    assert paired["train_rows"] == released.json("updates", "show", "m", "u2")["train_rows"]
    released.json("release", "m", "--alpha", 1)
    assert released.json("predict", "m", "--file", world.test)["predictions"] == live


def test_under_load_no_request_fails_or_sees_a_mixture(world, released):
    texts = [row["text"] for row in read_rows(world.test)[:200]]  # Several batches a request.
    inference = released.stub("InferenceService")
    replies, stop = [], threading.Event()

    def load():
        while not stop.is_set():
            replies.append(inference.Predict.future(api().PredictRequest(model="m", texts=texts)))
            replies[-1].exception()

    clients = [threading.Thread(target=load) for _ in range(4)]
    for client in clients:
        client.start()
    try:
        for alpha in (0.1, 0.9, 0.5, 1, 0):
            released.json("retune", "m", "--alpha", alpha)
        for _ in range(6):
            released.json("rollback", "m")
    finally:
        stop.set()
        for client in clients:
            client.join()

    seen = {reply.result().release for reply in replies}
    assert len(seen) > 3
    expected = {
        release: inference.Predict(api().PredictRequest(model="m", texts=texts, release=release))
        for release in seen
    }
    for reply in (future.result() for future in replies):
        alone = expected[reply.release]
        assert (reply.predictions, reply.alpha) == (alone.predictions, alone.alpha)


def test_min_score_makes_a_weak_answer_wrong_everywhere(world, released):
    rows = read_rows(world.test)
    found = released.json("predict", "m", "--file", world.test)["predictions"]
    right = [(r, a["score"]) for r, a in zip(rows, found, strict=True) if a["label"] == r["label"]]
    weakest, _ = min(right, key=lambda item: item[1])
    assert pin(released, weakest)["held"]
    before = released.metric("noflip_accuracy")

    model = released.json("models", "set", "m", "--min-score", 0.8)
    assert predict(released, weakest)["abstained"]
    assert model["broken_pins"] == 1
    assert released.metric("noflip_accuracy") < before
    evaluation = released.json("evaluate", "m", "--data", world.test)
    assert evaluation["accuracy"] == pytest.approx(sum(s >= 0.8 for _, s in right) / len(rows))
    assert evaluation["abstentions"] == sum(answer["score"] < 0.8 for answer in found)
