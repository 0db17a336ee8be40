"""Runs each pipeline of docs/updating.md as it is written, with the tiny encoder and its rows."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from programs import BIN, python_package
from support.needs import ROOT
from support.world import ADDED_LABEL, read_rows

_, *PARTS = re.split(r"^#+ (.*)$", (ROOT / "docs" / "updating.md").read_text(), flags=re.M)
SECTIONS = {
    title: "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
    for title, text in zip(PARTS[::2], PARTS[1::2], strict=True)
}
PIPELINE = SECTIONS["A pipeline in Python"]


class Reader:
    """Follows the page in a folder that looks like the repository, from its first command on."""

    def __init__(self, folder, world, server):
        self.folder, self.server = folder, server
        (folder / "examples" / "support").mkdir(parents=True)
        for path in ROOT.glob("examples/*.py"):
            (folder / path.relative_to(ROOT)).symlink_to(path)
        for path in ROOT.glob("examples/support/*.jsonl"):
            (folder / path.relative_to(ROOT)).symlink_to(getattr(world, path.stem))
        self.run(re.sub(r"--base \S+", f"--base {world.encoder}", SECTIONS["Pipelines"]))

    def run(self, commands, code=0, **variables):
        path = os.pathsep.join([str(BIN), str(Path(sys.executable).parent), os.environ["PATH"]])
        env = self.server.env | {"PATH": path, "NOFLIP_SERVER": self.server.address}
        env |= {"PYTHONPATH": str(python_package())} | variables
        done = subprocess.run(
            ["bash", "-euc", commands], cwd=self.folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def model(self):
        return self.server.json("status", "support")["models"][0]

    def list(self, kind):
        return self.server.json(kind, "list", "support")[kind]


@pytest.fixture
def reader(start, world, tmp_path):
    return Reader(tmp_path / "checkout", world, start(empty=True))


def test_a_retried_update_starts_no_second_job(reader):
    reader.run(SECTIONS["Retries and jobs"] * 2)
    update = json.loads((reader.folder / "update.json").read_text())
    assert (update["id"], update["tags"]) == ("u1", {"build": "41"})
    assert [job["kind"] for job in reader.list("jobs")] == ["KIND_UPDATE", "KIND_TRAIN"]


def test_gates_let_a_good_update_through(reader):
    reader.run(SECTIONS["Gating a release"])
    model = reader.model()
    assert (model["release"], model["update"], model["min_score"]) == ("r2", "u1", 0.5)


def test_lineage_leads_back_to_the_rows(reader, world):
    reader.run(SECTIONS["Tags and lineage"])
    assert json.loads((reader.folder / "checkpoint.json").read_text())["train_dataset"] == "d1"
    exported, given = read_rows(reader.folder / "rows.jsonl"), read_rows(world.old_train)
    assert {row["id"]: row for row in exported} == {row["id"]: row for row in given}


def test_production_answers_as_staging_would(reader, start, world):
    staging, production = reader.server, start(empty=True)
    commands = SECTIONS["From staging to production"]
    reader.run(commands, STAGING=staging.address, PRODUCTION=production.address)
    ask = ["predict", "support", "--file", world.test]
    expected = staging.json(*ask, "--update", "u1")["predictions"]
    assert production.json(*ask)["predictions"] == expected


def test_the_pipeline_releases_once_however_often_it_runs(reader):
    first, second = reader.run(PIPELINE), reader.run(PIPELINE)
    assert first.stdout == second.stdout and "r2 answers" in first.stdout
    releases = reader.server.json("history", "support")["releases"]
    assert [release["id"] for release in releases] == ["r2", "r1"]
    assert (releases[0]["caller"], releases[0]["reason"]) == ("pipeline", "run build-41")
    assert len(reader.list("jobs")) == 3


def test_the_pipeline_releases_nothing_when_a_check_says_no_or_a_step_fails(reader):
    strict = PIPELINE.replace("--max-nfr", "--min-accuracy 1 --max-nfr")
    assert "accuracy" in reader.run(strict, code=3).stderr.split("not released:")[1]
    unknown = PIPELINE.replace("pipeline.py support", "pipeline.py absent").replace("-41", "-42")
    assert "NOT_FOUND" in reader.run(unknown, code=1).stderr
    no_file = PIPELINE.replace("test.jsonl", "absent.jsonl")
    assert "cannot read examples/support/absent.jsonl" in reader.run(no_file, code=1).stderr
    assert reader.model()["release"] == "r1"


def test_the_pipeline_exits_3_when_the_server_refuses_the_release(reader):
    reader.run("noflip models set support --max-nfr 0")  # Stricter than the run's own budget.
    assert "not released:" in reader.run(PIPELINE, code=3).stderr
    assert reader.list("jobs")[0]["kind"] == "KIND_EVALUATE"
    assert reader.model()["release"] == "r1"


def test_an_update_is_logged_to_mlflow_with_its_figures_and_report(reader, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow import MlflowClient

    uri = f"sqlite:///{reader.folder}/tracking.db"
    variables = {"MLFLOW_TRACKING_URI": uri, "MLFLOW_DISABLE_TELEMETRY": "true"}
    reader.run(SECTIONS["Logging to MLflow"], **variables)

    monkeypatch.chdir(reader.folder)
    tracking, update = MlflowClient(uri), reader.server.json("updates", "show", "support", "u1")
    (run,) = tracking.search_runs(tracking.get_experiment_by_name("support-updates").experiment_id)
    assert (run.info.status, run.data.tags["build"]) == ("FINISHED", "41")
    assert (run.data.params["update"], run.data.params["method"]) == ("u1", "finetune")
    for name in ("alpha", "accuracy", "old_accuracy", "negative_flips", "negative_flip_rate"):
        assert run.data.metrics[name] == pytest.approx(update["proposed_point"][name])
    curve = tracking.get_metric_history(run.info.run_id, "curve/negative_flips")
    expected = {round(100 * point["alpha"]): point["negative_flips"] for point in update["points"]}
    assert {metric.step: metric.value for metric in curve} == expected
    report = tracking.download_artifacts(run.info.run_id, "report.html", str(reader.folder))
    assert "<html" in Path(report).read_text() and ADDED_LABEL in Path(report).read_text()


def test_a_model_trained_in_python_is_paired_and_released(reader):
    reader.run(SECTIONS["Training in Python"])
    model = reader.model()
    assert (model["update"], model["checkpoint"]) == ("u1", "v2")
    assert ADDED_LABEL in model["labels"]
    assert model["dev"]["accuracy"] > model["dev"]["old_accuracy"]
