"""The Python package's commands against a real server, with the CLI as the reference."""

import json
import pickle
from xml.etree import ElementTree

import noflip
import pandas as pd
import polars as pl
import pytest
from support.world import ADDED_LABEL, read_rows

pytestmark = pytest.mark.filterwarnings("ignore::noflip.NoflipWarning")
COUNTS = ("rows", "correct", "old_correct", "negative_flips", "positive_flips")


def frame(path):
    return pd.read_json(path, lines=True, dtype=False)


def counts(point):
    point = point if isinstance(point, dict) else point.to_dict()
    return [point[name] for name in COUNTS]


def test_frames_train_and_update_exactly_as_files_do_through_the_cli(start, world, capsys):
    client = noflip.Client(start(empty=True).address)
    old = {"train": frame(world.old_train), "dev": frame(world.old_dev)}
    first = client.train("m", base=world.encoder, **old, tags={"build": 41})
    assert (first.digest, first.release, first.tags) == (world.v1["digest"], "r1", {"build": "41"})

    update = client.update("m", pl.read_ndjson(world.new_train), dev=world.new_dev)
    assert list(map(counts, update.points)) == list(map(counts, world.u1["points"]))
    assert (update.blend, update.barrier) == ("guarded", None)
    assert "j2: training" in capsys.readouterr().err

    release = client.release("m", update=update.id)
    assert (release.id, release.alpha) == ("r2", world.u1["proposed_alpha"])
    assert client.predict("m", "cancel my lost order")[0].label == ADDED_LABEL


def test_the_curve_is_a_frame_and_a_picture(client, world):
    update = client.updates.show("m", "u1")
    curve = pd.DataFrame(update.curve)
    assert curve.negative_flips.tolist() == [p["negative_flips"] for p in world.u1["points"]]
    assert curve[curve.proposed].alpha.tolist() == [world.u1["proposed_alpha"]]
    assert pl.DataFrame(update.curve).shape == curve.shape

    svg = ElementTree.fromstring(update.curve._repr_svg_())
    line = svg.find(".//{*}polyline").get("points").split()
    heights = [-float(point.split(",")[1]) for point in line]
    assert curve.accuracy.corr(pd.Series(heights)) == pytest.approx(1, abs=1e-4)


def test_a_label_stays_text_in_a_notebook(client):
    update = client.updates.show("m", "u1")
    update.warnings.append('the label "<img src=x onerror=alert(1)> & co" is silenced')
    page = ElementTree.fromstring(update._repr_html_())
    assert page.find(".//img") is None and update.warnings[-1] in "".join(page.itertext())


def test_measurements_agree_with_the_cli(client, pending, world):
    asked = ["m", "--data", world.test]
    evaluation = client.evaluate("m", frame(world.test), alpha=0)
    assert counts(evaluation) == counts(pending.json("evaluate", *asked, "--alpha", 0))
    assert len(pd.DataFrame(evaluation.negative_flip_rows)) == evaluation.negative_flips
    sweep = client.sweep("m", world.test, alphas=[0, 1])
    assert [row["alpha"] for row in sweep.curve] == [0, 1]
    assert counts(sweep.points[0]) == counts(evaluation)
    assert [entry.update for entry in client.compare("m", "u1").entries] == ["u1"]


def test_a_gate_that_says_no_carries_its_figures(client, world):
    with pytest.raises(noflip.CheckFailedError, match="accuracy") as refusal:
        client.evaluate("m", world.test, min_accuracy=1)
    error = pickle.loads(pickle.dumps(refusal.value))
    assert (error.reason, str(error)) == ("GATE", str(refusal.value))
    assert counts(error.figures) == counts(client.evaluate("m", world.test))

    with pytest.raises(noflip.CheckFailedError) as refusal:
        client.release("m", alpha=0, min_accuracy=1)
    assert counts(refusal.value.figures) == counts(world.u1["points"][0])

    with pytest.raises(noflip.CheckFailedError, match="u2 was not released") as refusal:
        client.pair("m", "live", "v2", min_accuracy=1, auto_release=True)
    assert refusal.value.update == client.updates.show("m", "u2")
    assert [release.id for release in client.history("m")] == ["r1"]


def test_a_refusal_names_its_pins_and_a_way_out_in_python(client, world):
    broken = client.evaluate("m", world.test, alpha=0).negative_flip_rows[0]
    (pin,) = client.pins.add("m", broken.text, label=broken.label)
    with pytest.raises(noflip.CheckFailedError, match="pass allow='pins'") as refusal:
        client.release("m", alpha=0)
    assert (refusal.value.reason, refusal.value.release.broken_pins) == ("PINS", [pin.id])

    client.release("m", alpha=0, allow="pins")
    assert client.explain("m", broken.text, broken.label).verdict == "fixable_by_alpha"
    assert client.retune("m", fix_pins=True).fixed_pins == [pin.id]
    client.pins.delete("m", pin.id)
    assert client.pins.list("m") == []


def test_a_change_of_meaning_must_be_confirmed_and_makes_an_older_update_stale(client, world):
    rows = frame(world.new_train)
    rows.loc[(rows.label == "music") & rows.text.str.contains("stop|turn|next"), "label"] = "skip"
    update = client.update("m", rows)
    with pytest.raises(noflip.CheckFailedError, match=r"confirm=\['skip'\]") as refusal:
        client.release("m")
    assert refusal.value.reason == "UNCONFIRMED"
    assert counts(refusal.value.figures) == counts(update.proposed_point)
    client.release("m", confirm="skip")

    with pytest.raises(noflip.CheckFailedError, match=r"pair\('m', 'live', 'v2'") as refusal:
        client.release("m", "u1")
    assert (refusal.value.reason, refusal.value.release.update) == ("STALE", "u1")


