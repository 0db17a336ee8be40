"""Canaries, which give a share of the requests to a release before it goes live."""

import pytest
from programs import api
from support.world import read_rows, write_rows

USERS = [f"user-{i}" for i in range(300)]


def ask(server, text="play the next song", **fields):
    return server.stub("InferenceService").Predict(
        api().PredictRequest(model="m", texts=[text], **fields)
    )


def canary_users(server):
    stub = server.stub("InferenceService")
    replies = {u: stub.Predict(api().PredictRequest(model="m", texts=[u], user=u)) for u in USERS}
    assert all(reply.live for reply in replies.values())
    return {user for user, reply in replies.items() if reply.canary}


def labels(server, file, *which):
    return [
        each["label"] for each in server.json("predict", "m", "--file", file, *which)["predictions"]
    ]


@pytest.fixture
def canary(pending):
    """A server on which r1 is live, and u1 at alpha 0 is the canary r2, with a share of 0.2."""
    made = pending.json("release", "m", "--alpha", 0, "--share", 0.2)
    assert (made["id"], made["kind"]) == ("r2", "KIND_CANARY")
    return pending


@pytest.fixture
def flips(world, canary):
    """The test rows that the canary breaks, and those that both sides get right."""
    sides = [labels(canary, world.test, "--release", release) for release in ("r1", "r2")]
    rows = [
        (row, new)
        for row, old, new in zip(read_rows(world.test), *sides, strict=True)
        if old == row["label"]
    ]
    return [r for r, new in rows if new != r["label"]], [r for r, new in rows if new == r["label"]]


def test_a_user_keeps_a_side_through_restarts_and_a_larger_share(canary):
    chosen = canary_users(canary)
    assert 35 < len(chosen) < 85
    assert canary.metric("noflip_release_predictions_total", release="r2") == len(chosen)
    assert canary.metric("noflip_release_predictions_total", release="r1") == 300 - len(chosen)
    assert canary.metric("noflip_canary_share") == 0.2
    for user in USERS[:30]:
        reply = ask(canary, user=user)
        assert (reply.release, reply.update) == (("r2", "u1") if user in chosen else ("r1", ""))
    by_text = [ask(canary, text).canary for text in USERS[:60]]
    assert 0 < sum(by_text) < 30 and by_text == [ask(canary, text).canary for text in USERS[:60]]

    canary.stop()
    canary.start()
    assert canary_users(canary) == chosen
    assert canary.json("release", "m", "--share", 0.6)["alpha"] == 0
    assert canary_users(canary) > chosen
    promoted = canary.json("release", "m", "--share", 1)
    assert (promoted["kind"], promoted["update"], promoted["alpha"]) == ("KIND_RELEASE", "u1", 0)
    assert canary_users(canary) == set() and ask(canary).release == "r4"
    assert canary.json("rollback", "m")["restores"] == "r1"


def test_a_rollback_ends_only_the_canary(world, canary):
    assert "never live" in canary.error("rollback", "m", "--to", "r2")
    assert "r1 (live)" in canary.run("history", "m").stdout
    assert canary.json("rollback", "m", "--reason", "looks off")["restores"] == "r1"
    assert canary_users(canary) == set()
    assert "ended it with r3" in canary.json("history", "m")["releases"][1]["end_reason"]
    assert canary.json("models", "show", "m")["pending_update"] == "u1"
    assert "above 0" in canary.error("release", "m", "--share", 0)


def test_failed_canaries_do_not_push_out_what_is_live(world, pending):
    pending.json("models", "set", "m", "--keep", 2)
    for seed in range(3):
        pending.json("update", "m", "--train", world.more_train, "--epochs", 1, "--seed", seed)
        pending.json("release", "m", "--share", 0.1, "--alpha", 0.2)
    assert not pending.json("history", "m")["releases"][-1]["pruned"]
    assert 0 < len(canary_users(pending)) < 60


def test_overrides_and_fixes_hold_on_both_sides(canary, flips):
    first, second = flips[0][:2]
    canary.json("pins", "add", "m", first["text"], "--label", first["label"], "--override")
    other = "email" if second["label"] != "email" else "alarm"
    canary.json("fix", "m", second["text"], "--label", other)
    sides = set()
    for user in USERS[:30]:
        assert ask(canary, first["text"], user=user).predictions[0].label == first["label"]
        reply = ask(canary, second["text"], user=user)
        assert reply.predictions[0].label == other
        sides.add(reply.release)
    assert sides == {"r2", "r3"}
    canary.json("release", "m", "--share", 1, "--allow", "pins")
    assert ask(canary, second["text"]).predictions[0].label == other


def test_the_server_ends_a_canary_that_samples_show_to_be_over_budget(canary, flips, tmp_path):
    broken, kept = flips
    canary.json("models", "set", "m", "--max-nfr", 0.02)

    def send(rows, source, *flags):
        file = write_rows(tmp_path / "rows.jsonl", rows)
        canary.json("feedback", "m", "--file", file, "--source", source, *flags)
        return canary.json("models", "show", "m")["canary"]

    assert send(broken, "complaint", "--release", "r2")["sampled_rows"] == 0
    assert canary.metric(
        "noflip_release_feedback_flips_total", release="r2", direction="negative"
    ) == len(broken)
    # 3% is over the budget, but could be chance.
    for _ in range(2):
        state = send(broken[:3] + kept[:97], "sample", "--request-id", "once")
    assert (state["sampled_rows"], state["negative_flips"]) == (100, 3) and "end_time" not in state

    canary.kill()
    canary.start()
    state = send(broken[:12], "sample")
    assert state["over_budget"] and "15 of 112" in state["end_reason"]
    assert canary_users(canary) == set()
    assert canary.metric("noflip_canary_over_budget_timestamp_seconds") > 0
    assert "15 of 112" in canary.run("history", "m").stdout
    canary.json("fix", "m", "play it", "--label", "email")
    assert "no canary to promote" in canary.error("release", "m", "--share", 1)
    canary.json("models", "set", "m", "--max-nfr", 0.5)
    assert "was ended" in canary.error("release", "m", "--alpha", 0, code=3)
    again = canary.json("release", "m", "--alpha", 0, "--max-nfr", 1, "--dry-run")
    assert any("was ended" in warning for warning in again["warnings"])


def test_a_promotion_must_meet_a_budget_that_was_set_meanwhile(canary):
    canary.json("models", "set", "m", "--max-nfr", 0.001)
    assert "negative flip rate" in canary.error("release", "m", "--share", 1, code=3)
