"""`fix`, which gives texts and their rewordings a label at once, and the advice to use it."""

import shlex

import pytest
from programs import api
from support.server import refused, wait_for
from support.world import OLD_LABELS, make_rows, read_rows, write_rows


def answers(server, file, *which):
    return server.json("predict", "m", "--file", file, *which)["predictions"]


def label_of(server, text, *which):
    return server.json("predict", "m", text, *which)["predictions"][0]["label"]


def wrong_rows(server, world):
    pairs = zip(read_rows(world.test), answers(server, world.test), strict=True)
    return [
        row for row, got in pairs if got["label"] != row["label"] and row["label"] in OLD_LABELS
    ]


def fix(server, row, *flags):
    return server.json("fix", "m", row["text"], "--label", row["label"], *flags)


@pytest.mark.parametrize("serving", ["pending", "released"])
def test_a_fix_is_a_release_that_a_rollback_undoes(world, serving, request):
    server = request.getfixturevalue(serving)
    before, row = answers(server, world.test), wrong_rows(server, world)[0]
    live = server.json("models", "show", "m")["release"]
    preview = fix(server, row, "--dry-run")
    assert server.json("pins", "list", "m")["pins"] == []
    assert answers(server, world.test) == before

    made = fix(server, row, "--etag", preview["etag"], "--reason", "ticket 1")
    assert (made["kind"], made["previous"], made["fixed_pins"]) == ("KIND_FIX", live, ["p1"])
    got = server.json("predict", "m", row["text"].upper(), "--top-k", 9)["predictions"][0]
    assert got["label"] == got["top"][0]["label"] == row["label"] and got["fixed"]
    assert sum(top["score"] for top in got["top"]) == pytest.approx(1, abs=1e-5)
    assert server.metric("noflip_fixed_answers_total") == server.metric("noflip_fixes") == 1
    after = answers(server, world.test)
    assert sum(a["label"] != b["label"] for a, b in zip(before, after, strict=True)) < 15
    wait_for(lambda: "dev" in server.json("models", "show", "m"))
    stored = server.json("history", "m")["releases"][0]
    assert stored["against_previous"] == preview["against_previous"]
    assert stored["dev"] == preview["dev"]

    server.stop()
    server.start()
    assert answers(server, world.test) == after
    server.json("rollback", "m")
    assert answers(server, world.test) == before
    assert not server.json("pins", "show", "m", "p1")["held"]


def test_a_fix_reports_the_other_answers_that_it_changes(world, released, tmp_path):
    row, old_dev = wrong_rows(released, world)[0], answers(released, world.new_dev)
    released.json("models", "set", "m", "--keep-texts", 200)
    kept = write_rows(tmp_path / "kept.jsonl", [{"text": row["text"].title()}, *make_rows(100, 9)])
    old = answers(released, kept)
    preview = fix(released, row, "--dry-run")
    fix(released, row)

    def changed(file, before):
        triples = zip(read_rows(file), before, answers(released, file), strict=True)
        return {row["text"] for row, was, now in triples if was["label"] != now["label"]}

    listed = {each["text"] for each in preview["changed_answers"]}
    assert row["text"].title() in changed(kept, old) <= listed
    assert changed(world.new_dev, old_dev) - {row["text"]} <= listed
    assert preview["traffic"] == {"texts": 101, "changed": len(changed(kept, old))}
    # Request texts stay where `forget` finds them.
    assert released.json("history", "m")["releases"][0]["changed_answers"] == []


def test_fixes_outlast_retunes_and_updates_and_end_with_their_pins(world, released, tmp_path):
    rows = wrong_rows(released, world)[:10]
    file = write_rows(tmp_path / "complaints.jsonl", rows)
    wanted = [row["label"] for row in rows]
    released.json("fix", "m", "--file", file)
    for alpha in (0, 1, 0.45):
        released.json("retune", "m", "--alpha", alpha)
        assert [got["label"] for got in answers(released, file)] == wanted

    served = answers(released, world.test)
    update = released.json("update", "m", "--epochs", 1)
    at_one = answers(released, world.test, "--update", update["id"], "--alpha", 1)
    assert [(a["label"], a["score"]) for a in at_one] == [(a["label"], a["score"]) for a in served]
    trained = released.json("checkpoints", "show", "m", update["new_checkpoint"])["train_dataset"]
    assert rows[0]["text"] in released.run("datasets", "export", trained, "-").stdout
    released.json("release", "m", "--alpha", 0.9)
    assert [got["label"] for got in answers(released, file)] == wanted

    for pin in released.json("pins", "list", "m")["pins"]:
        released.json("pins", "delete", "m", pin["id"])
    assert not any(got["fixed"] for got in answers(released, file))
    wait_for(lambda: "dev" in released.json("models", "show", "m"))


def test_a_fix_follows_its_label_through_a_rename(world, released):
    row = wrong_rows(released, world)[0]
    fix(released, row)
    released.json("update", "m", "--rename", f"{row['label']}=renamed")
    released.json("release", "m")
    assert label_of(released, row["text"]) == "renamed"
    released.json("rollback", "m")
    assert label_of(released, row["text"]) == row["label"]