def test_on_call_changes_are_in_the_history(client, pending):
    canary = client.release("m", share=0.5)
    sides = {client.predict("m", "pay", user=str(user)).release for user in range(30)}
    assert sides == {"r1", canary.id}
    promoted = client.release("m", share=1)
    preview = client.retune("m", 0.9, dry_run=True)
    fix = client.fix("m", "wake the card", label="music", reason="ticket 7")
    assert client.predict("m", "wake the card").labels == ["music"]
    with pytest.raises(noflip.ConflictError, match=r"history\('m'\)"):
        client.retune("m", 0.9, etag=preview.etag)
    assert client.rollback("m", to=promoted).restores == promoted.id

    history = client.history("m")
    assert [each.kind for each in history] == ["rollback", "fix", "release", "canary", "first"]
    listed = pending.json("history", "m")["releases"][1]
    assert (listed["id"], listed["reason"], listed["caller"]) == (fix.id, "ticket 7", "tester")
    assert pd.DataFrame(history).create_time[1] == pd.Timestamp(listed["create_time"]).floor("us")
    assert json.loads(json.dumps(fix.to_dict()))["fixes"][0]["label"] == "music"


def test_settings_change_only_what_is_named(client):
    client.models.set("m", max_nfr=0, min_score=0.2, blend="plain")
    assert client.status("m").max_nfr == 0
    model = client.models.set("m", max_nfr=None)
    assert (model.max_nfr, model.min_score, model.blend) == (None, 0.2, "plain")
    client.models.delete("m")
    assert client.models.list() == []
    assert client.models.restore("m").min_score == 0.2


def test_a_labelled_review_judges_a_release(client, world):
    truth = {row["text"]: row["label"] for row in read_rows(world.test)}
    client.models.set("m", keep_texts=1000)
    client.predict("m", truth.keys())
    sheet = pd.DataFrame(client.review("m", update="u1", limit=1000).items)
    sheet["label"] = sheet.text.map(truth)
    release = client.release("m", review=sheet, max_nfr=0.5)
    assert release.estimate.labelled_texts == len(sheet) > 0
    assert client.models.forget("m", older_than_days=0).kept_texts == len(truth)


def test_an_update_without_rows_trains_on_feedback(client, world):
    with pytest.raises(noflip.InvalidArgumentError, match="no pins and no feedback"):
        client.update("m")
    assert client.feedback("m", frame(world.more_train)).rows == 300
    with pytest.raises(noflip.RowsError, match="train: there are no rows"):
        client.update("m", train=[])
    renaming = client.update("m", rename={"music": "songs"})
    assert (renaming.renames[0].new_label, renaming.added_rows) == ("songs", 0)
    update = client.update("m", epochs=1, seed=3)
    assert update.added_rows > 200
    assert client.checkpoints.show("m", update.new_checkpoint).recipe.seed == 3


def test_exports_match_the_clis_and_can_be_imported(client, pending, start, tmp_path):
    client.release("m")
    with pytest.raises(noflip.FailedPreconditionError, match="without_guard"):
        client.export("m", tmp_path / "ours")
    assert not list(tmp_path.glob("*ours")) and not list(tmp_path.glob(".noflip*"))
    export = client.export("m", tmp_path / "ours", without_guard=True)
    theirs = pending.json("export", "m", tmp_path / "theirs", "--without-guard")
    assert (export.files, counts(export.dev)) == (theirs["files"], counts(theirs["dev"]))
    for name in export.files:
        assert (tmp_path / "ours" / name).read_bytes() == (tmp_path / "theirs" / name).read_bytes()
    with pytest.raises(noflip.InvalidArgumentError, match="not an empty folder"):
        client.export("m", tmp_path / "ours", checkpoint="v1")
    imported = pending.json("import", "n", tmp_path / "theirs")
    assert client.import_("m", tmp_path / "ours").digest == imported["digest"]

    (tmp_path / "bundle").mkdir()
    client.updates.export("m", tmp_path / "bundle", "u1")
    production = noflip.Client(start(empty=True).address)
    update = production.updates.import_("m", tmp_path / "bundle")
    assert update.curve == client.updates.show("m", "u1").curve


def test_mistakes_are_named(client, world, tmp_path):
    update = client.updates.show("m", "u1")
    rows = world.old_train
    for call, cause in [
        (lambda: client.release("other", update), "u1 belongs to m"),
        (lambda: client.release("m", "u1", checkpoint="v1"), "only one of update and checkpoint"),
        (lambda: client.release("m", allow="gate"), r"allow must be one of \['stale'"),
        (lambda: client.release("m", max_nfr=5), "max_nfr"),
        (lambda: client.update("m", rows, epochs=2.5), "epochs cannot be 2.5"),
        (lambda: client.predict("m", "pay", alpha="0.3"), "alpha cannot be '0.3'"),
        (lambda: client.release("m", 1), "give an id such as 'u2', not int"),
        (lambda: client.retune("m"), "either alpha or fix_pins"),
        (lambda: client.fix("m", "wake me"), "give its label"),
        (lambda: client.predict("m", pd.Series(["a", None])), "index 1: the text is missing"),
        (lambda: client.train("n", base=tmp_path, train=rows), "has no config.json"),
        (lambda: client.train("n", base="./absent", train=rows), "neither a folder nor a hub"),
    ]:
        with pytest.raises(noflip.InvalidArgumentError, match=cause):
            call()
    with pytest.raises(noflip.NotFoundError, match=r"see updates.list\('m'\)") as missing:
        client.updates.show("m", "u9")
    assert missing.value.reason == "UNKNOWN_ID"
