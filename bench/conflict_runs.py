"""Trains and scores the updates of a case of changed labels, and remembers every result."""

import json
from functools import cached_property
from pathlib import Path

from conflict_cases import PARTS, Case
from inputs import MINILM, Rows
from method_lab import STORES, Lab, Record
from programs import Server


class Model:
    """A case's V1 in a lab's store. Its updates are never released, so all start from that."""

    def __init__(self, lab: Lab, name: str, case: Case) -> None:
        self.lab, self.name, self.case = lab, name, case
        self.flags = ["--seed", lab.seed, *(["--epochs", 1] if case.parses else [])]

    def file(self, rows: Rows, name: str = "rows") -> Path:
        path = STORES / self.lab.name / f"{name}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    @cached_property
    def server(self) -> Server:
        server = self.lab.server
        for job in server.json("jobs", "list")["jobs"]:
            if not job["done"]:
                server.json("jobs", "cancel", job["id"])
        if server.run("status", self.name).returncode != 0:
            train, dev = self.case.first_rows()
            rows = ["--train", self.file(train), *(["--dev", self.file(dev, "dev")] if dev else [])]
            server.json("train", self.name, "--base", MINILM, *rows, *self.flags)
        digest = server.json("checkpoints", "show", self.name, "v1")["digest"]
        if self.lab.results.get(f"{self.name}/v1", {}).get("digest", digest) != digest:
            self.lab.forget(f"{self.name}/")
            raise RuntimeError(f"{self.lab.name}: V1 differs on this machine; run again")
        return server

    def score(self, *which: object) -> Record:
        counts = {}
        for part in PARTS:
            server, rows = self.server, self.case.tests[part]
            point = server.json("evaluate", self.name, "--data", self.file(rows), *which)
            counts[part] = [point["correct"], point["rows"]]
        return counts

    def keep(self, run: str, record: Record) -> None:
        self.lab.results[f"{self.name}/{run}"] = record
        self.lab.save()
        print(self.lab.name, self.name, run, "is done", flush=True)

    def first(self) -> None:
        if f"{self.name}/v1" not in self.lab.results:
            digest = self.server.json("checkpoints", "show", self.name, "v1")["digest"]
            self.keep("v1", {"digest": digest, **self.score("--checkpoint", "v1")})

    def update(self, run: str, rows: Rows, strategy: str = "auto") -> None:
        """Only the default is scored at its proposed alpha. The paper's methods do not blend."""
        if f"{self.name}/{run}" in self.lab.results:
            return
        server = self.server
        flags = [*self.flags, "--conflicts", strategy, *(["--only"] if self.case.parses else [])]
        update = server.json("update", self.name, "--train", self.file(rows), *flags)
        alpha = update["proposed_alpha"] if strategy == "auto" else 0
        record = {"alpha": alpha, **self.score("--update", update["id"], "--alpha", alpha)}
        if conflicts := update.get("conflicts"):
            record["changes"] = [[c["old_labels"], c["label"]] for c in conflicts["changes"]]
            record |= self.judgement(conflicts["stale_dataset"])
        self.keep(run, record)

    def judgement(self, dataset: str) -> Record:
        judged = set()
        if dataset:
            file = STORES / self.lab.name / "stale.jsonl"
            file.unlink(missing_ok=True)
            self.server.json("datasets", "export", dataset, file)
            judged = {json.loads(line)["text"] for line in file.read_text().splitlines()}
        stale = self.case.truth.keys()
        return {"judged": len(judged), "stale": len(stale), "both": len(judged & stale)}
