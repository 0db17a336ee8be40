"""Comparisons, planes and loss barriers, against transformers on the same weights."""

import json
import re
import shutil

import pytest
from support.server import Server
from support.tiny_models import tiny_classifier
from support.world import ADDED_LABEL, OLD_LABELS, TOPICS, plain_blends, read_rows, write_rows

LABELS = list(TOPICS)
pytestmark = plain_blends


class Reference:
    """An exported checkpoint. Its head has a row for each of LABELS: zeros, where it lacks one."""

    def __init__(self, folder):
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self.model = AutoModelForSequenceClassification.from_pretrained(folder)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        own = self.model.config.label2id
        self.knows = torch.tensor([label in own for label in LABELS])
        self.weights = dict(self.model.state_dict())
        for name in ("classifier.weight", "classifier.bias"):
            rows = self.weights[name]
            self.weights[name] = torch.stack(
                [rows[own[label]] if label in own else 0 * rows[0] for label in LABELS]
            )


def probabilities(rows, references, shares):
    """Of a mix of weights. ADDED_LABEL comes from those that have it and a positive share."""
    import torch

    parts = list(zip(references, shares, strict=True))
    first, added = references[0], LABELS.index(ADDED_LABEL)
    weights = {name: sum(share * r.weights[name] for r, share in parts) for name in first.weights}
    having = [(r, share) for r, share in parts if r.knows[added] and share > 1e-6]
    for name in ("classifier.weight", "classifier.bias") if having else ():
        total = sum(share for _, share in having)
        weights[name][added] = sum(share / total * r.weights[name][added] for r, share in having)
    batch = first.tokenizer([row["text"] for row in rows], padding=True, return_tensors="pt")
    with torch.no_grad():
        logits = torch.func.functional_call(first.model, weights, (), dict(batch)).logits
    if not having:
        logits[:, added] = -torch.inf
    return logits.double().softmax(-1).numpy()


def right(rows, found):
    return found.argmax(-1) == [LABELS.index(row["label"]) for row in rows]


def counts(rows, found, old):
    now, before = right(rows, found), right(rows, old)
    return now.sum(), (before & ~now).sum()


def counted(point):
    return point["correct"], point["negative_flips"]


def shared_loss(rows, found):
    import numpy

    truths = [(i, row["label"]) for i, row in enumerate(rows) if row["label"] in OLD_LABELS]
    return -numpy.mean([numpy.log(found[i, LABELS.index(label)]) for i, label in truths])


def shuffle_hidden_units(folder):
    """The same function from other weights, as a model that was trained apart would be."""
    import torch
    from safetensors.torch import load_file, save_file

    weights = load_file(folder / "model.safetensors")
    order = torch.randperm(32, generator=torch.Generator().manual_seed(0))
    for name, weight in weights.items():
        if weight.shape[0] == 32 and ".self." not in name:
            weight = weight[order]
        if weight.dim() == 2 and weight.shape[1] == 32 and "attention.output" not in name:
            weight = weight[:, order]
        weights[name] = weight.contiguous()
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


class Scene:
    """The world, with two more updates from v1: u2 (v3) from more rows, and u3 (v4), which is v2
    with its hidden units shuffled. Nothing but v1 has been released."""

    def __init__(self, world, folder):
        self.store = shutil.copytree(world.store, folder / "store")
        with Server(self.store) as server:
            rows = ["--train", world.new_train, "--train", world.more_train]
            self.u2 = server.json("update", "m", *rows, "--dev", world.new_dev, "--epochs", 4)
            for checkpoint in ("v1", "v2", "v3"):
                server.json("export", "m", folder / checkpoint, "--checkpoint", checkpoint)
            shuffle_hidden_units(shutil.copytree(folder / "v2", folder / "v4"))
            server.json("import", "m", folder / "v4")
            self.u3 = server.json("pair", "m", "v1", "v4", "--dev", world.new_dev)
        self.v1, self.v2, self.v3, self.v4 = (Reference(folder / f"v{i}") for i in (1, 2, 3, 4))
        self.dev = read_rows(world.old_dev) + read_rows(world.new_dev)


@pytest.fixture(scope="module")
def scene(world, tmp_path_factory):
    return Scene(world, tmp_path_factory.mktemp("scene"))


@pytest.fixture
def server(scene, tmp_path):
    with Server(shutil.copytree(scene.store, tmp_path / "scene")) as running:
        yield running