def test_a_fix_neither_waits_for_an_update_nor_makes_it_stale(world, pending):
    row = wrong_rows(pending, world)[0]
    job = pending.json("update", "m", "--train", world.more_train, "--epochs", 1000, "--detach")
    fix(pending, row)
    assert not pending.json("jobs", "show", job["id"])["done"]
    pending.json("jobs", "cancel", job["id"])
    made = pending.json("release", "m", "--update", "u1", "--alpha", 0.95)
    assert label_of(pending, row["text"]) == row["label"]
    evaluated = pending.json("evaluate", "m", "--data", world.u1["dev_dataset"])
    assert made["dev"]["correct"] == evaluated["correct"]


def test_an_export_is_refused_while_a_fix_changes_answers(world, pending, tmp_path):
    fix(pending, wrong_rows(pending, world)[0])
    assert "has fixes" in pending.error("export", "m", tmp_path / "a")
    assert "dev" in pending.json("export", "m", tmp_path / "a", "--without-guard")
    pending.json("export", "m", tmp_path / "b", "--release", "r1")


def test_bad_fixes_change_nothing_and_a_retry_takes_effect_once(world, released, tmp_path):
    assert 'nearest is "music"' in released.error("fix", "m", "play it", "--label", "musik")
    twins = [{"text": "play it", "label": "email"}, {"text": "PLAY it", "label": "alarm"}]
    file = write_rows(tmp_path / "twins.jsonl", twins)
    assert "cannot tell" in released.error("fix", "m", "--file", file)
    assert "changed in the meantime" in released.error(
        "fix", "m", "a", "--label", "email", "--etag", "x"
    )
    refused("INVALID_ARGUMENT", released.stub("ModelService").Fix, api().FixRequest(model="m"))
    assert released.json("pins", "list", "m")["pins"] == []

    first, second = (fix(released, twins[0], "--request-id", "one") for _ in range(2))
    assert first["id"] == second["id"] == fix(released, twins[0])["id"] == "r3"
    fix(released, twins[0] | {"label": "billing"})
    assert label_of(released, "play it") == "billing"
    released.json("rollback", "m")
    assert label_of(released, "play it") == "email"


def test_explain_advises_what_breaks_less_and_takes_a_file(world, released, tmp_path):
    flipped = released.json("evaluate", "m", "--data", world.test)["negative_flip_rows"][:3]
    rows = [{"text": row["text"], "label": row["label"]} for row in flipped]
    file = write_rows(tmp_path / "complaints.jsonl", rows)
    found = released.json("explain", "m", "--file", file)["explanations"]
    assert len(found) == len(rows) > 0
    for row, one in zip(rows, found, strict=True):
        assert one["fix"] == fix(released, row, "--dry-run")["against_previous"]
        retune = released.json("retune", "m", "--alpha", one["suggested_alpha"], "--dry-run")
        assert one["cost"]["broken_rows"] == retune["against_previous"]["negative_flips"]
        cheaper = one["cost"]["broken_rows"] < one["fix"]["negative_flips"]
        assert cheaper or one["next_command"].startswith("noflip fix")
    released.json(*shlex.split(found[0]["next_command"])[1:])
    assert label_of(released, rows[0]["text"]) == rows[0]["label"]


def test_an_override_matches_what_the_model_sees(released):
    other = "email" if label_of(released, "play the next song") != "email" else "alarm"
    released.json("pins", "add", "m", "play the next song", "--label", other, "--override")
    reply = released.json("predict", "m", " Play  the NEXT song", "play the song")
    assert [each["overridden"] for each in reply["predictions"]] == [True, False]
    assert released.json("explain", "m", "PLAY the next song")["overridden"]


def test_history_shows_what_each_release_fixed_and_broke(world, pending):
    rows = world.u1["dev_dataset"]
    for command in (
        ["release", "--alpha", 0.2],
        ["retune", "--alpha", 0.8],
        ["release", "--checkpoint", "v2"],
    ):
        done = pending.run(command[0], "m", *command[1:])
        made = pending.json("history", "m")["releases"][0]
        against = ["--release", made["id"], "--baseline", made["previous"]]
        truth = pending.json("evaluate", "m", "--data", rows, *against)
        words = f"{truth['positive_flips']} fixed and {truth['negative_flips']} broken"
        assert words in done.stdout and words in pending.run("history", "m").stdout


def test_a_fix_does_not_hide_the_flips_of_a_checkpoint(world, pending):
    flips = pending.json("release", "m", "--checkpoint", "v2")["dev"]["negative_flips"]
    for row in wrong_rows(pending, world)[:2]:
        fix(pending, row)
    model = wait_for(lambda: "dev" in (now := pending.json("models", "show", "m")) and now)
    assert flips > 5 and model["dev"]["negative_flips"] == pytest.approx(flips, abs=3)
    assert (
        pending.json("evaluate", "m", "--data", world.test, "--release", "r4")["baseline"] == "r1"
    )
