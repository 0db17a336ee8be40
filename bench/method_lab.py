"""Trains and scores updates through the real programs, and remembers every result."""

import json
import os
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import grpc
from inputs import MINILM, MODERNBERT, MPNET, ROBERTA, DataFolder, Rows
from programs import ROOT, Server, api

RESULTS = ROOT / "bench" / "results"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "noflip"
STORES = Path(os.environ.get("NOFLIP_CACHE", CACHE)) / "bench"
SCENARIOS = {"add-data": "old_less_data", "add-classes": "old_fewer_classes"}
PAPER_RATES = ["--learning-rate", "6e-5", "--head-learning-rate", "6e-5"]
# The defaults take an encoder as noflip does. The others have transformers' own head and a
# plain blend, as in the paper.
BASES = {"default": MINILM, "default_roberta": ROBERTA, "minilm": MINILM, "roberta": ROBERTA}
BASES |= {"default_modernbert": MODERNBERT, "default_mpnet": MPNET}
PAPER_FLAGS = {"minilm": ["--epochs", 10], "roberta": ["--epochs", 16, *PAPER_RATES]}
# News texts are long, so the default's tables take only the first of that set's test rows.
DEFAULT_NEWS_ROWS = 1000
TRAINING_STAGES = ("weighing", "probing", "training", "self-training")

Record = dict[str, Any]


def with_stock_head(repo: str) -> Path:
    """A copy of an encoder without its pooling config, so that it gets transformers' head."""
    from huggingface_hub import snapshot_download

    names = ["config.json", "tokenizer*.json", "special_tokens_map.json", "model.safetensors"]
    return Path(snapshot_download(repo, allow_patterns=names, local_dir=STORES / "bases" / repo))


def write_rows(path: Path, rows: Rows) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


class MissingResultError(Exception):
    """A lab without a data folder was asked for what it does not have."""


class Lab:
    """One encoder, data set and seed: a file of results, and a store to get missing ones from.

    Without a data folder it computes nothing, and only reads its results.
    Its server has one thread, so that processor time measures the work even on a busy machine.
    """

    def __init__(
        self, encoder: str, data: str, seed: int, folder: DataFolder | None = None
    ) -> None:
        self.encoder, self.data, self.seed, self.folder = encoder, data, seed, folder
        self.name = f"{encoder}-{data}-{seed}"
        self.file = RESULTS / f"{self.name}.json"
        self.results: Record = json.loads(self.file.read_text()) if self.file.exists() else {}

    @property
    def inputs(self) -> DataFolder:
        if not self.folder:
            raise MissingResultError
        return self.folder

    @cached_property
    def server(self) -> Server:
        if not self.folder:
            raise MissingResultError
        return Server(STORES / self.name, "--threads", 1, "--keep", 50, "--save-every", 300)

    @cached_property
    def test_rows(self) -> Rows:
        short = (self.encoder, self.data) == ("default", "ag_news")
        return self.inputs.rows(f"{self.data}/test")[: DEFAULT_NEWS_ROWS if short else None]

    def predict(self, model: str, *which: object) -> list[Record]:
        """The predictions for the test rows."""
        file = write_rows(STORES / self.name / "test.jsonl", self.test_rows)
        return list(self.server.json("predict", model, "--file", file, *which)["predictions"])

    def close(self, discard: bool) -> None:
        if "server" in vars(self):
            self.server.stop()
        if discard:
            shutil.rmtree(STORES / self.name, ignore_errors=True)

    def save(self) -> None:
        """One line for each run, and never half a file."""
        lines = [f"{json.dumps(key)}: {json.dumps(run)}" for key, run in self.results.items()]
        partial = self.file.with_suffix(".partial")
        partial.write_text("{\n" + ",\n".join(sorted(lines)) + "\n}\n")
        partial.replace(self.file)

    def forget(self, prefix: str) -> None:
        self.results = {k: run for k, run in self.results.items() if not k.startswith(prefix)}
        self.save()

    def await_job(self, job: str) -> tuple[Any, float]:
        """The finished job, and the server's processor time while that was training."""

        def used() -> float:
            fields = Path(f"/proc/{self.server.process.pid}/stat").read_text().split()
            return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

        seconds, since, stage = 0.0, used(), ""
        with grpc.insecure_channel(self.server.address, [("grpc.enable_http_proxy", 0)]) as channel:
            for state in api().JobServiceStub(channel).WatchJob(api().WatchJobRequest(id=job)):
                now = used()
                seconds += (now - since) * (stage in TRAINING_STAGES)
                since, stage = now, state.progress.stage
        if state.error.message:
            raise RuntimeError(f"{self.name}: {state.error.message}")
        return state, seconds