def report(server, *flags):
    """The data in a report's page."""
    done = server.run("report", "m", "--out", "-", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(re.search(r'application/json">(.*?)</script>', done.stdout, re.S)[1])


def test_compare_matches_updates_and_ensembles_at_equal_accuracy(world, scene, server):
    rows = read_rows(world.test)
    result = server.json("compare", "m", "u1", "u2", "--data", world.test)
    old, *news = (probabilities(rows, [r], [1]) for r in (scene.v1, scene.v2, scene.v3))
    before, after = right(rows, old).mean(), right(rows, news[0]).mean()
    assert result["target_accuracy"] == pytest.approx(before + 0.95 * (after - before))

    *with_old, of_new = result["ensembles"]
    sides = zip(result["entries"], with_old, (scene.v2, scene.v3), news, strict=True)
    for entry, ensemble, reference, new in sides:
        assert ensemble["updates"] == [entry["update"]]
        for step in (0, 5, 9, 14, 20):
            a = step / 20
            blend = probabilities(rows, [scene.v1, reference], [a, 1 - a])
            assert counted(entry["points"][step]) == counts(rows, blend, old)
            assert counted(ensemble["points"][step]) == counts(rows, a * old + (1 - a) * new, old)
    assert [counted(point) for point in of_new["points"]] == [counts(rows, sum(news), old)]
    assert (of_new["models"], of_new["updates"]) == (2, ["u1", "u2"])
    for line in result["entries"] + result["ensembles"]:
        reach = [p for p in line["points"] if p["accuracy"] >= result["target_accuracy"]]
        assert line.get("matched") == (reach[-1] if reach else None)
    assert result["entries"][1]["recipe"]["epochs"] == 4


def test_compare_defaults_to_all_of_one_old_side_on_dev_rows(world, scene, server, tmp_path):
    few = write_rows(tmp_path / "few.jsonl", read_rows(world.test)[:40])
    other_rows = server.json("pair", "m", "v1", "v2", "--dev", few)
    result = server.json("compare", "m", "u1", other_rows["id"])
    assert result["dev_dataset"] == world.u1["dev_dataset"] != other_rows["dev_dataset"]
    assert [entry["points"] for entry in result["entries"]] == [world.u1["points"]] * 2
    assert [ensemble["updates"] for ensemble in result["ensembles"]] == [["u1", "u4"]]

    server.json("pair", "m", "v2", "v3")
    assert "`noflip pair m v1 v3`" in server.error("compare", "m", "u1", "u5")
    assert "once" in server.error("compare", "m", "u1", "u1")
    assert '"u9"' in server.error("compare", "m", "u9")
    server.json("pair", "m", "v1", "v3")
    entries = report(server, "--compare", "all")["comparison"]["entries"]
    assert [entry["update"] for entry in entries] == ["u6", "u4", "u3", "u2", "u1"]
    assert "old itself reaches" in server.run("compare", "m", "u1", "--accuracy", 0.1).stderr


def test_the_plane_holds_the_mixes_of_three_checkpoints(scene, server):
    import numpy

    corners = [scene.v1, scene.v2, scene.v3]
    plane = report(server, "--plane", "v1,v2,v3", "--resolution", 5)["plane"]
    assert any(ADDED_LABEL in warning for warning in plane["warnings"])

    def flat(reference):
        parts = [w[:-1] if "classifier" in name else w for name, w in reference.weights.items()]
        return numpy.concatenate([part.double().flatten() for part in parts])

    places = numpy.array([[place["x"], place["y"]] for place in plane["checkpoints"]])
    for a, b in [(0, 1), (0, 2), (1, 2)]:
        apart = numpy.linalg.norm(flat(corners[a]) - flat(corners[b]))
        assert numpy.linalg.norm(places[a] - places[b]) == pytest.approx(apart)
    grid = numpy.array([[place["x"], place["y"]] for place in plane["grid"]])
    assert len(grid) == 25 and grid.tolist() == sorted(grid.tolist(), key=lambda at: at[::-1])
    assert (grid.min(0) < places.min(0)).all() and (grid.max(0) > places.max(0)).all()

    old = probabilities(scene.dev, [scene.v1], [1])
    for place in plane["checkpoints"] + plane["grid"]:
        shares = numpy.linalg.solve([*places.T, [1, 1, 1]], [place["x"], place["y"], 1])
        found = probabilities(scene.dev, corners, shares.tolist())
        assert counted(place["point"]) == counts(scene.dev, found, old)
        assert place["loss"] == pytest.approx(shared_loss(scene.dev, found), rel=1e-3)


def test_a_plane_is_refused_by_name(server, tmp_path):
    server.json("export", "m", tmp_path / "blend", "--update", "u1", "--alpha", 0.3)
    server.json("import", "m", tmp_path / "blend")
    server.json("import", "m", tiny_classifier(tmp_path / "other", OLD_LABELS, "roberta"))
    unknown = write_rows(tmp_path / "unknown.jsonl", [{"text": "hi", "label": ADDED_LABEL}])
    for flags, code, cause in [
        (["v1,v2,v5"], 1, "v1, v2 and v5 lie on one line"),
        (["v1,v2,v6"], 1, "v1 and v6: the checkpoints cannot be blended"),
        (["v1,v2,v1"], 1, '"v1" is named twice'),
        (["v1,v4,v2"], 1, "v4 has no dev rows"),
        (["v1,v2,v3", "--data", unknown], 1, "no row has a label"),
        (["v1,v2"], 2, "three checkpoints"),
    ]:
        out = tmp_path / "report.html"
        assert cause in server.error("report", "m", "--out", out, "--plane", *flags, code=code)
        assert not out.exists()


def test_losses_are_recorded_and_only_the_shuffled_pair_has_a_barrier(world, scene, server):
    for update, new in [(world.u1, scene.v2), (scene.u3, scene.v4)]:
        blends = [
            probabilities(scene.dev, [scene.v1, new], [i / 20, 1 - i / 20]) for i in range(21)
        ]
        expected = [shared_loss(scene.dev, found) for found in blends]
        assert update["losses"] == pytest.approx(expected, rel=1e-3)
    assert "barrier" not in world.u1 and "barrier" not in scene.u2
    assert scene.u3["points"][0]["correct"] == world.u1["points"][0]["correct"]

    barrier = scene.u3["barrier"]
    assert 0 <= barrier["low"] < barrier["worst_alpha"] < barrier["high"] <= 1
    shared = [row["label"] in OLD_LABELS for row in scene.dev]
    accuracy = {i / 20: right(scene.dev, found)[shared].mean() for i, found in enumerate(blends)}
    assert accuracy[barrier["worst_alpha"]] == min(accuracy.values())
    for alpha, found in accuracy.items():
        if found < min(accuracy[0], accuracy[1]) - 0.1:
            assert barrier["low"] < alpha < barrier["high"]
    assert scene.u3["proposed_alpha"] <= barrier["low"]
    all_new, proposed = (scene.u3["points"][round(20 * a)] for a in (0, scene.u3["proposed_alpha"]))
    gains = proposed["correct"] > all_new["correct"]
    assert gains or proposed["negative_flips"] <= all_new["negative_flips"]
    assert barrier["summary"] in server.run("updates", "show", "m", "u3").stdout


def test_release_refuses_a_barrier_but_retune_and_rollback_only_warn(scene, server, tmp_path):
    inside = ["--alpha", scene.u3["barrier"]["worst_alpha"]]
    assert "--allow barrier" in server.error("release", "m", *inside, code=3)
    assert "--allow barrier" in server.error("release", "m", *inside, "--allow", "pins", code=3)
    assert len(server.json("history", "m")["releases"]) == 1
    for words, warns in [
        (["release", "m", *inside, "--allow", "barrier"], True),
        (["retune", "m", "--alpha", scene.u3["barrier"]["low"]], False),
        (["rollback", "m", "--to", "r2"], True),
        (["retune", "m", "--alpha", scene.u3["barrier"]["low"] + 0.001], True),
    ]:
        assert any("loss barrier" in text for text in server.json(*words)["warnings"]) == warns

    server.json("updates", "export", "m", tmp_path / "u3")
    imported = server.json("updates", "import", "n", tmp_path / "u3")
    assert (imported["barrier"], imported["losses"]) == (scene.u3["barrier"], scene.u3["losses"])
    assert imported["proposed_alpha"] <= imported["barrier"]["low"]


def test_a_complaint_is_fixed_outside_the_barrier_where_it_can_be(world, scene, server):
    low, high = scene.u3["barrier"]["low"], scene.u3["barrier"]["high"]
    server.json("release", "m", "--alpha", 0)
    rows = read_rows(world.test)
    along = [
        right(rows, probabilities(rows, [scene.v1, scene.v4], [i / 20, 1 - i / 20]))
        for i in range(21)
    ]
    right_at = [[i / 20 for i in range(21) if along[i][row]] for row in range(len(rows))]

    def complaint(wanted):
        row, alphas = next((r, a) for r, a in zip(rows, right_at, strict=True) if a and wanted(a))
        return ["m", row["text"], "--label", row["label"]], alphas

    words, alphas = complaint(lambda alphas: low < alphas[0] and alphas[-1] < high)
    explained = server.json("explain", *words)
    assert explained["suggested_alpha"] == alphas[0] and "loss barrier" in explained["summary"]

    words, alphas = complaint(lambda alphas: low < alphas[0] < high <= alphas[-1])
    sound = min(alpha for alpha in alphas if alpha >= high)
    assert server.json("explain", *words)["suggested_alpha"] == sound
    server.json("pins", "add", *words)
    assert server.json("retune", "m", "--fix-pins")["alpha"] == sound