class Case:
    """One scenario of a lab, which is one model of its store."""

    def __init__(self, lab: Lab, scenario: str) -> None:
        self.lab, self.scenario = lab, scenario
        self.share = 0.95 if scenario == "add-classes" else 0.9
        self.earlier_runs = 0  # Of earlier models, in the last pass over the test rows.

    @cached_property
    def server(self) -> Server:
        """With the old model in place. An old that has come out otherwise voids its results."""
        lab, server = self.lab, self.lab.server
        for job in server.json("jobs", "list")["jobs"]:
            if not job["done"]:  # Nobody timed its first part.
                server.json("jobs", "cancel", job["id"])
        if server.run("status", self.scenario).returncode != 0:
            rows = lab.inputs.train_flags(f"{lab.data}/{SCENARIOS[self.scenario]}")
            base, paper = BASES[lab.encoder], PAPER_FLAGS.get(lab.encoder, [])
            rows += ["--base", with_stock_head(base) if paper else base]
            server.json("train", self.scenario, *rows, "--seed", lab.seed, *paper)
            if paper:
                server.json("models", "set", self.scenario, "--blend", "plain")
        digest = server.json("checkpoints", "show", self.scenario, "v1")["digest"]
        known = lab.results.setdefault(f"{self.scenario}/old", {"digest": digest})
        if known["digest"] != digest:
            lab.forget(f"{self.scenario}/")
            raise RuntimeError(f"{lab.name}: old differs on this machine; run again to start anew")
        return server

    def right(self, *which: object) -> list[bool]:
        """For each test row, whether it gets its label."""
        _ = self.server
        answers = self.lab.predict(self.scenario, *which)
        self.earlier_runs = sum(answer["earlier_models"] for answer in answers)
        rows = zip(answers, self.lab.test_rows, strict=True)
        return [answer["label"] == row["label"] for answer, row in rows]

    @cached_property
    def old_right(self) -> list[bool]:
        return self.right()

    @cached_property
    def added(self) -> list[bool]:
        """For each test row, whether old lacks its label."""
        labels = self.server.json("checkpoints", "show", self.scenario, "v1")["labels"]
        return [row["label"] not in labels for row in self.lab.test_rows]

    def count(self, right: Sequence[bool]) -> Record:
        return {
            "correct": sum(right),
            "flips": sum(old and not new for old, new in zip(self.old_right, right, strict=True)),
            "added_correct": sum(a and r for a, r in zip(self.added, right, strict=True)),
        }

    def old(self) -> Record:
        key = f"{self.scenario}/old"
        if "rows" not in self.lab.results.get(key, {}):
            counts = self.count(self.old_right)
            self.lab.results[key] |= counts | {"rows": len(self.added), "added": sum(self.added)}
            self.lab.save()
        return dict(self.lab.results[key])


class Run:
    """One update of a case. With `pairs`, it blends that run's candidate in place of training."""

    def __init__(self, case: Case, name: str, *flags: object, pairs: "Run | None" = None) -> None:
        self.case, self.name, self.flags, self.pairs = case, name, flags, pairs
        self.key = f"{case.scenario}/{name}"

    @cached_property
    def update(self) -> Record:
        case, lab, server = self.case, self.case.lab, self.case.server
        if self.key in lab.results:
            for kept in server.json("updates", "list", case.scenario)["updates"]:
                if kept["tags"].get("run") == self.name and not kept["pruned"]:
                    return dict(kept)
        if self.pairs:
            command = ["pair", case.scenario, "v1", self.pairs.update["new_checkpoint"]]
        else:
            command = ["update", case.scenario, "--seed", lab.seed]
            command += ["--dev", lab.inputs.file(f"{lab.data}/updated/dev")]
            if "--train" not in self.flags:
                command += ["--train", lab.inputs.file(f"{lab.data}/updated/train")]
        started = server.json(*command, *self.flags, "--tag", f"run={self.name}", "--detach")
        job, seconds = lab.await_job(started["id"])
        update = server.json("updates", "show", case.scenario, job.update.id)
        made = server.json("checkpoints", "show", case.scenario, update["new_checkpoint"])
        if lab.results.get(self.key, {}).get("digest") != made["digest"]:
            lab.results[self.key] = {
                "recipe": made["recipe"],
                "digest": made["digest"],
                "proposed_alpha": update["proposed_alpha"],
                "barrier": "barrier" in update,
                "dev_correct": [point["correct"] for point in update["points"]],
                "dev_flips": [point["negative_flips"] for point in update["points"]],
                "test": {},
            }
        # Also of a run that is known: a lab's times are compared, so they must be of one machine.
        lab.results[self.key]["seconds"] = round(seconds, 1)
        lab.save()
        print(f"{lab.name} {self.key}: trained in {seconds:.0f} s", flush=True)
        return dict(update)

    @property
    def record(self) -> Record:
        if self.key not in self.case.lab.results:
            _ = self.update
        return dict(self.case.lab.results[self.key])

    def test(self, alpha: float, against: Case | None = None) -> Record:
        """Counts on the test split; the flips against another case's old, if one is given."""
        if alpha == 1:
            return (against or self.case).old()
        key = f"{alpha:g}" + (f" against {against.scenario}" if against else "")
        if key not in self.record["test"]:
            right, earlier_runs = self.right(alpha), self.case.earlier_runs
            counts = (against or self.case).count(right) | {"earlier_runs": earlier_runs}
            self.record["test"][key] = counts
            self.case.lab.save()
        return dict(self.record["test"][key])

    @cached_property
    def answered(self) -> dict[float, list[bool]]:
        return {}

    def right(self, alpha: float) -> list[bool]:
        if alpha not in self.answered:
            self.answered[alpha] = self.case.right("--update", self.update["id"], "--alpha", alpha)
        return self.answered[alpha]
